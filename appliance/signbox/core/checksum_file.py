"""Cache files with a checksum prefix, so that a truncated or corrupt file is a cache miss."""

import mmap
import zlib
from pathlib import Path

_CHECKSUM_BYTES = 4


def read_file(path: Path, *, use_mmap: bool = False) -> memoryview | None:
    """Return the payload of `path`, or None if the file is missing or corrupt.

    With `use_mmap`, the payload can be paged out but holds a file descriptor while in use.
    """
    try:
        with path.open("rb", buffering=0) as file:
            content = memoryview(
                mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if use_mmap else file.read()
            )
    except (OSError, ValueError):  # an empty file cannot be mapped
        return None
    data = content[_CHECKSUM_BYTES:]
    # The CRC of no data is zero, so a zero-filled stub would otherwise pass.
    return data if data and content[:_CHECKSUM_BYTES] == _compute_checksum(data) else None


def write_file(path: Path, data: bytes) -> None:
    """Write `data` to a new inode, as `path` may be memory-mapped. On failure, leave no file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    try:
        path.write_bytes(_compute_checksum(data) + data)
    except OSError:
        path.unlink(missing_ok=True)  # a partial file would use a nearly full disk's last blocks
        raise


def _compute_checksum(data: bytes | memoryview) -> bytes:
    return zlib.crc32(data).to_bytes(_CHECKSUM_BYTES)
