"""Prepared models in the cache: each is a directory with a manifest of its files' checksums."""

import fcntl
import functools
import logging
import os
import shutil
import zlib
from collections.abc import Callable
from contextvars import ContextVar
from pathlib import Path
from typing import Annotated

import msgspec

from signbox.core import durable_io, paths
from signbox.core.errors import UserError

MANIFEST_NAME = "checksums.json"
_Checksums = Annotated[dict[str, int], msgspec.Meta(min_length=1)]
_CHUNK_BYTES = 1 << 18
_MAX_MODEL_BYTES = 100_000_000

_log = logging.getLogger(__name__)

may_fetch = ContextVar("may_fetch", default=True)
"""False on a thread that must not block on a download or a rebuild."""


def find_model(name: str) -> Path:
    """Return the directory of an intact copy of model `name`, or raise `UserError`."""
    errors = []
    for directory in _list_directories(name):
        if file_stats := _stat_files(directory):
            if not (error := _verify_files(directory, file_stats)):
                return directory
            errors.append(error)
    raise UserError(errors[0] if errors else f"{directory} is missing")


def is_installed(name: str) -> bool:
    """Return whether model `name` has a directory, intact or not."""
    return any(directory.exists() for directory in _list_directories(name))


def ensure_model(name: str, title: str, prepare: Callable[[Path], None]) -> Path:
    """Return `find_model(name)`, first calling `prepare` on its directory if that fails."""
    try:
        return find_model(name)
    except UserError as lookup_error:
        if not may_fetch.get():
            raise
        try:
            return _prepare_locked(name, title, prepare)
        except UserError as error:
            cause = str(error)
        except OSError as error:
            cause = f"cannot write to the cache ({error.strerror or error})"
        raise UserError(f"{lookup_error}: {cause}") from None


def _write_manifest(directory: Path) -> None:
    """Record the checksum of each file in `directory`."""
    checksums = {path.name: _compute_checksum(path) for path in sorted(directory.iterdir())}
    (directory / MANIFEST_NAME).write_bytes(msgspec.json.encode(checksums))


def _list_directories(name: str) -> list[Path]:
    """Return the candidate directories of model `name`. The last is in the writable cache."""
    return [root / "models" / name for root in paths.list_cache_directories()]


def _prepare_locked(name: str, title: str, prepare: Callable[[Path], None]) -> Path:
    directory = _list_directories(name)[-1]
    directory.parent.mkdir(parents=True, exist_ok=True)
    os.utime(directory.parent)  # a read-only cache fails here, before any download
    lock_fd = os.open(directory.parent, os.O_RDONLY)
    try:
        fcntl.flock(lock_fd, fcntl.LOCK_EX)
        try:
            return find_model(name)  # the previous holder of the lock may have prepared it
        except UserError as error:
            reason = f", because {error}" if is_installed(name) else ""
            _log.info("fetching %s%s", title, reason)
        _install_atomically(directory, prepare)
        return directory
    finally:
        os.close(lock_fd)


def _install_atomically(directory: Path, prepare: Callable[[Path], None]) -> None:
    """Call `prepare` on an empty staging directory, add checksums and rename it to `directory`.

    An existing `directory` is corrupt. It is kept until then, so that a failed repair still names
    the damaged file, unless its disk space is needed.
    """
    staging = directory.with_name(f".{directory.name}.partial")
    durable_io.remove_path(staging)
    if shutil.disk_usage(directory.parent).free < _MAX_MODEL_BYTES:
        durable_io.remove_path(directory)
    staging.mkdir()
    try:
        prepare(staging)
        _write_manifest(staging)
        os.sync()
        durable_io.remove_path(directory)
        staging.rename(directory)
    finally:
        durable_io.remove_path(staging)


def _stat_files(directory: Path) -> frozenset[tuple[str, int, int, int]]:
    """Return each file's name, inode, size and ctime, or an empty set if there is no directory."""
    try:
        with os.scandir(directory) as entries:
            stats = {entry.name: entry.stat() for entry in entries if entry.is_file()}
    except (FileNotFoundError, NotADirectoryError):
        return frozenset()
    except OSError as error:
        raise UserError(f"{directory} cannot be read ({error.strerror})") from None
    return frozenset((name, s.st_ino, s.st_size, s.st_ctime_ns) for name, s in stats.items())


@functools.lru_cache(maxsize=16)
def _verify_files(directory: Path, _file_stats: object) -> str | None:
    """Return an error for the first invalid file, or None. Cached until `_file_stats` changes."""
    path = directory / MANIFEST_NAME
    try:
        checksums = msgspec.json.decode(path.read_bytes(), type=_Checksums)
        for file_name, expected in checksums.items():
            if _compute_checksum(path := directory / file_name) != expected:
                return f"{path} is damaged"
    except FileNotFoundError:
        return f"{path} is missing"
    except OSError as error:
        return f"{path} cannot be read ({error.strerror})"
    except (msgspec.DecodeError, ValueError):
        return f"{path} is damaged"
    return None


def _compute_checksum(path: Path) -> int:
    """Return the CRC-32 of `path`: this runs at every startup, and a Pi has no SHA-256 opcodes."""
    checksum = 0
    with path.open("rb", buffering=0) as file:
        while chunk := file.read(_CHUNK_BYTES):
            checksum = zlib.crc32(chunk, checksum)
    return checksum
