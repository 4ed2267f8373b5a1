"""Reads what python-calamine does not expose: number formats and formulas with no cached value.

Without it, "$5" would be read as "5", "50%" as "0.5", and an uncalculated word as an empty cell.
"""

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree import ElementTree
from zipfile import ZipFile

from signbox.vocabulary.formats.csv_table import UNREADABLE_PREFIX

FORMATTED_NUMBER = (
    f"{UNREADABLE_PREFIX}the spreadsheet made this a date or a number; format the cell as text"
)
_UNCACHED_FORMULA = f"{UNREADABLE_PREFIX}the cell's formula has no saved value; type it"
_PLAIN_FORMAT_CODES = ("general", "0", "@")
_PLAIN_FORMAT_IDS = ("0", "1", "49")  # the built-in IDs of those codes


class FilledRange(NamedTuple):
    """One non-empty cell, or a block of identical ones."""

    sheet_name: str
    row_indices: range
    column_indices: range
    override: str | None
    """The text to use in place of calamine's value."""


def scan_filled_ranges(archive: ZipFile) -> Iterator[FilledRange]:
    """Yield the non-empty cells of an .xlsx or .ods `archive`."""
    return _scan_ods(archive) if "content.xml" in archive.namelist() else _scan_xlsx(archive)


def _scan_xlsx(archive: ZipFile) -> Iterator[FilledRange]:
    (workbook_path,) = _get_targets(archive, "", "officeDocument").values()
    sheet_paths = _get_targets(archive, workbook_path, "worksheet")
    formatted_styles = {
        style_index
        for path in _get_targets(archive, workbook_path, "styles").values()
        for style_index in _find_formatted_styles(_parse_member(archive, path))
    }
    for sheet in _parse_member(archive, workbook_path).iterfind(".//{*}sheet"):
        path = sheet_paths.get(_get_attribute(sheet, "id"))
        if path is None or sheet.get("state", "visible") != "visible":
            continue
        row_number = 0
        for row in _iterate_elements(archive, path, "row"):
            row_number, column_number = int(row.get("r", row_number + 1)), 0
            for cell in row.iterfind("{*}c"):
                column_number = _parse_column_number(cell.get("r", "")) or column_number + 1
                value = cell.findtext("{*}v") or cell.findtext("{*}is//{*}t")
                override = None
                if cell.get("t", "n") == "n":
                    if value and int(cell.get("s", 0)) in formatted_styles:
                        override = FORMATTED_NUMBER
                    elif not value and cell.find("{*}f") is not None:
                        override = _UNCACHED_FORMULA
                if value or override:
                    rows = range(row_number - 1, row_number)
                    columns = range(column_number - 1, column_number)
                    yield FilledRange(sheet.get("name", ""), rows, columns, override)


def _get_targets(archive: ZipFile, source_path: str, relationship_type: str) -> dict[str, str]:
    """Return the paths, by ID, of the members that `source_path` refers to with that type."""
    directory, name = posixpath.split(source_path)
    return {
        item.get("Id", ""): posixpath.normpath(
            posixpath.join("/", directory, item.get("Target", "").replace("\\", "/"))
        ).lstrip("/")
        for item in _parse_member(archive, posixpath.join(directory, "_rels", f"{name}.rels"))
        if item.get("Type", "").endswith(f"/{relationship_type}")
    }


def _find_formatted_styles(styles: ElementTree.Element) -> Iterator[int]:
    """Yield the index of each cell style that displays a number other than as its digits."""
    codes = {
        item.get("numFmtId"): item.get("formatCode", "").lower()
        for item in styles.iterfind("{*}numFmts/{*}numFmt")
    }
    for index, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf")):
        format_id = style.get("numFmtId", "0")
        if format_id not in _PLAIN_FORMAT_IDS and codes.get(format_id) not in _PLAIN_FORMAT_CODES:
            yield index


def _parse_column_number(reference: str) -> int:
    """Return 1 for "A7" and 27 for "AA7", or 0 if `reference` is empty."""
    letters = re.sub(r"[^A-Z]", "", reference.upper())
    return sum((ord(letter) - 64) * 26**power for power, letter in enumerate(reversed(letters)))


def _scan_ods(archive: ZipFile) -> Iterator[FilledRange]:
    sheet_name, rows = "", range(0)
    with archive.open("content.xml") as file:
        for event, element in ElementTree.iterparse(file, ("start", "end")):
            if event == "start" and element.tag.endswith("}table"):
                sheet_name, rows = _get_attribute(element, "name"), range(0)
            elif event == "end" and element.tag.endswith("}table-row"):
                rows, columns = _advance_range(rows, element, "number-rows-repeated"), range(0)
                for cell in element:
                    columns = _advance_range(columns, cell, "number-columns-repeated")
                    value_type = _get_attribute(cell, "value-type")
                    text = "".join(part for p in cell.iterfind("{*}p") for part in p.itertext())
                    if value_type in ("float", "percentage", "currency"):
                        # The format stores a number's displayed text, as a CSV export would.
                        yield FilledRange(sheet_name, rows, columns, text or None)
                    elif value_type or text:
                        yield FilledRange(sheet_name, rows, columns, None)
                    elif _get_attribute(cell, "formula") and not len(cell):
                        yield FilledRange(sheet_name, rows, columns, _UNCACHED_FORMULA)
                element.clear()


def _advance_range(previous: range, element: ElementTree.Element, count_attribute: str) -> range:
    return range(previous.stop, previous.stop + int(_get_attribute(element, count_attribute) or 1))


def _get_attribute(element: ElementTree.Element, local_name: str) -> str:
    """Return attribute `local_name` in any namespace: Strict and Transitional workbooks differ."""
    return next((value for name, value in element.items() if name.endswith(f"}}{local_name}")), "")


def _parse_member(archive: ZipFile, path: str) -> ElementTree.Element:
    return ElementTree.fromstring(archive.read(path))


def _iterate_elements(archive: ZipFile, path: str, tag: str) -> Iterator[ElementTree.Element]:
    with archive.open(path) as file:
        for _, element in ElementTree.iterparse(file):
            if element.tag.rpartition("}")[2] == tag:
                yield element
                element.clear()
