import io
import zipfile

import openpyxl
import pytest

from signbox.core.errors import UserError
from support.vocabulary_builders import read_installed, sync_unvalidated, write_directory
from vocabulary.test_table import make_workbook, read_entries

ROWS = [["word", "language"], ["water"], [911], ["पानी", "hi"]]
EXPECTED = [("water", "en", None), ("911", "en", None), ("पानी", "hi", None)]
STRICT_NAMESPACES = {
    "schemas.openxmlformats.org/spreadsheetml/2006": "purl.oclc.org/ooxml/spreadsheetml",
    "schemas.openxmlformats.org/officeDocument/2006": "purl.oclc.org/ooxml/officeDocument",
}
ODS_TYPE = "application/vnd.oasis.opendocument.spreadsheet"


def make_zip(members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return data.getvalue()


def replace_xml(data, replacements):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = {name: archive.read(name).decode() for name in archive.namelist()}
    for old, new in replacements.items():
        assert any(old in text for text in members.values())
        members = {name: text.replace(old, new) for name, text in members.items()}
    return make_zip(members)


def make_ods_cell(text, attributes='office:value-type="string"'):
    return f"<table:table-cell {attributes}><text:p>{text}</text:p></table:table-cell>"


def make_ods(*rows):
    """Return an .ods of `rows`, plus the empty rows LibreOffice writes for a formatted column."""
    namespaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    content = (
        f"<office:document-content {namespaces}><office:body><office:spreadsheet>"
        '<table:table table:name="Words">'
        + "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
        + '<table:table-row table:number-rows-repeated="1048000">'
        '<table:table-cell table:number-columns-repeated="1024"/></table:table-row>'
        "</table:table></office:spreadsheet></office:body></office:document-content>"
    )
    manifest = '<manifest:manifest xmlns:manifest="urn:manifest"/>'
    return make_zip(
        {"mimetype": ODS_TYPE, "META-INF/manifest.xml": manifest, "content.xml": content}
    )


def make_xlsx(values, number_format="General"):
    book = openpyxl.Workbook()
    for reference, value in values.items():
        book.active[reference] = value
        book.active[reference].number_format = number_format
    hidden = book.create_sheet()
    hidden.sheet_state, hidden["A2"], hidden["CZ9"] = "hidden", "=B1", "lookup"
    data = io.BytesIO()
    book.save(data)
    return data.getvalue()


@pytest.mark.parametrize(
    "replacements",
    [
        STRICT_NAMESPACES,
        {"<fill><patternFill /></fill>": "<fill />"},
        {'<family val="2" />': '<family val="34" />'},
        {'<dimension ref="A1:B4" />': '<dimension ref="A1" />'},
        {' r="A3"': "", '<row r="3">': "<row>"},
    ],
)
def test_strict_and_irregular_xlsx_is_read(tmp_path, replacements):
    assert (
        read_entries(tmp_path, replace_xml(make_workbook(ROWS), replacements), "vocabulary.xlsx")
        == EXPECTED
    )


@pytest.mark.parametrize("replacements", [{}, STRICT_NAMESPACES])
@pytest.mark.parametrize(
    ("value", "number_format"), [(5, '"$"#,##0'), (0.5, "0%"), (7, "000"), (10**16, "General")]
)
def test_formatted_number_is_rejected(tmp_path, replacements, value, number_format):
    data = replace_xml(make_xlsx({"AB1": "word", "AB3": value}, number_format), replacements)
    with pytest.raises(UserError, match="row 3: the spreadsheet made this a date or a number"):
        read_entries(tmp_path, data, "vocabulary.xlsx")


def test_user_columns_and_hidden_sheets_are_not_validated(tmp_path):
    values = {"A1": "word", "B1": "price", "A2": "water", "B2": 5, "B3": "=B2", "B4": "#REF!"}
    assert read_entries(tmp_path, make_xlsx(values, "0.00"), "vocabulary.xlsx") == [
        ("water", "en", None)
    ]


@pytest.mark.parametrize(
    ("reference", "value", "message"),
    [
        ("A5", "=B1", "row 5: the cell's formula has no saved value"),
        ("A2", "#N/A", "row 2: the cell shows the error #N/A"),
        ("AX1000000", "stray", "more than 20,000 rows"),
        ("AY1", "stray", "more than 50 columns"),
    ],
)
def test_unusable_cell_is_reported(tmp_path, reference, value, message):
    with pytest.raises(UserError, match=message):
        read_entries(tmp_path, make_xlsx({"A1": "word", reference: value}), "vocabulary.xlsx")


def test_ods_is_synced_with_numbers_as_displayed(tmp_path):
    gap = '<table:table-cell table:number-columns-repeated="2"/>'
    price = make_ods_cell("$5", 'office:value-type="currency" office:value="5"')
    data = make_ods(
        gap + make_ods_cell("word") + make_ods_cell("sign"),
        gap + make_ods_cell("fiver") + price,
        gap + make_ods_cell("007", 'office:value-type="float" office:value="7"'),
        gap + make_ods_cell("Dr <text:span>Wałęsa</text:span>"),
    )
    sync_unvalidated(write_directory(tmp_path / "site", files={"Vocabulary.ODS": data}))
    signs = {word: sign for word, (_, sign, _) in read_installed()[0].items()}
    assert signs == {"fiver": "$5", "007": None, "Dr Wałęsa": None}


def test_sheet_without_word_heading_is_skipped_with_warning(tmp_path):
    data = make_workbook([["Ask reception before editing"]], [["word"], ["water"]])
    report = sync_unvalidated(write_directory(tmp_path / "site", files={"vocabulary.xlsx": data}))
    assert report.changes.added == ("water",)
    assert report.warnings == (
        "vocabulary.xlsx: the sheet 'Sheet1' is not used; it has no heading 'word'",
    )


def test_ods_date_is_rejected(tmp_path):
    date = make_ods_cell("May 1", 'office:value-type="date" office:date-value="2026-05-01"')
    with pytest.raises(UserError, match="row 2: the spreadsheet made this a date"):
        read_entries(tmp_path, make_ods(make_ods_cell("word"), date), "vocabulary.ods")
