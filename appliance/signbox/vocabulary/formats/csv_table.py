"""Conversion between CSV text and table cells."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from signbox.core.errors import UserError
from signbox.vocabulary import limits
from signbox.vocabulary.normalization import make_key

Cells = list[list[str]]
"""All rows, including blank ones, so that messages can cite row numbers."""

Sheets = dict[str, Cells]
"""A workbook's cells, by sheet name."""

WORD_HEADINGS = ("word", "words", "word or phrase", "word/phrase", "phrase", "phrases")
UNREADABLE_PREFIX = "\x00"
"""The prefix of a workbook cell that has no usable text. The error message follows it."""

_DELIMITERS = ",;\t"
_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_AUTOCONVERTED_PATTERN = re.compile(
    rf"'*([-=+@#$€£₹¥(.,\d＝＋－＠]|(true|false)$|({_MONTHS})[a-z]*\W*\d)", re.IGNORECASE
)


def parse_cells(text: str) -> Cells:
    """Split `text` at the delimiter that isolates the 'word' heading, or else one cell per line."""
    lines = list(io.StringIO(text, newline=None))
    if len(lines) > limits.MAX_TABLE_ROWS:
        lines = _strip_trailing_blank_lines(lines)
    if lines and re.fullmatch(r"sep=.\s*", lines[0], re.IGNORECASE):
        lines[0] = "\n"
    try:
        for line in lines[:50]:
            for delimiter in _DELIMITERS:
                (row,) = _split_lines([line], delimiter)
                if len(row) > 1 and any(make_key(cell) in WORD_HEADINGS for cell in row):
                    return _split_lines(lines, delimiter)
        return [_parse_headerless_line(line) for line in lines]
    except csv.Error:
        raise UserError("a quotation mark is never closed, or this is not a table") from None


def _strip_trailing_blank_lines(lines: list[str]) -> list[str]:
    """Drop trailing blank `lines`: a spreadsheet saves every row that was ever formatted."""
    while lines and not lines[-1].strip(_DELIMITERS + " \n"):
        lines.pop()
    if len(lines) > limits.MAX_TABLE_ROWS:
        raise UserError(f"more than {limits.MAX_TABLE_ROWS:,} rows")
    return lines


def _split_lines(lines: Iterable[str], delimiter: str) -> Cells:
    return list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))


def _parse_headerless_line(line: str) -> list[str]:
    """Return `line` as one cell unless it is clearly delimited; `read_rows` rejects that case."""
    line = line.strip().rstrip(_DELIMITERS + " ")
    if quoted := re.fullmatch(r'"((?:[^"]|"")*)"', line):
        return [quoted[1].replace('""', '"')]
    # A comma belongs to the text in "Yes, please" and "1,000", but not in "water,en" or "eau, fr".
    return re.split(r"[;\t]|,(?![ \d])|(?<!\d),(?=\d)|, (?=(?:en|hi|fr|de|es|ar)(?:,|$))", line)


def describe_cell_error(error_code: str) -> str:
    """Return the message for a cell that shows an error such as #NAME?."""
    return f"the cell shows the error {error_code}; type its text after an apostrophe"


def encode_csv(rows: Iterable[Sequence[str]]) -> bytes:
    """Encode `rows` as UTF-8 CSV with a BOM, escaped so that spreadsheets read cells as text."""
    text = io.StringIO()
    escaped_rows = (
        [f"'{c}" if _AUTOCONVERTED_PATTERN.match(c) else c for c in row] for row in rows
    )
    # Quote every cell, since spreadsheets in some locales also split at semicolons.
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(escaped_rows)
    return text.getvalue().encode("utf-8-sig")


def strip_apostrophe(cell: str) -> str:
    """Remove the apostrophe that escapes `cell` from conversion to a formula, number or date."""
    return cell.removeprefix("'") if _AUTOCONVERTED_PATTERN.match(cell) else cell
