"""Imports a directory. Each new file is staged first, and that copy is validated and stored."""

import errno
import hashlib
import os
import stat
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import BinaryIO

import msgspec

from signbox.core.errors import UserError
from signbox.core.progress import Progress
from signbox.maintenance.sandbox.client import FileKind, SandboxClient
from signbox.settings import read_settings
from signbox.vocabulary.formats.csv_table import Sheets
from signbox.vocabulary.formats.directory_reader import DirectoryListing, DirectoryScanner
from signbox.vocabulary.formats.request_file import Request
from signbox.vocabulary.limits import MAX_FILES, MB
from signbox.vocabulary.merge import ChangeSet, make_recording_path
from signbox.vocabulary.normalization import sanitize_name
from signbox.vocabulary.storage.manifest import SETTINGS_FILE, Manifest, StoredFile
from signbox.vocabulary.validation_report import ValidationReport


class UnreadableError(Exception):
    """The volume was unplugged or is failing, so the import is aborted."""


class Importer:
    """Imports one directory. `staged_files` then maps each new file's checksum to its copy."""

    def __init__(
        self, staging_directory: Path, manifest: Manifest, report: ValidationReport
    ) -> None:
        self.staged_files: dict[str, Path] = {}
        self.request = Request()
        self._staging_directory = staging_directory
        self._report = report
        self._sandbox = SandboxClient(staging_directory)
        self._validated_keys = {_get_validation_key(file) for file in manifest.iter_files()}

    def read_directory(self, directory: Path, progress: Progress) -> ChangeSet:
        """Return the change set in `directory`, or raise `UserError` if it is invalid."""
        self._staging_directory.mkdir()
        self._staging_directory.chmod(0o755)  # the sandbox worker may run as another user
        try:
            with _translate_read_errors(directory):
                listing = DirectoryScanner(self._report, self._read_workbook).scan(directory)
            self.request = listing.request
            with closing(self._sandbox):
                change_set = self._import_files(listing, progress)
        except UnreadableError as error:
            raise UserError(f"{error}; was the stick pulled out?") from None
        self._report.raise_if_errors()
        return change_set

    def _read_workbook(self, path: Path) -> Sheets:
        file = _hash_file(path, path.name.lower())
        copy = self._stage_file(path, file)
        with closing(SandboxClient(self._staging_directory)) as sandbox:
            return msgspec.convert(sandbox.decode("workbook", copy.name), Sheets)

    def _import_files(self, listing: DirectoryListing, progress: Progress) -> ChangeSet:
        recordings: dict[str, list[StoredFile]] = {
            row.word: [] for row in listing.rows if not row.is_removal
        }
        clips: list[StoredFile] = []
        jobs = [
            (
                recording.path,
                make_recording_path(word, recording.speaker, _make_stored_name(recording.path)),
                files,
            )
            for word, files in recordings.items()
            for recording in listing.recordings[word]
        ]
        jobs += [
            (path, f"signs/{_make_stored_name(path)}", clips) for path in listing.clips.values()
        ]
        if len(jobs) > MAX_FILES:
            raise UserError(f"the folder holds more than {MAX_FILES:,} files")
        for index, (source, path, files) in enumerate(jobs):
            progress("Checking files", index, len(jobs))
            file, location = _hash_file(source, path), str(source.relative_to(listing.directory))
            if self.request.deletion.matches_file(file):
                self._report.add_warning(
                    f"{location}: left out, as it is to be forgotten; delete it"
                )
                continue
            with self._report.collect_errors(location):
                if defect := self._validate_file(
                    source, file, "clip" if files is clips else "recording"
                ):
                    self._report.add_warning(f"{location}: {defect}")
                files.append(file)
        settings = None
        if settings_source := listing.config_files.get(SETTINGS_FILE):
            settings = _hash_file(settings_source, SETTINGS_FILE)
            with self._report.collect_errors():
                copy = self._stage_file(settings_source, settings, SETTINGS_FILE)
                read_settings(copy, allow_hardware=False, on_problem=self._report.add_warning)
        return ChangeSet(listing.rows, recordings, clips, settings)

    def _validate_file(self, source: Path, file: StoredFile, kind: FileKind) -> str | None:
        if _get_validation_key(file) in self._validated_keys:
            return None
        defect: str | None = self._sandbox.decode(kind, self._stage_file(source, file).name)
        self._validated_keys.add(_get_validation_key(file))
        return defect

    def _stage_file(self, source: Path, file: StoredFile, name: str | None = None) -> Path:
        target = self._staging_directory / (name or f"{file.sha256}{file.suffix}")
        digest = hashlib.sha256()
        with target.open("wb") as writer:
            os.fchmod(writer.fileno(), 0o644)
            for block in _read_blocks(source, file.size):
                digest.update(block)
                writer.write(block)
            writer.flush()
            os.fsync(writer.fileno())
        if digest.hexdigest() != file.sha256:
            raise UnreadableError(f"{source}: it changed while it was being copied")
        self.staged_files[file.sha256] = target
        return target


def _get_validation_key(file: StoredFile) -> tuple[str, str, str]:
    """Return the checksum, suffix and top-level directory: the last two select the decoder."""
    return file.sha256, file.suffix, file.path.partition("/")[0]


def _make_stored_name(path: Path) -> str:
    return sanitize_name(path.stem) + path.suffix.lower()


def _hash_file(source: Path, path: str) -> StoredFile:
    with _translate_read_errors(source):
        size = source.lstat().st_size
    digest = hashlib.sha256()
    for block in _read_blocks(source, size):
        digest.update(block)
    return StoredFile(path, digest.hexdigest(), size)


def _read_blocks(source: Path, size: int) -> Iterator[bytes]:
    """Yield exactly `size` bytes of regular file `source`, even if it changed after the scan."""
    with _translate_read_errors(source), _open_regular_file(source) as file:
        while size:
            if not (block := file.read(min(size, MB))):
                raise UnreadableError(f"{source}: it ends too soon")
            size -= len(block)
            yield block


def _open_regular_file(path: Path) -> BinaryIO:
    file = os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb")
    if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
        file.close()
        raise UnreadableError(f"{path}: not a plain file")
    return file


@contextmanager
def _translate_read_errors(path: Path) -> Iterator[None]:
    """Convert errors in reading `path`. Disk-full errors come from the store, and propagate."""
    try:
        yield
    except PermissionError as error:
        raise UserError(f"{error.filename}: {error.strerror}; let everyone read it") from None
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise UnreadableError(f"{error.filename or path}: {error.strerror}") from None
