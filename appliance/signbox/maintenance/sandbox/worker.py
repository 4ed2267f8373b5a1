"""The sandbox worker process: drops privileges, then decodes one file per request line."""

import ctypes
import encodings.cp437  # noqa: F401 (for zip member names; imports may fail inside the sandbox)
import gc
import json
import os
import resource
import signal
import struct
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from signbox.core.errors import UserError
from signbox.vocabulary.limits import MAX_RECORDING_S

_NOBODY_ID = 65534
_PR_SET_NO_NEW_PRIVS = 38
# System call numbers, identical on every architecture.
_LANDLOCK_CREATE_RULESET, _LANDLOCK_RESTRICT_SELF = 444, 446
# All Landlock ABI 1 access rights except reading files and directories.
_NON_READ_ACCESS_MASK = 0x1FFF & ~0b1100


def enter_sandbox(directory: Path, max_bytes: int) -> Path:
    """Deny writes, exec and memory above `max_bytes`. Return a usable path to `directory`."""
    os.chdir(directory)
    with suppress(OSError):  # make the OOM killer select this process instead of the daemon
        Path("/proc/self/oom_score_adj").write_text("1000")
    os.nice(5)
    if os.geteuid() == 0:
        with suppress(OSError):  # a container may map no user other than root
            os.setgroups([])
            os.setgid(_NOBODY_ID)
            os.setuid(_NOBODY_ID)
            directory = Path("/proc/self/cwd")  # parent directories may be inaccessible to `nobody`
    for limit in (resource.RLIMIT_CORE, resource.RLIMIT_FSIZE):
        resource.setrlimit(limit, (0, 0))
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_DATA, (max_bytes, max_bytes))
        # FFmpeg starts one thread per available core, and the stacks count toward RLIMIT_DATA.
        os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
        _apply_landlock()
    return directory


def _apply_landlock() -> None:
    """Deny all file access except reads. Without Landlock, unlink and exec remain possible."""
    libc = ctypes.CDLL(None)
    libc.prctl(_PR_SET_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    ruleset_attr = struct.pack("Q", _NON_READ_ACCESS_MASK)
    ruleset_fd = libc.syscall(
        _LANDLOCK_CREATE_RULESET, ruleset_attr, ctypes.c_size_t(len(ruleset_attr)), 0
    )
    if ruleset_fd >= 0:
        libc.syscall(_LANDLOCK_RESTRICT_SELF, ruleset_fd, 0)


def _load_readers(first_kind: str) -> dict[str, Callable[[Path], object]]:
    """Import the workbook reader or the media readers, never both, to save memory and time."""
    if first_kind == "workbook":
        from signbox.vocabulary.formats.workbook import read_sheets

        return {"workbook": read_sheets}

    import av.subtitles.stream  # noqa: F401 (as above: PyAV would import it later)
    from PIL import Image

    from signbox.audio.files import read_samples
    from signbox.audio.quality import detect_defect
    from signbox.media import video_decoder  # noqa: F401 (as above: read_clip would import it later)
    from signbox.media.clip_cache import read_clip
    from signbox.vision.model_files import has_lips_extra
    from signbox.vision.video_tracking import decode_frames, has_video

    def check_recording(path: Path) -> str | None:
        samples, rate_hz = read_samples(path)
        if len(samples) > MAX_RECORDING_S * rate_hz:
            raise UserError(f"longer than the limit of {MAX_RECORDING_S} s; record the word alone")
        if is_lip_reading_enabled and has_video(path):
            for _ in decode_frames(path):  # the daemon later decodes these outside the sandbox
                pass
        return detect_defect(samples, rate_hz)

    def check_clip(path: Path) -> None:
        read_clip(path)

    Image.init()
    is_lip_reading_enabled = has_lips_extra()
    return {"recording": check_recording, "clip": check_clip}


def _serve_requests(directory: Path, max_bytes: int) -> None:
    readers = None
    for line in sys.stdin:
        kind, name, cpu_timeout_s = json.loads(line)
        if readers is None:
            readers = _load_readers(kind)
            directory = enter_sandbox(directory, max_bytes)
            gc.freeze()
        gc.collect()  # PyAV objects form cycles; free the previous file's memory
        signal.setitimer(signal.ITIMER_PROF, cpu_timeout_s)  # SIGPROF terminates the process
        reply: dict[str, object]
        try:
            reply = {"result": readers[kind](directory / name)}
        except UserError as error:
            reply = {"error": str(error).rpartition(f"{name}: ")[2]}
        except MemoryError:
            reply = {"error": "it is too large to open in the box's memory; save a smaller copy"}
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    _serve_requests(Path(sys.argv[1]), int(sys.argv[2]))
