import csv
import datetime
import io
import unicodedata

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from signbox.core.errors import UserError
from signbox.vocabulary.formats.csv_table import encode_csv, parse_cells
from signbox.vocabulary.formats.directory_reader import read_vocabulary
from signbox.vocabulary.formats.row_parser import read_rows
from signbox.vocabulary.normalization import (
    WordFinder,
    encode_directory_name,
    make_key,
    sanitize_name,
    validate_word,
)
from signbox.vocabulary.validation_report import ValidationReport
from support.vocabulary_builders import write_directory

CANONICAL_CSV = 'word,language,sign\ncafé,fr,COFFEE\n"Yes, please",,\nJosé’s form,en,spell\n'
EXPECTED_ENTRIES = [
    ("café", "fr", "COFFEE"),
    ("Yes, please", "en", None),
    ("José’s form", "en", "spell"),
]
deterministic = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=150,
    suppress_health_check=list(HealthCheck),
)


def read_entries(tmp_path, data, name="vocabulary.csv"):
    entries = read_vocabulary(write_directory(tmp_path / "site", files={name: data})).entries
    return [(entry.word, entry.language, entry.sign) for entry in entries]


def make_workbook(*sheets):
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    data = io.BytesIO()
    book.save(data)
    return data.getvalue()


@pytest.mark.parametrize(
    "data",
    [
        CANONICAL_CSV,
        CANONICAL_CSV.encode("utf-8-sig"),
        CANONICAL_CSV.encode("utf-16"),
        b"\xfe\xff" + CANONICAL_CSV.encode("utf-16-be"),
        CANONICAL_CSV.encode("cp1252"),
        CANONICAL_CSV.replace("\n", "\r\n"),
        CANONICAL_CSV.replace("\n", "\r"),
        CANONICAL_CSV.rstrip(),
        unicodedata.normalize("NFD", CANONICAL_CSV),
        "word;language;sign\ncafé;fr;COFFEE\nYes, please;;\nJosé’s form;en;spell\n",
        "sep=;\nword;language;sign\ncafé;fr;COFFEE\nYes, please\nJosé’s form;en;spell\n",
        "word\tlanguage\tsign\ncafé\tfr\tCOFFEE\nYes, please\t\t\nJosé’s form\ten\tspell\n",
        " WORD , Language,SIGN \n café\xa0, FR ,COFFEE\n\n,,\n"
        ' "Yes,  please",,\nJosé’s form,,Spell',
        "Clinic words, 2026,\nMade by reception\n\n" + CANONICAL_CSV + ",,\n" * 30_000,
        "Word,,\n" + CANONICAL_CSV,
        ",sign,notes,word,lang\n,COFFEE,new,café,French\n"
        ',,,"Yes, please"\n,spell,,José’s form,en-GB',
        CANONICAL_CSV + CANONICAL_CSV,
        CANONICAL_CSV.replace(",fr,", ",ｆｒ,").replace(",en,", ",Eng.,"),
        CANONICAL_CSV.replace("COFFEE", "COFFEE.MP4").replace("café", "caf\u200bé"),
    ],
    ids=lambda _: "",
)
def test_csv_variants_parse_to_same_entries(tmp_path, data):
    assert read_entries(tmp_path, data) == EXPECTED_ENTRIES


@pytest.mark.parametrize("name", ["Vocabulary.CSV", "vocabulary.txt", "vocabulary.csv.txt"])
def test_windows_table_file_names_are_accepted(tmp_path, name):
    assert read_entries(tmp_path, CANONICAL_CSV, name) == EXPECTED_ENTRIES


@pytest.mark.parametrize(
    "heading", ["Ward", "Signer", "Signed", "Design", "Work", "Remote", "Deleted", "Land", "Loss"]
)
def test_heading_similar_to_known_column_is_ignored(tmp_path, heading):
    assert read_entries(tmp_path, f"{heading},word\nx,water\n") == [("water", "en", None)]


