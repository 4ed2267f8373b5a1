"""Atomic store updates: a crash or power loss leaves either the old version or the new one.

A version directory is built under a temporary name, flushed and renamed; then each replica's head
is replaced. A version that a head references is modified only for repair.

On a full disk, a rollback or a deletion allocates no block and no inode, since even freed ones may
go to another process or to root's reserve. It overwrites the JSON files in place, one replica at a
time, so that the other replica covers a torn write.
"""

import errno
import fcntl
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from signbox.core import durable_io
from signbox.core.errors import UserError
from signbox.vocabulary.storage import store
from signbox.vocabulary.storage.manifest import TABLE_FILE, Manifest, StoredFile
from signbox.vocabulary.storage.store import (
    EMPTY_VERSION,
    HEAD_FILE,
    MANIFEST_FILE,
    REPLICAS,
    Head,
    Version,
)

_QUARANTINE_PREFIX = "damaged-"


class DiskFullError(UserError):
    """The store's file system has no free block or no free inode."""


@contextmanager
def open_transaction() -> Iterator["Transaction"]:
    """Lock, verify and repair the store, and yield a transaction. Other writers block."""
    directory = store.get_store_directory()
    try:
        durable_io.make_directories(directory)
        lock_fd = os.open(directory, os.O_RDONLY)
        try:
            status = os.fstat(lock_fd)
            if status.st_uid != os.geteuid():  # the daemon cannot replace another user's files
                raise UserError(
                    f"{directory} belongs to {directory.owner()}; run this as that user"
                )
            if status.st_mode & 0o077:
                directory.chmod(0o700)  # voice recordings are personal data
            fcntl.flock(lock_fd, fcntl.LOCK_EX)
            txn = Transaction(directory)
            try:
                yield txn
            finally:
                with suppress(OSError):  # the next transaction retries the cleanup
                    txn.collect_garbage()
        finally:
            os.close(lock_fd)
    except OSError as error:
        if error.errno in durable_io.DISK_FULL_ERRNOS:
            raise DiskFullError(f"the disk that holds {directory} is full") from None
        raise UserError(f"{error.filename or directory}: {error.strerror}") from None


