"""Tracks the mouth in a video file."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import av
import numpy as np

from signbox.audio.speech import MAX_UTTERANCE_S
from signbox.core.errors import UserError
from signbox.vision.model_files import fetch_face_models
from signbox.vision.mouth_track import MouthTrack

if TYPE_CHECKING:
    from signbox.vision.face_tracker import FaceTracker, VideoFrame

VIDEO_SUFFIXES = (".mp4", ".mov", ".webm", ".mkv", ".avi", ".3gp")
# Playlist-like formats are excluded: they can open other files or network connections.
_DEMUXER_OPTIONS = {"format_whitelist": "mov,matroska,avi"}
_MIN_FRAME_INTERVAL_S = 0.03
_MAX_SIDE_PIXELS = 640


def has_video(path: Path) -> bool:
    """Return whether `path` has a video stream other than cover art."""
    if path.suffix.lower() not in VIDEO_SUFFIXES:
        return False
    try:
        with _open_container(path) as container:
            return _find_video_stream(container) is not None
    except (av.FFmpegError, OSError):
        return False


def read_track(path: Path) -> MouthTrack:
    tracker = get_shared_tracker()
    observations = (
        (time_s, tracker.track_mouth(frame, time_s)) for time_s, frame in decode_frames(path)
    )
    return MouthTrack.from_observations(
        [(time_s, mouth) for time_s, mouth in observations if mouth]
    )


def get_shared_tracker() -> FaceTracker:
    """Reset and return the process-wide tracker. Only one thread may read videos."""
    tracker = _load_tracker(fetch_face_models())
    tracker.reset()
    return tracker


def decode_frames(path: Path) -> Iterator[tuple[float, VideoFrame]]:
    """Yield (seconds from audio start, frame): upright, downscaled, and at most 33 per second."""
    try:
        with _open_container(path) as container:
            if (stream := _find_video_stream(container)) is None:
                raise UserError(f"{path}: the file has no video")
            clock_stream = (*container.streams.audio, stream)[0]
            start_s = float((clock_stream.start_time or 0) * (clock_stream.time_base or 0))
            previous_s = -math.inf
            for frame in container.decode(stream):
                time_s = (frame.time or 0.0) - start_s
                if time_s > MAX_UTTERANCE_S + 1:
                    raise UserError(
                        f"{path}: longer than the limit of {MAX_UTTERANCE_S} s; split it"
                    )
                if time_s >= previous_s + _MIN_FRAME_INTERVAL_S:
                    previous_s = time_s
                    yield time_s, _convert_frame(frame)
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from None
    except av.FFmpegError:
        raise UserError(f"{path}: not a video file, or cut short or damaged") from None


def _open_container(path: Path) -> av.container.InputContainer:
    return av.open(str(path.absolute()), options=_DEMUXER_OPTIONS)


def _find_video_stream(container: av.container.InputContainer) -> av.VideoStream | None:
    cover_art = av.stream.Disposition.attached_pic
    return next(
        (stream for stream in container.streams.video if not stream.disposition & cover_art), None
    )


def _convert_frame(frame: av.VideoFrame) -> VideoFrame:
    scale = min(_MAX_SIDE_PIXELS / max(frame.width, frame.height), 1)
    width, height = (math.ceil(side * scale) for side in (frame.width, frame.height))
    image = frame.to_ndarray(format="rgb24", width=width, height=height, interpolation="AREA")
    return np.ascontiguousarray(np.rot90(image, round(frame.rotation / 90)), np.uint8)


@functools.cache
def _load_tracker(model_directory: Path) -> FaceTracker:
    from signbox.vision.face_tracker import FaceTracker  # needs the `lips` extra

    return FaceTracker(model_directory)
