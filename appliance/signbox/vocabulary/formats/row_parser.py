"""Parses table cells into rows: finds the heading row and validates each data row."""

import difflib
import re
from dataclasses import dataclass, field

from signbox.core.errors import UserError
from signbox.vocabulary.formats.csv_table import (
    UNREADABLE_PREFIX,
    WORD_HEADINGS,
    Cells,
    Sheets,
    describe_cell_error,
    strip_apostrophe,
)
from signbox.vocabulary.formats.language_codes import parse_language_code
from signbox.vocabulary.limits import MAX_WORDS
from signbox.vocabulary.normalization import CLIP_SUFFIXES, make_key, normalize_text, validate_word
from signbox.vocabulary.validation_report import ValidationReport

_COLUMNS_BY_HEADING = dict.fromkeys(WORD_HEADINGS, "word") | {
    "language": "language",
    "languages": "language",
    "language code": "language",
    "lang": "language",
    "sign": "sign",
    "signs": "sign",
    "gloss": "sign",
    "remove": "remove",
    "delete": "remove",
}
_TRUE_VALUES = {
    "remove",
    "delete",
    "yes",
    "y",
    "x",
    "true",
    "1",
    "✓",
    "✔",
    "oui",
    "ja",
    "vrai",
    "wahr",
}
_FALSE_VALUES = {"", "no", "n", "false", "0", "-", "keep", "non", "nein", "faux", "falsch"}
_MAX_TITLE_ROWS = 5


@dataclass(frozen=True)
class Row:
    """One table row. A field whose column is absent is None, and a sync keeps its stored value."""

    word: str
    language: str | None = None
    sign: str | None = None
    """Empty for a blank cell."""
    is_removal: bool = False
    location: str = field(default="", compare=False)


def select_sheet(sheets: Sheets, file_name: str, report: ValidationReport) -> Cells:
    """Return the only sheet or, among several, the only one with a word heading."""
    if len(sheets) <= 1:
        return next(iter(sheets.values()), [])
    headed_names = [
        name
        for name, cells in sheets.items()
        if any(make_key(cell) in WORD_HEADINGS for row in cells[:50] for cell in row)
    ]
    if len(headed_names) != 1:
        names = ", ".join(headed_names or sheets)
        raise UserError(f"several sheets hold text ({names}); hide all but one")
    for name in sheets:
        if name not in headed_names:
            report.add_warning(
                f"{file_name}: the sheet '{name}' is not used; it has no heading 'word'"
            )
    return sheets[headed_names[0]]


def read_rows(cells: Cells, name: str, report: ValidationReport) -> list[Row]:
    """Parse `cells` into deduplicated rows. `name` is the file name used in messages."""
    nonempty_rows = [
        (row_number, row)
        for row_number, row in enumerate(cells, 1)
        if any(map(normalize_text, row))
    ]
    if not nonempty_rows:
        raise UserError(f"{name}: the file is empty")
    heading_index = _find_heading(nonempty_rows, name)
    if heading_index is None:
        columns, body = _find_only_column(nonempty_rows, name), nonempty_rows
    else:
        columns = _read_heading(*nonempty_rows[heading_index], name, report)
        body = nonempty_rows[heading_index + 1 :]
    if len(body) > MAX_WORDS:
        raise UserError(f"{name}: more than {MAX_WORDS:,} words")
    if heading_index and len(columns) == 1:
        report.add_warning(
            f"{name}: what stands above row {nonempty_rows[heading_index][0]} is taken as a title"
        )
    rows: dict[str, Row] = {}
    for row_number, values in body:
        if (
            heading_index is not None
            and len(columns) > 1
            and values == nonempty_rows[heading_index][1]
        ):
            continue  # a repeated heading row, from concatenated tables
        location = f"{name}, row {row_number}"
        with report.collect_errors(location):
            if row := _read_row(values, columns, location):
                first = rows.setdefault(make_key(row.word), row)
                if _get_comparison_key(first) != _get_comparison_key(row):
                    raise UserError(f"'{row.word}' is also in {first.location}, set differently")
    return list(rows.values())


def _get_comparison_key(row: Row) -> tuple[str | None, str, bool]:
    return row.language, make_key(row.sign or ""), row.is_removal