class Transaction:
    """The current and previous versions, and the operations that replace them."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._head = store.read_head()
        # Intact files by replica and checksum. New versions hard-link to these.
        self._intact_paths: dict[str, dict[str, Path]] = {replica: {} for replica in REPLICAS}
        self._verified_inodes: set[tuple[int, str]] = set()
        self._has_repaired_media = False
        self.staging_directory = directory / "incoming"
        """Temporary storage for imported files, removed when the transaction ends."""
        with suppress(OSError):
            self.collect_garbage()
        current = self._open_version(self._head.current)
        self.previous = (
            None if self._head.previous is None else self._open_version(self._head.previous)
        )
        self.current = current or store.make_fallback_version(self.previous)
        if current is None:
            self.previous = None
        self._repair_heads()

    def stage(self, manifest: Manifest, staged_files: Mapping[str, Path]) -> Version:
        """Write an uncommitted version. `staged_files` has each new file's path by checksum."""
        if not (self._directory / REPLICAS[0] / HEAD_FILE).exists():
            self._write_head(self._head)  # with no head, the new version would become current
        number = (
            max([self._head.current, self._head.previous or 0, *store.list_version_numbers()]) + 1
        )
        self._intact_paths[REPLICAS[0]] = {**staged_files, **self._intact_paths[REPLICAS[0]]}
        for replica in REPLICAS:
            build_directory = self._directory / replica / "building"
            directories = {build_directory}
            for file in manifest.iter_files():
                directories.update(build_directory / parent for parent in Path(file.path).parents)
            for directory in sorted(directories):
                directory.mkdir()
            for file in manifest.iter_files():
                self._store_file(file, replica, build_directory / file.path)
            durable_io.write_file(build_directory / TABLE_FILE, manifest.encode_table())
            durable_io.write_file(
                build_directory / MANIFEST_FILE, store.encode_with_checksum(manifest)
            )
            for directory in directories:
                durable_io.fsync_directory(directory)
            version_directory = build_directory.rename(build_directory.with_name(str(number)))
            durable_io.fsync_directory(version_directory.parent)
            self._intact_paths[replica] |= {
                file.sha256: version_directory / file.path for file in manifest.iter_files()
            }
        primary_directory = self._directory / REPLICAS[0] / str(number)
        return Version(
            number,
            manifest,
            {file: primary_directory / file.path for file in manifest.iter_files()},
        )

    def commit(self, current: Version, previous: Version | None) -> None:
        """Point the head at `current` and `previous`. Other versions become garbage."""
        previous_number = previous.number if previous else None
        self._write_head(Head(self._head.change + 1, current.number, previous_number))
        self.current, self.previous = current, previous

    def delete_files(self, files: set[StoredFile]) -> None:
        """Delete `files` from both versions. On a full disk, each is updated separately."""
        versions = [version for version in (self.previous, self.current) if version]
        try:
            versions = [self.stage(version.manifest.drop_files(files), {}) for version in versions]
        except OSError as error:
            if error.errno not in durable_io.DISK_FULL_ERRNOS:
                raise
            self.collect_garbage()
            # The current version is last, so an interrupted deletion is visibly unfinished.
            versions = [self._shrink_manifest(version, files) for version in versions]
        self.commit(versions[-1], versions[0] if self.previous else None)
        for version in versions:
            self._remove_unlisted_files(version.number, version.manifest)
        self.collect_garbage()

    def collect_garbage(self, *, include_quarantined: bool = False) -> None:
        """Remove what no head references: old versions and leftovers of interrupted writes."""
        heads = [store.read_head(), *store.read_heads()]
        referenced = {str(number) for head in heads for number in (head.current, head.previous)}
        durable_io.remove_path(self.staging_directory)
        for replica in REPLICAS:
            for path in sorted((self._directory / replica).glob("*")):
                is_retained = path.name.startswith(_QUARANTINE_PREFIX) and not include_quarantined
                if path.name.isdecimal() and path.name not in referenced:
                    # Rename first, so that a numbered directory is always complete.
                    path = path.rename(path.with_name(f"old-{path.name}"))
                if not (is_retained or path.name == HEAD_FILE or path.name in referenced):
                    durable_io.remove_path(path)
                    durable_io.fsync_directory(path.parent)

    def _store_file(self, file: StoredFile, replica: str, target: Path) -> None:
        """Hard-link `target` within `replica`, or else copy. Replicas never share an inode."""
        with suppress(KeyError, OSError):  # no such file yet, or a file system without links
            target.hardlink_to(self._intact_paths[replica][file.sha256])
            return
        source = next(
            paths[file.sha256] for paths in self._intact_paths.values() if file.sha256 in paths
        )
        if not durable_io.copy_file(source, target, file.sha256):
            raise UserError(f"{file.path} changed while it was copied; the disk may be failing")

    def _write_head(self, head: Head) -> None:
        # Write both heads before renaming either, so that a full disk cannot make them diverge.
        temporary_paths = [self._directory / replica / f"{HEAD_FILE}.new" for replica in REPLICAS]
        try:
            for path in temporary_paths:
                durable_io.make_directories(path.parent)
                durable_io.write_file(path, store.encode_with_checksum(head))
        except OSError as error:
            secondary, primary = self._sort_replicas(
                HEAD_FILE, store.encode_with_checksum(self._head)
            )
            if error.errno not in durable_io.DISK_FULL_ERRNOS or not primary.exists():
                raise
            with suppress(OSError):  # it may be missing; with no head, the latest version is used
                durable_io.overwrite_json(secondary, store.encode_with_checksum(head))
            durable_io.overwrite_json(primary, store.encode_with_checksum(head))
        else:
            for path in temporary_paths:
                path.replace(path.with_name(HEAD_FILE))
                durable_io.fsync_directory(path.parent)
        self._head = head

    def _shrink_manifest(self, version: Version, files: set[StoredFile]) -> Version:
        """Drop `files` from the manifest of `version` in place. The manifest cannot grow."""
        manifest = version.manifest.drop_files(files)
        if version.number != EMPTY_VERSION:
            stored = store.encode_with_checksum(store.read_manifest(version.number) or manifest)
            paths = self._sort_replicas(f"{version.number}/{MANIFEST_FILE}", stored)
            if not paths[0].exists():  # a torn write to the only copy would lose the version
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            for path in paths:
                durable_io.overwrite_json(path, store.encode_with_checksum(manifest))
        return store.make_version(version.number, manifest, version.paths)

    def _sort_replicas(self, name: str, data: bytes) -> list[Path]:
        """Return each replica's path for `name` in safe overwrite order: those with `data` last."""
        return sorted(
            (self._directory / replica / name for replica in REPLICAS),
            key=StoredFile.from_bytes(name, data).matches_path,
        )

    def _remove_unlisted_files(self, number: int, manifest: Manifest) -> bool:
        """Finish an in-place deletion, and return whether anything was left to remove."""
        names = {TABLE_FILE, MANIFEST_FILE, *(file.path for file in manifest.iter_files())}
        names |= {str(parent) for name in names for parent in Path(name).parents}
        unlisted = [
            path
            for replica in REPLICAS
            for directory in [self._directory / replica / str(number)]
            for path in directory.rglob("*")
            if str(path.relative_to(directory)) not in names
        ]
        for path in sorted(unlisted, reverse=True):  # a directory's entries before the directory
            durable_io.remove_path(path)
            durable_io.fsync_directory(path.parent)
        return bool(unlisted)

    def _repair_heads(self) -> None:
        head = self._head
        with suppress(OSError):  # a full or read-only disk must still allow a backup
            if self._has_repaired_media:  # make the daemon reload any corrupt file that it read
                self._write_head(Head(head.change + 1, head.current, head.previous))
            elif head != Head() and store.read_heads() != [head] * len(REPLICAS):
                self._write_head(head)

    def _open_version(self, number: int) -> Version | None:
        """Verify all checksums of version `number`, and repair each replica from the other."""
        if number == EMPTY_VERSION:
            return Version()
        directories = {replica: self._directory / replica / str(number) for replica in REPLICAS}
        manifest = store.read_manifest(number)
        if manifest is None:
            for directory in directories.values():  # quarantine for manual recovery
                with suppress(OSError):
                    directory.rename(directory.with_name(f"{_QUARANTINE_PREFIX}{number}"))
            return None
        file_paths: dict[StoredFile, Path] = {}
        for file in manifest.iter_files():
            corrupt_paths = []
            for replica, directory in directories.items():
                if self._is_intact(file, path := directory / file.path):
                    file_paths.setdefault(file, path)
                    self._intact_paths[replica][file.sha256] = path
                else:
                    corrupt_paths.append(path)
            for path in corrupt_paths if file in file_paths else ():
                with self._replace_file(path) as temporary_path:
                    if not durable_io.copy_file(file_paths[file], temporary_path, file.sha256):
                        raise OSError(errno.EIO, os.strerror(errno.EIO))
                    self._has_repaired_media = True
        manifest_bytes = store.encode_with_checksum(manifest)
        for name, data in ((TABLE_FILE, manifest.encode_table()), (MANIFEST_FILE, manifest_bytes)):
            for directory in directories.values():
                if not StoredFile.from_bytes(name, data).matches_path(directory / name):
                    with self._replace_file(directory / name) as temporary_path:
                        durable_io.write_file(temporary_path, data)
        for directory in directories.values():  # on a full disk, the replacement above fails
            if not StoredFile.from_bytes(MANIFEST_FILE, manifest_bytes).matches_path(
                directory / MANIFEST_FILE
            ):
                with suppress(OSError):
                    durable_io.overwrite_json(directory / MANIFEST_FILE, manifest_bytes)
        version = store.make_version(number, manifest, file_paths)
        if not version.integrity_errors:  # an unlisted file may be a missing one, misnamed
            with suppress(OSError):
                self._has_repaired_media |= self._remove_unlisted_files(number, manifest)
        return version

    def _is_intact(self, file: StoredFile, path: Path) -> bool:
        """Return whether `path` matches `file`. Cached by inode, as versions share most files."""
        try:
            identity = (path.stat().st_ino, file.sha256)
        except OSError:
            return False
        if identity not in self._verified_inodes and file.matches_path(path):
            self._verified_inodes.add(identity)
        return identity in self._verified_inodes

    @contextmanager
    def _replace_file(self, path: Path) -> Iterator[Path]:
        """Yield a temporary path, then rename it to `path`. `OSError` is suppressed."""
        temporary_path = self._directory / path.relative_to(self._directory).parts[0] / "mending"
        with suppress(OSError):
            durable_io.make_directories(path.parent)
        with suppress(OSError):
            yield temporary_path
            temporary_path.replace(path)
            durable_io.fsync_directory(path.parent)
