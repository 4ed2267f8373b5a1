"""Reads a test set's manifest: a CSV file with the columns `path` and `text`."""

import csv
import io
from dataclasses import dataclass
from pathlib import Path

from signbox.core.code_page import TextField, check_code_page
from signbox.core.errors import UserError
from signbox.core.text_file import decode_file

_MAX_BYTES = 50_000_000


@dataclass(frozen=True)
class ManifestRow:
    """An audio file and its reference transcript, which is empty for noise."""

    path: Path
    text: str


def read_manifest(path: Path) -> list[ManifestRow]:
    """Return the rows of `path`, with paths relative to its directory. Skip title and blanks."""
    decoded = decode_file(path, _MAX_BYTES)
    rows = _parse_manifest(path, decoded.text)
    if not decoded.is_unicode:
        check_code_page(TextField(row.text, str(path)) for row in rows)
    return rows


def _parse_manifest(path: Path, text: str) -> list[ManifestRow]:
    lines = io.StringIO(text).readlines()
    try:
        for index, line in enumerate(lines[:50]):
            for delimiter in ",;\t":
                (header,) = csv.reader([line], delimiter=delimiter, skipinitialspace=True)
                header = [name.strip().lower() for name in header]
                if header.count("path") == header.count("text") == 1:
                    return _parse_rows(path, lines, index + 1, header, delimiter)
    except csv.Error as error:
        raise UserError(f"{path}: not a CSV file ({error})") from None
    raise UserError(f"{path}: no header row with one column 'path' and one column 'text'")


def _parse_rows(
    path: Path, lines: list[str], start_index: int, header: list[str], delimiter: str
) -> list[ManifestRow]:
    manifest_rows = []
    reader = csv.reader(lines[start_index:], delimiter=delimiter, skipinitialspace=True)
    for row in reader:
        cells = [cell.strip() for cell in row]
        record = dict(zip(header, cells, strict=False))
        location = f"{path} line {start_index + reader.line_num}"
        if any(cells[len(header) :]):
            raise UserError(
                f"{location}: more cells than columns; quote any text with '{delimiter}'"
            )
        if record.get("path"):
            manifest_rows.append(
                ManifestRow(path.parent / record["path"].replace("\\", "/"), record.get("text", ""))
            )
        elif any(cells):
            raise UserError(f"{location}: there is no path")
    if not manifest_rows:
        raise UserError(f"{path}: there are no clips in it")
    return manifest_rows
