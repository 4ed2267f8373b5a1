"""Merges a change set into a manifest, and compares manifests. Performs no I/O."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from signbox.core.errors import UserError
from signbox.vocabulary import limits
from signbox.vocabulary.formats.row_parser import Row
from signbox.vocabulary.normalization import WordFinder, encode_directory_name, make_key
from signbox.vocabulary.storage.manifest import Manifest, StoredEntry, StoredFile

ENROLLED_PREFIX = "enrolled-"
"""The file name prefix of enrolled recordings, which are never replaced by name."""


@dataclass(frozen=True)
class ChangeSet:
    """The rows and files that a directory import or an enrollment supplies."""

    rows: Sequence[Row] = ()
    recordings: Mapping[str, Sequence[StoredFile]] = field(default_factory=dict)
    """Keyed by `Row.word`."""
    clips: Sequence[StoredFile] = ()
    settings: StoredFile | None = None


@dataclass(frozen=True)
class ChangeSummary:
    """Display names of the words, clips and settings that differ between two manifests."""

    added: tuple[str, ...] = ()
    changed: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()

    def format_lines(self, max_names: int | None = None) -> list[str]:
        return [
            format_name_list(k.title(), names, max_names)
            for k, names in vars(self).items()
            if names
        ]


def format_name_list(label: str, names: Sequence[str], max_names: int | None) -> str:
    displayed = names[:max_names]
    suffix = f" and {len(names) - len(displayed)} more" if len(displayed) < len(names) else ""
    return f"{label} ({len(names)}): {', '.join(displayed)}{suffix}"


def make_recording_path(word: str, speaker: str | None, name: str) -> str:
    return "/".join(filter(None, ("recordings", encode_directory_name(word), speaker, name)))


def merge_changes(old: Manifest, change_set: ChangeSet) -> Manifest:
    """Apply `change_set` to `old`. Only rows with `is_removal` delete words or clips."""
    words = old.index_words()
    # Speaker names are case-insensitive: an incoming "asha" maps to the stored "Asha".
    speakers = {make_key(speaker): speaker for speaker in old.list_speakers()}
    for row in change_set.rows:
        existing = words.pop(make_key(row.word), None) or StoredEntry(row.word)
        if not row.is_removal:
            incoming = change_set.recordings.get(row.word, ())
            words[make_key(row.word)] = StoredEntry(
                row.word,
                row.language or existing.language,
                existing.sign if row.sign is None else row.sign or None,
                _merge_recordings(row.word, existing.recordings, incoming, speakers),
            )
    clips = old.index_clips() | {make_key(clip.stem): clip for clip in change_set.clips}
    if removed := {row.word for row in change_set.rows if row.is_removal}:
        finder = WordFinder([*removed, *(word.word for word in words.values())])
        referenced_signs = {make_key(word.sign) for word in words.values() if word.sign}
        clips = {
            n: c for n, c in clips.items() if n in referenced_signs or finder.find(n) not in removed
        }
    merged = Manifest(
        tuple(words[name] for name in sorted(words)),
        tuple(clips[name] for name in sorted(clips)),
        change_set.settings or old.settings,
    )
    _check_limits(merged)
    return merged


def _merge_recordings(
    word: str, old: Sequence[StoredFile], incoming: Sequence[StoredFile], speakers: dict[str, str]
) -> tuple[StoredFile, ...]:
    """Merge `incoming` into `old`, replacing recordings with the same checksum or name."""
    checksums = {file.sha256 for file in incoming}
    incoming_keys = {_get_recording_key(file) for file in incoming}
    retained = [
        file
        for file in old
        if file.sha256 not in checksums
        and (file.name.startswith(ENROLLED_PREFIX) or _get_recording_key(file) not in incoming_keys)
    ]
    merged: dict[str, StoredFile] = {}
    for file in (*retained, *incoming):
        speaker = file.speaker and speakers.setdefault(make_key(file.speaker), file.speaker)
        path = make_recording_path(word, speaker, file.name)
        if make_key(path) in merged:  # USB file systems are case-insensitive
            name = f"{file.stem[:40]}-{file.sha256[:12]}{file.suffix}"
            path = make_recording_path(word, speaker, name)
        merged[make_key(path)] = StoredFile(path, file.sha256, file.size)
    return tuple(merged[name] for name in sorted(merged))


def _get_recording_key(recording: StoredFile) -> tuple[str, str]:
    return make_key(recording.speaker or ""), make_key(recording.name)


def _check_limits(manifest: Manifest) -> None:
    """Enforce the import limits on `manifest`, so that a backup can always be restored."""
    files = list(manifest.iter_files())
    for amount, limit, unit in (
        (len(manifest.words), limits.MAX_WORDS, "words"),
        (len(files), limits.MAX_FILES, "files"),
        (sum(file.size for file in files) / limits.MB, limits.MAX_TOTAL_BYTES // limits.MB, "MB"),
    ):
        if amount > limit:
            raise UserError(f"the box would hold more than {limit:,} {unit}; remove some first")


def compare_manifests(old: Manifest, new: Manifest) -> ChangeSummary:
    before, after = _index_items(old), _index_items(new)
    return ChangeSummary(
        tuple(label for name, (label, _) in after.items() if name not in before),
        tuple(item[0] for name, item in after.items() if before.get(name, item) != item),
        tuple(label for name, (label, _) in before.items() if name not in after),
    )


def _index_items(manifest: Manifest) -> dict[tuple[str, str], tuple[str, StoredEntry | StoredFile]]:
    items: dict[tuple[str, str], tuple[str, StoredEntry | StoredFile]] = {}
    items |= {("word", name): (word.word, word) for name, word in manifest.index_words().items()}
    items |= {("clip", name): (clip.path, clip) for name, clip in manifest.index_clips().items()}
    if manifest.settings:
        items["settings", ""] = manifest.settings.path, manifest.settings
    return items
