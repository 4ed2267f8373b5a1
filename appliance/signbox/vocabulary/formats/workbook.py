"""The cells of an .xlsx or .ods workbook, as text."""

import datetime
import itertools
import zipfile
from collections import defaultdict
from pathlib import Path

from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from signbox.core.errors import UserError
from signbox.vocabulary import limits
from signbox.vocabulary.formats.csv_table import (
    UNREADABLE_PREFIX,
    Cells,
    Sheets,
    describe_cell_error,
)
from signbox.vocabulary.formats.sheet_xml import FORMATTED_NUMBER, scan_filled_ranges

_MAX_EXACT_NUMBER = 1e15  # a spreadsheet keeps 15 digits
_Overrides = dict[tuple[int, int], str]
"""Text to use in place of calamine's value, by row and column index."""


def read_sheets(path: Path) -> Sheets:
    """Return the visible sheets that are not empty."""
    if not path.stat().st_size:
        return {}
    try:
        sheets = _read_visible_sheets(path)
    except (UserError, MemoryError, KeyboardInterrupt):
        raise
    except BaseException:  # zip and XML errors vary, and a Rust panic is not an Exception
        raise UserError(
            "not an .xlsx or .ods workbook, or damaged, or locked with a password"
        ) from None
    return {name: cells for name, cells in sheets.items() if cells}


def _read_visible_sheets(path: Path) -> Sheets:
    with zipfile.ZipFile(path) as archive:
        if sum(item.file_size for item in archive.infolist()) > limits.MAX_UNPACKED_SHEET_BYTES:
            raise UserError(f"unpacks to over {limits.MAX_UNPACKED_SHEET_BYTES // limits.MB} MB")
        overrides = _collect_overrides(archive)
    # Given a file object, calamine finds the format from the content and not from the extension.
    with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
        return {
            sheet.name: _read_sheet(workbook, sheet.name, overrides[sheet.name])
            for sheet in workbook.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
        }


def _collect_overrides(archive: zipfile.ZipFile) -> dict[str, _Overrides]:
    """Collect overrides by sheet, and enforce size limits before calamine allocates the cells."""
    overrides: dict[str, _Overrides] = defaultdict(dict)
    for sheet_name, rows, columns, override in scan_filled_ranges(archive):
        if rows.stop > limits.MAX_TABLE_ROWS:
            raise UserError(f"more than {limits.MAX_TABLE_ROWS:,} rows")
        if columns.stop > limits.MAX_TABLE_COLUMNS:
            raise UserError(f"more than {limits.MAX_TABLE_COLUMNS} columns")
        if override:
            overrides[sheet_name] |= dict.fromkeys(itertools.product(rows, columns), override)
    return overrides


def _read_sheet(workbook: CalamineWorkbook, name: str, overrides: _Overrides) -> Cells:
    sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
    values = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    cells = [list(map(_format_value, row)) for row in values]
    for (row_index, column_index), text in overrides.items():
        # An uncached formula may lie outside the rectangle of values.
        cells += [[] for _ in range(row_index + 1 - len(cells))]
        cells[row_index] += [""] * (column_index + 1 - len(cells[row_index]))
        cells[row_index][column_index] = text
    for row in cells:
        while row and not row[-1]:
            row.pop()
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _format_value(
    value: str | float | CellError | datetime.date | datetime.time | datetime.timedelta,
) -> str:
    match value:
        case str():
            return value
        case CellError():
            return UNREADABLE_PREFIX + describe_cell_error(value.value)
        case bool():
            return str(value).lower()
        case int() | float() if abs(value) < _MAX_EXACT_NUMBER:
            return f"{value:.15g}"
    return FORMATTED_NUMBER