def _find_heading(nonempty_rows: list[tuple[int, list[str]]], name: str) -> int | None:
    """Return the heading's index in `nonempty_rows`, or None if the table has no heading."""
    candidates = [
        (index, sum(make_key(cell) in _COLUMNS_BY_HEADING for cell in row))
        for index, (_, row) in enumerate(nonempty_rows[:50])
        if any(make_key(cell) in WORD_HEADINGS for cell in row)
    ]
    if not candidates:
        return None
    index = max(candidates, key=lambda candidate: candidate[1])[0]
    if index == 0 or any(sum(map(bool, row)) > 1 for _, row in nonempty_rows[index:]):
        return index
    # In a single column, "word" may be a heading below a title, or an entry.
    if index > _MAX_TITLE_ROWS:
        return None
    row_number = nonempty_rows[index][0]
    if nonempty_rows[index - 1][0] < row_number - 1 or all(
        " " in normalize_text("".join(r)) for _, r in nonempty_rows[:index]
    ):
        return index
    raise UserError(
        f"{name}, row {row_number}: is this the heading, or a word to learn? Put 'word' in row 1"
    )


def _find_only_column(nonempty_rows: list[tuple[int, list[str]]], name: str) -> dict[int, str]:
    for row_number, row in nonempty_rows:
        if sum(map(bool, row)) > 1:
            raise UserError(
                f"{name}, row {row_number}: several columns, but none is headed 'word'; "
                "add the headings word, language, sign, remove"
            )
    first_column = min(
        (i for _, row in nonempty_rows for i, cell in enumerate(row) if cell), default=0
    )
    return {first_column: "word"}


def _read_heading(
    row_number: int, row: list[str], name: str, report: ValidationReport
) -> dict[int, str]:
    """Map each headed column's index to its field name, or to "" for a user-defined column."""
    columns: dict[int, str] = {}
    for index, cell in enumerate(row):
        if not (heading := make_key(cell)):
            continue
        column = _COLUMNS_BY_HEADING.get(re.sub(r"\s*\(.*\)$|[?:*]$", "", heading), "")
        if column and column in columns.values():
            raise UserError(f"{name}, row {row_number}: two columns are headed '{column}'")
        if not column:
            report.add_warning(f"{name}: the column '{normalize_text(cell)}' is not used")
        columns[index] = column
    for index, column in columns.items():
        intended = None if column else _find_misspelled_column(make_key(row[index]))
        if intended and intended not in columns.values():
            raise UserError(
                f"{name}, row {row_number}: unknown heading '{normalize_text(row[index])}' "
                f"(did you mean '{intended}'?)"
            )
    return columns


def _find_misspelled_column(heading: str) -> str | None:
    """Return the column that `heading` is a typo of.

    Edit distance cannot decide for short names: Signer and Remote are users' own headings.
    """
    if difflib.get_close_matches(heading, ["language"], cutoff=0.8):
        return "language"
    if sorted(heading) == sorted("sign"):
        return "sign"
    omissions = {"remove"[:index] + "remove"[index + 1 :] for index in range(len("remove"))}
    return "remove" if sorted(heading) == sorted("remove") or heading in omissions else None


def _read_row(values: list[str], columns: dict[int, str], location: str) -> Row | None:
    for index, value in enumerate(values):
        if index not in columns and normalize_text(value):
            raise UserError(
                f"'{normalize_text(value)}' is in a column with no heading; "
                "give it one, or put quotation marks around a phrase with a comma"
            )
    cells = {
        column: values[index].strip() if index < len(values) else ""
        for index, column in columns.items()
        if column
    }
    for cell in cells.values():
        if cell.startswith(UNREADABLE_PREFIX):
            raise UserError(cell.removeprefix(UNREADABLE_PREFIX) or "this is not text")
        if re.fullmatch(r"#(NAME\?|N/A|(REF|VALUE|NUM|NULL|DIV/0)!)", cell):
            raise UserError(describe_cell_error(cell))
        if "\n" in cell:
            raise UserError("a cell holds several lines, or a quotation mark is never closed")
    cells = {column: normalize_text(cell) for column, cell in cells.items()}
    if not cells["word"]:
        if any(cells.values()):
            raise UserError("the word is missing")
        return None
    remove_value = make_key(cells.get("remove", ""))
    if remove_value not in _TRUE_VALUES | _FALSE_VALUES:
        raise UserError(f"'{cells['remove']}' under remove: write yes, or leave it blank")
    sign = cells.get("sign")
    if sign:
        if sign.lower().endswith(CLIP_SUFFIXES):
            sign = sign.rpartition(".")[0]
        sign = "spell" if make_key(sign) == "spell" else validate_word(strip_apostrophe(sign))
    language = parse_language_code(cells["language"]) if "language" in cells else None
    word = validate_word(strip_apostrophe(cells["word"]), is_removal=remove_value in _TRUE_VALUES)
    return Row(word, language, sign, remove_value in _TRUE_VALUES, location)