def test_misspelled_heading_is_ignored_beside_correct_one(tmp_path):
    assert read_entries(tmp_path, "word,Langue,language\neau,oui,fr\n") == [("eau", "fr", None)]


def test_workbook_parses_to_same_entries_as_csv(tmp_path):
    rows = [["Our words"], [], *csv.reader(io.StringIO(CANONICAL_CSV)), [911], [True]]
    extra_entries = [("911", "en", None), ("true", "en", None)]
    assert (
        read_entries(tmp_path, make_workbook(rows), "vocabulary.xlsx")
        == EXPECTED_ENTRIES + extra_entries
    )


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("water\nthank you\n\nपानी\n", ["water", "thank you", "पानी"]),
        ("water\nYes, please\n1,000\n", ["water", "Yes, please", "1,000"]),
        ('water,\n"a;b",\n', ["water", "a;b"]),
        ("Word\nwater\nword\n", ["water", "word"]),
        ("Clinic words\nword\nwater\n", ["water"]),
        ("Vocabulary\n\nword\nwater\n", ["water"]),
        ("a\nb\nc\nd\ne\nf\nword\ng\n", [*"abcdef", "word", "g"]),
        ("NA\nnull\n007\n'tis\n", ["NA", "null", "007", "'tis"]),
        ("word\n", []),
    ],
)
def test_single_column_parses_as_word_list(tmp_path, text, words):
    assert [word for word, _, _ in read_entries(tmp_path, text)] == words


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("water,en\nपानी,hi\n", "row 1: several columns, but none is headed 'word'"),
        ("water, en\n", "row 1: several columns"),
        ("hello\nword\nbye\n", "row 2: is this the heading"),
        ("word\nपानी,hi\n", "row 2: 'hi' is in a column with no heading"),
        ("word,language\nYes, please,en\n", "row 2: 'en' is in a column with no heading"),
        ("word,langauge\neau,fr\n", "unknown heading 'langauge' (did you mean 'language'?)"),
        ("word,sgin\neau,WATER\n", "unknown heading 'sgin' (did you mean 'sign'?)"),
        ("word,Remve\neau,x\n", "unknown heading 'Remve' (did you mean 'remove'?)"),
        ("word,sign,Word\n", "two columns are headed 'word'"),
        ("word,language\n\n\neau,Frensh\n", "row 4: 'Frensh' is not a language (did you mean"),
        ("word,language\npain,en\nPain,fr\n", "row 3: 'Pain' is also in vocabulary.csv, row 2"),
        ("word,remove\nwater,maybe\n", "row 2: 'maybe' under remove"),
        ("word,sign\n,WATER\n", "row 2: the word is missing"),
        ('word,sign\n"water,\nmilk,\n', "row 2: a cell holds several lines, or a quotation mark"),
        ("word,language\n????,hi\n", "row 2: letters of '????' were lost in saving"),
        ("word\n?ód?\n", "were lost in saving"),
        ("word\ncafÃ©\n", "were lost in saving"),
        ("word\nDr WaÅ‚Ä™sa\n", "were lost in saving"),
        ("word\nDr ??????\n", "were lost in saving"),
        ("\n", "vocabulary.csv: the file is empty"),
        ("word\n---\n", "row 2: '---' has no letter or digit"),
        ("word,sign\n#NAME?,\n", "row 2: the cell shows the error #NAME?"),
        ("word\n" + "long " * 30, "longer than 120 characters"),
        ("word\nwa\x1b[2Jter\n", "'wa\ufffd[2Jter' holds a control character"),
        ("".join(f"w{number}\n" for number in range(5001)), "more than 5,000 words"),
        ("word\nwater\n".encode("utf-16-le"), "vocabulary.csv"),
        (make_workbook([["word"], ["water"]]), "vocabulary.csv"),
    ],
    ids=lambda _: "",
)
def test_invalid_or_ambiguous_table_is_reported(tmp_path, data, message):
    with pytest.raises(UserError) as raised:
        read_entries(tmp_path, data)
    assert message in str(raised.value)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (
            make_workbook([["word"], [datetime.date(2026, 5, 1)]]),
            "row 2: the spreadsheet made this a",
        ),
        (make_workbook([["water"]], [["milk"]]), "several sheets hold text"),
        (make_workbook([["word"], ["water"]], [["word"], ["milk"]]), "several sheets hold text"),
        (b"", "the file is empty"),
        (
            make_workbook([["word"], ["=A9"], ["milk"]]),
            "row 2: the cell's formula has no saved value",
        ),
        (make_workbook([["water"]])[:300], "not an .xlsx or .ods workbook"),
    ],
    ids=lambda _: "",
)
def test_invalid_or_ambiguous_workbook_is_reported(tmp_path, data, message):
    with pytest.raises(UserError, match=message):
        read_entries(tmp_path, data, "vocabulary.xlsx")


