"""Reads a vocabulary directory: the word table, and the paths of recordings and clips."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from signbox.core.code_page import TextField, check_code_page
from signbox.core.errors import UserError
from signbox.core.suggestions import format_suggestion
from signbox.core.text_file import decode_file
from signbox.vocabulary import limits
from signbox.vocabulary.formats.csv_table import Sheets, parse_cells
from signbox.vocabulary.formats.request_file import Request, read_request
from signbox.vocabulary.formats.row_parser import Row, read_rows, select_sheet
from signbox.vocabulary.model import Entry, Recording, Vocabulary
from signbox.vocabulary.normalization import (
    CLIP_SUFFIXES,
    WordFinder,
    check_locale,
    encode_directory_name,
    is_metadata_file,
    make_key,
    sanitize_name,
)
from signbox.vocabulary.validation_report import ValidationError, ValidationReport

RECORDING_SUFFIXES = (".wav", ".flac", ".ogg", ".mp3", ".m4a")
# Further formats that phone recorders and messaging apps produce.
_EXTRA_RECORDING_SUFFIXES = (
    ".aac",
    ".opus",
    ".oga",
    ".amr",
    ".3gp",
    ".caf",
    ".aiff",
    ".mp4",
    ".mov",
    ".wma",
)
# Windows hides file extensions, so users often add a second one.
_TABLE_PATTERN = re.compile(r"vocabulary(\.(csv|tsv|txt|xlsx|ods)){1,2}")
_MISNAMED_TABLE_PATTERN = re.compile(r"vocabulary.*|.*\.(csv|tsv|txt|xls[xmb]?|ods|numbers)")
_CONFIG_FILE_PATTERN = re.compile(r"(settings\.toml|request\.toml|signbox\.key)(\.txt)?")


@dataclass
class DirectoryListing:
    """The result of a directory scan. No recording or clip has been opened."""

    directory: Path
    rows: list[Row] = field(default_factory=list)
    recordings: dict[str, list[Recording]] = field(default_factory=dict)
    """Keyed by `Row.word`."""
    clips: dict[str, Path] = field(default_factory=dict)
    """Keyed by `make_key` of the file stem."""
    config_files: dict[str, Path] = field(default_factory=dict)
    """settings.toml, request.toml and signbox.key, matched case-insensitively."""
    request: Request = field(default_factory=Request)


def read_vocabulary(directory: Path, *, factory: bool = False) -> Vocabulary:
    """Read a trusted `directory` without importing it. Symlinks are followed."""
    report = ValidationReport()
    listing = DirectoryScanner(report, _read_workbook, trusted=True).scan(directory)
    if report.errors:
        raise ValidationError(f"{directory}{os.sep}{line}" for line in report.errors)
    entries = tuple(
        Entry(
            row.word,
            row.language or "en",
            row.sign or None,
            tuple(Recording(r.path, r.speaker, factory) for r in listing.recordings[row.word]),
            factory,
        )
        for row in listing.rows
        if not row.is_removal
    )
    clips = index_clips_by_name(listing.clips, entries)
    return Vocabulary(entries, clips, listing.config_files.get("settings.toml"))


def index_clips_by_name(clips: Mapping[str, Path], entries: Iterable[Entry]) -> dict[str, Path]:
    """Return `clips`, with aliases for the words in `entries` that differ from the file name."""
    if not clips:
        return {}
    words = {word.casefold() for entry in entries for word in (entry.word, entry.sign) if word}
    finder = WordFinder(
        word for word in words if encode_directory_name(word) != word or make_key(word) != word
    )
    aliases = {word: path for name, path in clips.items() if (word := finder.find(name))}
    return aliases | dict(clips)


def _read_workbook(path: Path) -> Sheets:
    from signbox.vocabulary.formats.workbook import read_sheets  # slow to import

    return read_sheets(path)


def find_vocabulary_directory(directory: Path) -> Path:
    """Return `directory` or, if it is a volume's root, its signbox subdirectory."""
    if not directory.is_dir():
        raise UserError(
            f"{directory}: {'not a folder' if directory.exists() else 'no such folder'}"
        )
    with os.scandir(directory) as iterator:
        items = {make_key(item.name): item for item in iterator}
    subdirectory = items.get("signbox")
    if (
        subdirectory
        and subdirectory.is_dir(follow_symlinks=False)
        and not any(map(_TABLE_PATTERN.fullmatch, items))
    ):
        return Path(subdirectory.path)
    return directory


