"""The videos among a vocabulary's recordings, tracked once and cached."""

import contextlib
import hashlib
import io
from pathlib import Path

import numpy as np

from signbox.audio.files import read_speech
from signbox.core import checksum_file
from signbox.core.errors import UserError
from signbox.core.paths import get_cache_directory
from signbox.lipreading.recognizer import LipReader, LipRecording
from signbox.recognition.chunks import find_chunks
from signbox.vision.model_files import fetch_face_models
from signbox.vision.mouth_track import MouthTrack
from signbox.vision.video_tracking import has_video, read_track
from signbox.vocabulary.model import Recording, Vocabulary

_CACHE_VERSION = 1  # Increment when the tracker's output changes.


def train_lip_reader(vocabulary: Vocabulary) -> tuple[LipReader, list[str]]:
    """Return a reader for all words that have videos, and an error for each skipped video."""
    recordings, problems = [], []
    fetch_face_models()  # missing models must raise here, not as a per-video error
    for word, recording in list_videos(vocabulary):
        try:
            recordings.append(
                LipRecording(word, recording.speaker, load_word_track(recording.path))
            )
        except UserError as error:
            problems.append(str(error))
    return LipReader(recordings), problems


def load_word_track(path: Path) -> MouthTrack:
    """Return the track of the longest speech chunk in `path`. Cache write errors are ignored."""
    cache_path = _get_cache_path(path)
    if data := checksum_file.read_file(cache_path):
        return MouthTrack(**np.load(io.BytesIO(data)))
    if not (chunks := find_chunks(read_speech(path))):
        raise UserError(f"{path}: there is no speech in it")
    track = read_track(path).select_interval(*max(chunks, key=lambda chunk: chunk.duration_s).span)
    if track is None:
        raise UserError(f"{path}: the lips are not used: one face must be in view throughout")
    np.savez(buffer := io.BytesIO(), **track._asdict())
    with contextlib.suppress(OSError):
        checksum_file.write_file(cache_path, buffer.getvalue())
    return track


def list_videos(vocabulary: Vocabulary) -> list[tuple[str, Recording]]:
    recordings = (
        (entry.word, recording) for entry in vocabulary.entries for recording in entry.recordings
    )
    return [(word, recording) for word, recording in recordings if has_video(recording.path)]


def _get_cache_path(video_path: Path) -> Path:
    """Return a path in the template cache, so that deleting a speaker also deletes the track."""
    with video_path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()[:32]
    return get_cache_directory() / "templates" / f"{digest}-{_CACHE_VERSION}.track"
