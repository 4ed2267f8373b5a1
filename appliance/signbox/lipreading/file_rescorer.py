"""Lip rescoring for the video files given to `signbox recognize`."""

import logging
from functools import cached_property
from pathlib import Path

from signbox.audio.speech import Speech
from signbox.core.errors import UserError
from signbox.lipreading.enrollment import list_videos, train_lip_reader
from signbox.lipreading.recognizer import LipReader
from signbox.lipreading.rescorer import LipRescorer, compute_lip_weight
from signbox.vision.video_tracking import has_video, read_track
from signbox.vocabulary.model import Vocabulary

_log = logging.getLogger(__name__)


class FileRescorer:
    """Trains lazily, on the first noisy video. On an error, recognition uses only the audio."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary

    def create_rescorer(self, path: Path, speech: Speech) -> LipRescorer | None:
        if has_video(path) and compute_lip_weight(speech) and self._reader:
            try:
                return LipRescorer(self._reader, read_track(path), speech)
            except UserError as error:
                _print_warning(error)
        return None

    @cached_property
    def _reader(self) -> LipReader | None:
        if not list_videos(self._vocabulary):
            return None
        try:
            reader, problems = train_lip_reader(self._vocabulary)
        except UserError as error:
            _print_warning(error)
            return None
        for problem in problems:
            _log.warning("%s", problem)
        return reader


def _print_warning(error: UserError) -> None:
    _log.warning("%s; going by the sound alone", error)
