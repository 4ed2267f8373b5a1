"""Operations on the installed vocabulary. Each modification is one transaction."""

import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NoReturn

from signbox.core import durable_io, paths
from signbox.core.errors import UserError
from signbox.core.progress import Progress
from signbox.core.suggestions import format_suggestion
from signbox.maintenance.importer import Importer
from signbox.maintenance.vocabulary_validation import prune_caches, validate_vocabulary
from signbox.vocabulary.formats.directory_reader import DirectoryScanner
from signbox.vocabulary.formats.request_file import DeletionRequest, Request, read_request
from signbox.vocabulary.formats.row_parser import Row
from signbox.vocabulary.merge import (
    ENROLLED_PREFIX,
    ChangeSet,
    ChangeSummary,
    compare_manifests,
    make_recording_path,
    merge_changes,
)
from signbox.vocabulary.model import Vocabulary
from signbox.vocabulary.normalization import make_key
from signbox.vocabulary.storage import store
from signbox.vocabulary.storage.manifest import Manifest, StoredFile
from signbox.vocabulary.storage.transaction import open_transaction
from signbox.vocabulary.validation_report import ValidationReport

Validate = Callable[[Vocabulary, Mapping[str, str], ValidationReport, Progress], None]
Prune = Callable[[Vocabulary, Progress], None]


@dataclass(frozen=True)
class SyncReport:
    """The result of a sync: the changes, the warnings and the parsed request.toml."""

    changes: ChangeSummary = field(default_factory=ChangeSummary)
    warnings: tuple[str, ...] = ()
    request: Request = field(default_factory=Request)


def ignore_progress(stage: str, done_count: int, total_count: int) -> None:
    """Discard a `Progress` update."""


def sync_vocabulary(
    directory: Path, progress: Progress = ignore_progress, validate: Validate = validate_vocabulary
) -> SyncReport:
    """Merge `directory` into the store. An error or a rollback request leaves it unchanged."""
    report = ValidationReport()
    with open_transaction() as txn:
        old_version = txn.current
        importer = Importer(txn.staging_directory, old_version.manifest, report)
        change_set = importer.read_directory(directory, progress)
        if importer.request.rollback:  # the rollback would undo this sync
            report.add_warning("request.toml asks for a rollback, so the word list is not synced")
            return SyncReport(ChangeSummary(), tuple(report.warnings), importer.request)
        _warn_on_factory_removals(change_set, old_version.manifest, report)
        merged = merge_changes(old_version.manifest, change_set)
        changes = compare_manifests(old_version.manifest, merged)
        for line in old_version.integrity_errors:
            report.add_warning(f"found before this sync: {line}")
        if merged != old_version.manifest or old_version.integrity_errors:
            new_version = txn.stage(merged, importer.staged_files)
            # Validate before the commit, so that an error or a crash keeps the old version.
            modified_words = {*changes.added, *changes.changed}
            locations = {
                row.word: row.location for row in change_set.rows if row.word in modified_words
            }
            validate(store.build_vocabulary(new_version), locations, report, progress)
            txn.commit(new_version, old_version)
    return SyncReport(changes, tuple(report.warnings), importer.request)


def find_request(directory: Path) -> Request:
    """Read only request.toml. Unlike `sync_vocabulary`, this needs no free disk space."""

    def skip_workbook(_path: Path) -> NoReturn:
        raise UserError("a workbook is opened only as a copy on the box's disk")

    path = (
        DirectoryScanner(ValidationReport(), skip_workbook)
        .scan(directory)
        .config_files.get("request.toml")
    )
    return read_request(path) if path else Request()


def _warn_on_factory_removals(
    change_set: ChangeSet, manifest: Manifest, report: ValidationReport
) -> None:
    if removed_rows := [row for row in change_set.rows if row.is_removal]:
        factory_keys = {make_key(entry.word) for entry in store.load_factory_vocabulary().entries}
        factory_keys -= set(manifest.index_words())
        for row in removed_rows:
            if make_key(row.word) in factory_keys:
                report.add_warning(
                    f"{row.location}: '{row.word}' came with the box and stays; "
                    "to stop its sign, write spell under sign"
                )


