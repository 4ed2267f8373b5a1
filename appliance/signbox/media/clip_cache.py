"""A cache of a site's videos and images, downscaled in advance for random frame access."""

import bisect
import contextlib
import hashlib
from collections.abc import Iterable
from pathlib import Path

import msgspec

from signbox.core import checksum_file, paths
from signbox.core.errors import UserError

STILL_DURATION_S = 1.8
"""The display duration of a still image."""


class Clip(msgspec.Struct, frozen=True, eq=False):
    """Orientation-corrected JPEG frames and their start times."""

    frames: tuple[memoryview, ...]
    starts_s: tuple[float, ...]
    duration_s: float

    def get_frame_index(self, time_s: float) -> int:
        return max(0, bisect.bisect_right(self.starts_s, time_s) - 1)


def read_clip(path: Path) -> Clip:
    """Decode all of `path`, or raise a `UserError` with the file name and the cause."""
    from signbox.media.video_decoder import read_frames  # slow to import, and few sites have clips

    frames: list[memoryview] = []
    times_s: list[float] = []
    try:
        for time_s, jpeg in read_frames(path):
            times_s.append(time_s)
            if jpeg is not None:
                frames.append(jpeg)
    except UserError as cause:
        raise UserError(f"{path.name}: {cause}") from None
    return Clip(tuple(frames), tuple(times_s[:-1]), times_s[-1] if frames[1:] else STILL_DURATION_S)


def open_clip(path: Path) -> Clip:
    """Return the cached clip for `path`, or decode the file on a cache miss.

    Never writes to the cache: an entry created on first use would reveal that a word was spoken.
    """
    return _load_cached_clip(path) or read_clip(path)


def prepare_clips(clips: Iterable[Path]) -> list[str]:
    """Cache exactly `clips`, and return a message for each clip that could not be cached.

    A cache file that cannot be written is skipped. Failure to delete one raises `OSError`.
    """
    problems, sources_by_cache_path = [], {}
    for path in clips:
        with contextlib.suppress(OSError):  # a missing clip is reported when it is played
            sources_by_cache_path[_get_cache_path(path)] = path
    for obsolete in set(_get_cache_directory().glob("*")) - sources_by_cache_path.keys():
        obsolete.unlink(missing_ok=True)
    for cache_path, path in sources_by_cache_path.items():
        try:
            if _load_cached_clip(path) is None:
                checksum_file.write_file(cache_path, msgspec.msgpack.encode(read_clip(path)))
        except UserError as problem:
            problems.append(str(problem))
        except OSError as error:
            problems.append(f"{path.name}: no prepared copy could be kept ({error.strerror})")
    return problems


def _get_cache_directory() -> Path:
    return paths.get_cache_directory() / "clips"


def _get_cache_path(path: Path) -> Path:
    status = path.stat()
    key = repr((path.name, status.st_size, status.st_mtime_ns))
    return _get_cache_directory() / hashlib.sha256(key.encode()).hexdigest()


def _load_cached_clip(path: Path) -> Clip | None:
    try:
        # Verifying the checksum also pages the frames in, so drawing never blocks on the SD card.
        packed = checksum_file.read_file(_get_cache_path(path), use_mmap=True)
        return None if packed is None else msgspec.msgpack.decode(packed, type=Clip)
    except (OSError, msgspec.DecodeError):
        return None