def test_two_tables_must_match_unless_one_is_empty(tmp_path):
    write_directory(tmp_path / "site", "word,language,sign,remove\n")
    assert read_entries(tmp_path, make_workbook([["water"]]), "vocabulary.xlsx") == [
        ("water", "en", None)
    ]
    with pytest.raises(UserError, match=r"vocabulary\.csv lists other words"):
        read_entries(tmp_path, "milk\n")


def _is_word(text):
    try:
        return validate_word(text) == text
    except UserError:
        return False


_FRAGMENTS = [
    *"abcÉßİ012 ,;\"'=+-@/\\.:%?*~$#",
    "पानी",
    "ماء",
    "𐐀" * 30,
    "true",
    "May ",
    "con",
    "word",
]
valid_words = (
    st.lists(st.sampled_from(_FRAGMENTS), min_size=1, max_size=6).map("".join).filter(_is_word)
)


@deterministic
@given(st.lists(valid_words, unique_by=make_key, max_size=6))
def test_encode_csv_round_trips_and_escapes_formulas_and_numbers(words):
    text = encode_csv([("word", "sign"), *((word, "") for word in words)]).decode("utf-8-sig")
    report = ValidationReport()
    assert [row.word for row in read_rows(parse_cells(text), "list", report)] == words
    assert report == ValidationReport()
    for cell, _ in csv.reader(io.StringIO(text)):
        assert cell[0] not in "=+-@0123456789."
        assert cell.lower() != "true"


@deterministic
@given(st.lists(valid_words, unique_by=make_key, max_size=6))
def test_directory_names_are_unique_and_portable(words):
    finder = WordFinder(words)
    for word in words:
        name = encode_directory_name(word)
        assert finder.find(unicodedata.normalize("NFD", name)) == word
        assert sanitize_name(name) == name
        assert not set(name) & set('<>:"/\\|?*')
        assert name.lower() != "con"
        assert name[0] != "."
        assert len(name.encode()) < 240


_CP1252_WORDS = [
    "café",
    "Straße",
    "niño",
    "José’s",
    "œuf",
    "Müller",
    "à",
    "ÉTÉ",
    "water",
    "5 €",
    "Åsa",
]


@deterministic
@given(
    st.lists(st.sampled_from(_CP1252_WORDS), unique=True, min_size=1),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from(",;\t"),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from([[], [["word"]], [["Our words"], [], ["Word", "Sign"]]]),
)
def test_encoding_delimiter_and_newline_do_not_affect_words(
    tmp_path, words, encoding, delimiter, newline, header_rows
):
    text = io.StringIO(newline="")
    csv.writer(text, delimiter=delimiter, lineterminator=newline).writerows(
        header_rows + [[w] for w in words]
    )
    assert [
        word for word, _, _ in read_entries(tmp_path, text.getvalue().encode(encoding))
    ] == words


@deterministic
@given(st.lists(st.sampled_from([*_FRAGMENTS, *"\n\n\t\x00\r", "sign", "remove", "language"])))
def test_arbitrary_text_yields_words_or_single_line_error(tmp_path, fragments):
    try:
        lines = [word for word, _, _ in read_entries(tmp_path, "".join(fragments))]
    except UserError as error:
        lines = [str(error)]
    assert all(line and line.isprintable() for line in lines)