def check_directory(
    directory: Path, progress: Progress = ignore_progress
) -> tuple[Manifest, list[str]]:
    """Return the manifest and warnings for `directory` against an empty store, without syncing."""
    report = ValidationReport()
    with tempfile.TemporaryDirectory(prefix="signbox-") as temporary_directory:
        importer = Importer(Path(temporary_directory, "incoming"), Manifest(), report)
        change_set = importer.read_directory(directory, progress)
        manifest = merge_changes(Manifest(), change_set)
        # Link each file under its stored name, which the warnings cite.
        links = {file: Path(temporary_directory, file.path) for file in manifest.iter_files()}
        for file, link in links.items():
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(importer.staged_files[file.sha256])
        vocabulary = store.build_vocabulary(store.Version(store.EMPTY_VERSION, manifest, links))
        locations = {row.word: row.location for row in change_set.rows if not row.is_removal}
        validate_vocabulary(vocabulary, locations, report, progress)
    return manifest, list(report.warnings)


def rollback_vocabulary() -> ChangeSummary:
    """Swap the current and previous versions, so a second rollback undoes the first."""
    with open_transaction() as txn:
        current, previous = txn.current, txn.previous
        if previous is None:
            raise UserError("there is no earlier vocabulary to go back to")
        txn.commit(previous, current)
    return compare_manifests(current.manifest, previous.manifest)


def delete_media(
    deletion: DeletionRequest, progress: Progress = ignore_progress, prune: Prune = prune_caches
) -> int:
    """Delete the files that match `deletion` from both versions, and return their count."""
    with open_transaction() as txn:
        versions = [version for version in (txn.previous, txn.current) if version]
        files = {file for version in versions for file in version.manifest.iter_files()}
        for single_deletion in deletion.split_by_name():
            if not any(map(single_deletion.matches_file, files)):
                clips = {file.stem for file in files if file.path.startswith("signs/")}
                names = clips if single_deletion.clips else {file.speaker or "" for file in files}
                hint = format_suggestion(
                    (single_deletion.speakers + single_deletion.clips)[0], names
                )
                raise UserError(
                    f"cannot forget {single_deletion}: the box has nothing by that name{hint}"
                )
        deleted_files = set(filter(deletion.matches_file, files))
        txn.collect_garbage(include_quarantined=True)
        current, cache_error = txn.current, None
        remaining = replace(current, manifest=current.manifest.drop_files(deleted_files))
        try:  # prune first, so that the deletion can be retried after a crash
            prune(store.build_vocabulary(remaining), progress)
        except OSError as error:
            cache_error = error
        txn.delete_files(deleted_files)
    if cache_error:
        raise UserError(
            f"the box no longer uses {deletion}, but its cache may still hold copies "
            f"({cache_error.strerror}); delete {paths.get_cache_directory()}"
        )
    return len(deleted_files)


def add_recordings(
    row: Row, speaker: str | None, recordings: Sequence[bytes], *, is_continuation: bool
) -> None:
    """Store `recordings`, as WAV bytes, for the word in `row`.

    With `is_continuation`, the previous version is unchanged, so a rollback undoes the session.
    """
    with open_transaction() as txn:
        txn.staging_directory.mkdir()
        files, staged_files = [], {}
        for data in recordings:
            sha256 = StoredFile.from_bytes("", data).sha256
            path = make_recording_path(row.word, speaker, f"{ENROLLED_PREFIX}{sha256[:12]}.wav")
            files.append(StoredFile(path, sha256, len(data)))
            staged_files[sha256] = txn.staging_directory / sha256
            durable_io.write_file(staged_files[sha256], data)
        merged = merge_changes(txn.current.manifest, ChangeSet([row], {row.word: files}))
        new_version = txn.stage(merged, staged_files)
        txn.commit(new_version, txn.previous if is_continuation else txn.current)


def repair_store() -> tuple[str, ...]:
    """Verify all checksums, repair what is recoverable, and return the remaining errors."""
    if not store.get_store_directory().exists():
        return ()
    with open_transaction() as txn:
        return txn.current.integrity_errors
