"""Release of memory that only loading needs, so that the daemon fits on a 512 MB board."""

import ctypes
import gc
import mmap
import re
from pathlib import Path

_LIBC = ctypes.CDLL(None)
_M_ARENA_MAX = -8
_SMAPS_PATH = Path("/proc/self/smaps")
_LLVM_MAPPING_PATTERN = re.compile(
    rb"\n(?P<start>\w+)-(?P<end>\w+) r-.p .*/libllvmlite\.so\n"
    rb"(?s:.*?)Anonymous: +(?P<changed_kb>\d+)"
)


def configure_memory() -> None:
    """Tune the garbage collector and malloc for loading. Call before any thread starts."""
    gc.set_threshold(50_000)  # imports allocate many objects but almost no garbage
    # With one arena per thread, a sync could not reuse memory freed by recognition.
    if mallopt := getattr(_LIBC, "mallopt", None):
        mallopt(_M_ARENA_MAX, 1)


def release_unused_memory() -> None:
    """Release free heap pages and LLVM's code pages, which loaded kernels do not execute.

    Linux is slow to evict mapped code, and would swap out data first.
    """
    if malloc_trim := getattr(_LIBC, "malloc_trim", None):
        malloc_trim(0)
    for mapping in _LLVM_MAPPING_PATTERN.finditer(
        _SMAPS_PATH.read_bytes() if _SMAPS_PATH.exists() else b""
    ):
        # A mapping with no anonymous pages matches the file, so it is paged in again on demand.
        if mapping["changed_kb"] == b"0":
            start, end = int(mapping["start"], 16), int(mapping["end"], 16)
            _LIBC.madvise(ctypes.c_void_p(start), ctypes.c_size_t(end - start), mmap.MADV_DONTNEED)


def freeze_heap(*, collect: bool) -> None:
    """Freeze live objects after a load. `collect` first frees the previous vocabulary's garbage."""
    if collect:
        gc.unfreeze()
        gc.collect()
    gc.freeze()  # otherwise each full collection scans the libraries and stalls rendering
    gc.set_threshold(2_000)
    release_unused_memory()
