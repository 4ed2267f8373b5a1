"""Durable writes: each calls fsync before returning, so the data survives power loss."""

import errno
import hashlib
import os
import shutil
from pathlib import Path

DISK_FULL_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_BLOCK_BYTES = 1 << 20


def write_file(path: Path, data: bytes) -> None:
    with path.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def overwrite_json(path: Path, data: bytes) -> None:
    """Write `data` into the blocks that `path` already has. This is not atomic.

    The file is padded with spaces until `data` is flushed, so a torn write releases no block that
    its repair would need.
    """
    with path.open("r+b") as file:
        file.write(data.ljust(os.fstat(file.fileno()).st_size))
        file.flush()
        os.fsync(file.fileno())
        file.truncate(len(data))
        os.fsync(file.fileno())


def copy_file(source: Path, target: Path, sha256: str) -> bool:
    """Copy `source` to `target`, and return whether the copied bytes match `sha256`."""
    digest = hashlib.sha256()
    with source.open("rb") as reader, target.open("wb") as writer:
        while block := reader.read(_BLOCK_BYTES):
            digest.update(block)
            writer.write(block)
        writer.flush()
        os.fsync(writer.fileno())
    return digest.hexdigest() == sha256


def fsync_directory(directory: Path) -> None:
    """Call fsync on `directory` so that its entries survive power loss."""
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def make_directories(directory: Path) -> None:
    """Create `directory` and any missing parents, calling fsync on the parent of each."""
    if not directory.is_dir():
        make_directories(directory.parent)
        directory.mkdir(exist_ok=True)
        fsync_directory(directory.parent)


def remove_path(path: Path) -> None:
    """Remove the file or directory tree at `path`, if it exists."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