def _has_content_besides_words(listing: DirectoryListing) -> bool:
    has_settings = "settings.toml" in listing.config_files
    return bool(listing.clips) or has_settings or listing.request != Request()


def _describe_misnamed_table(file_name: str) -> str:
    expected_name = f"vocabulary{Path(file_name).suffix.lower()}"
    if _TABLE_PATTERN.fullmatch(expected_name):
        return f"not read; if it is the word list, name it {expected_name}"
    return "not read; if it is the word list, save it as vocabulary.xlsx or vocabulary.csv"


class DirectoryScanner:
    """A single-use scanner. Unless `trusted`, symlinks are rejected and size limits apply."""

    def __init__(
        self,
        report: ValidationReport,
        read_workbook: Callable[[Path], Sheets],
        *,
        trusted: bool = False,
    ) -> None:
        self._report = report
        self._read_workbook = read_workbook
        self._is_trusted = trusted
        self._root = ""
        self._entry_count = 0
        self._total_bytes = 0

    def scan(self, directory: Path) -> DirectoryListing:
        listing = DirectoryListing(find_vocabulary_directory(directory).absolute())
        self._root = str(listing.directory)
        tables, directories, misnamed_tables = [], {}, []
        for item in self._iter_entries(self._root):
            name = make_key(item.name)
            if item.is_dir() and name in ("recordings", "signs") and name not in directories:
                directories[name] = item.path
            elif item.is_file() and _TABLE_PATTERN.fullmatch(name):
                tables.append(item)
            elif item.is_file() and (config_match := _CONFIG_FILE_PATTERN.fullmatch(name)):
                if config_match[1] in listing.config_files:
                    self._add_error(item, f"there is another {config_match[1]}; keep one")
                elif self._check_size(item, limits.MAX_TEXT_BYTES):
                    listing.config_files[config_match[1]] = Path(item.path)
            elif name in ("readme.txt", "report.txt", "contents.json"):
                continue
            elif _MISNAMED_TABLE_PATTERN.fullmatch(name):
                misnamed_tables.append(item)
            else:
                self._report.add_warning(f"{self._get_relative_path(item)}: not used")
        listing.rows = self._read_tables(tables)
        # After a row fails to parse, its recordings would also be reported as unlisted.
        has_every_row = not self._report.errors
        if "signs" in directories:
            self._scan_clips(directories["signs"], listing)
        if (path := listing.config_files.get("request.toml")) and not self._is_trusted:
            with self._report.collect_errors():
                listing.request = read_request(path)
        recordings = (
            list(self._iter_entries(directories["recordings"]))
            if "recordings" in directories
            else []
        )
        needs_table = bool(recordings) or not _has_content_besides_words(listing)
        lacks_table = needs_table and has_every_row and not listing.rows
        for item in misnamed_tables:
            is_only_table = not (tables or self._is_trusted) and make_key(item.name).startswith(
                "vocabulary"
            )
            if lacks_table or is_only_table:
                self._add_error(item, _describe_misnamed_table(item.name))
                has_every_row = False
            else:
                self._report.add_warning(
                    f"{self._get_relative_path(item)}: {_describe_misnamed_table(item.name)}"
                )
        if not (tables or listing.config_files or "signs" in directories or self._report.errors):
            raise UserError(f"{directory}: there is no vocabulary.csv here")
        listing.recordings = {row.word: [] for row in listing.rows}
        self._scan_recordings(recordings, listing, report_unlisted=has_every_row)
        return listing

    def _read_tables(self, tables: list[os.DirEntry[str]]) -> list[Row]:
        rows: list[Row] = []
        for item in tables:
            if not self._check_size(item, limits.MAX_TABLE_BYTES):
                continue
            with self._report.collect_errors():
                table_rows = self._read_table(Path(item.path))
                if rows and table_rows and table_rows != rows:
                    other_name = rows[0].location.split(",")[0]
                    raise UserError(
                        f"{item.name}: {other_name} lists other words; keep one of them"
                    )
                rows = rows or table_rows
        return rows

    def _read_table(self, path: Path) -> list[Row]:
        is_workbook = path.suffix.lower() in (".xlsx", ".ods")
        decoded = None if is_workbook else decode_file(path, limits.MAX_TABLE_BYTES)
        try:
            if decoded:
                cells = parse_cells(decoded.text)
            else:
                cells = select_sheet(self._read_workbook(path), path.name, self._report)
        except UserError as error:
            raise UserError(f"{path.name}: {error}") from None
        rows = read_rows(cells, path.name, self._report)
        if decoded and not decoded.is_unicode:
            words = [TextField(row.word, row.location, row.language or "en") for row in rows]
            check_code_page(words + [TextField(row.sign, row.location) for row in rows if row.sign])
        return rows

    def _scan_recordings(
        self, items: list[os.DirEntry[str]], listing: DirectoryListing, *, report_unlisted: bool
    ) -> None:
        finder = WordFinder(listing.recordings)
        for item in items:
            name = item.name if item.is_dir() else Path(item.name).stem
            recordings = list(
                self._scan_recording_file(item, None)
                if item.is_file()
                else self._scan_word_directory(item)
            )
            if word := finder.find(name):
                listing.recordings[word] += recordings
            elif recordings and report_unlisted:
                hint = format_suggestion(make_key(name), listing.recordings)
                self._add_error(item, f"no row of the word list has this word{hint}")

    def _scan_word_directory(self, directory: os.DirEntry[str]) -> Iterator[Recording]:
        for item in self._iter_entries(directory.path):
            if item.is_dir():
                speaker = sanitize_name(item.name)
                for child in self._iter_entries(item.path):
                    yield from self._scan_recording_file(child, speaker)
            else:
                yield from self._scan_recording_file(item, None)

    def _scan_recording_file(
        self, item: os.DirEntry[str], speaker: str | None
    ) -> Iterator[Recording]:
        if item.is_dir():
            self._add_error(item, "too deep; recordings go in recordings/WORD/SPEAKER")
        elif not item.name.lower().endswith(RECORDING_SUFFIXES + _EXTRA_RECORDING_SUFFIXES):
            self._warn_unsupported_suffix(item, RECORDING_SUFFIXES)
        elif self._check_size(item, limits.MAX_RECORDING_BYTES):
            yield Recording(Path(item.path), speaker)

    def _scan_clips(self, directory: str, listing: DirectoryListing) -> None:
        for item in self._iter_entries(directory):
            path = Path(item.path)
            name = make_key(path.stem)
            if item.is_dir():
                self._add_error(item, "a clip goes straight into signs, as signs/WORD.mp4")
            elif path.suffix.lower() not in CLIP_SUFFIXES:
                self._warn_unsupported_suffix(item, CLIP_SUFFIXES)
            elif name in listing.clips:
                self._add_error(item, f"{listing.clips[name].name} is for the same word; keep one")
            elif self._check_size(item, limits.MAX_CLIP_BYTES):
                listing.clips[name] = path

    def _iter_entries(self, directory: str) -> Iterator[os.DirEntry[str]]:
        """Yield the regular files and subdirectories of `directory`, sorted by name."""
        items = []
        with os.scandir(directory) as iterator:
            for item in iterator:
                self._entry_count += 1
                # The factor allows for directories and metadata files, which are also counted.
                if self._entry_count > 3 * limits.MAX_FILES and not self._is_trusted:
                    raise UserError(f"the folder holds more than {limits.MAX_FILES:,} files")
                if not is_metadata_file(item.name):
                    check_locale(item.name)
                    items.append(item)
        for item in sorted(items, key=lambda item: item.name):
            if item.is_symlink() and not self._is_trusted:
                self._add_error(item, "links are not followed; put the file itself here")
            elif item.is_file() or item.is_dir():
                yield item
            else:
                self._add_error(item, "not a plain file or folder")

    def _check_size(self, item: os.DirEntry[str], max_bytes: int) -> bool:
        if self._is_trusted:
            return True
        size = item.stat().st_size
        if size > max_bytes:
            self._add_error(item, f"larger than the limit of {max_bytes / limits.MB:g} MB")
            return False
        self._total_bytes += size
        if self._total_bytes > limits.MAX_TOTAL_BYTES:
            raise UserError(
                f"the folder holds more than {limits.MAX_TOTAL_BYTES // limits.MB:,} MB"
            )
        return True

    def _warn_unsupported_suffix(self, item: os.DirEntry[str], suffixes: tuple[str, ...]) -> None:
        self._report.add_warning(
            f"{self._get_relative_path(item)}: not used; save it as {', '.join(suffixes)}"
        )

    def _add_error(self, item: os.DirEntry[str], cause: str) -> None:
        self._report.add_error(f"{self._get_relative_path(item)}: {cause}")

    def _get_relative_path(self, item: os.DirEntry[str]) -> str:
        return item.path.removeprefix(self._root + os.sep)
