"""Files in a legacy code page are read correctly or rejected, and never garbled."""

import random

import pytest

from signbox.core.errors import UserError
from signbox.evaluation.manifest import read_manifest
from signbox.vocabulary.formats.directory_reader import read_vocabulary
from signbox.vocabulary.formats.request_file import read_request

_WESTERN_TEXT = (
    "José|Dr Muñoz|café|Hélène|crème brûlée|François|Zoë|naïve|où|s’il vous plaît|août|sœur|Müller|"
    "Straße|Jörg|Søren|Bjørn|Åsa|Kjær|João|Simões|você|così|Niccolò|caffè|¿Dónde está?|O’Brien|"
    "don’t wait|patients’ room|“Next”|£5|5 €|38 °C|50 µg|Tylenol®|Mon–Fri|wait…|ÉTÉ|Šárka|Çelik"
)
WESTERN_WORDS = _WESTERN_TEXT.split("|")
OTHER_CODE_PAGES = {
    "cp1250": "Dr Wałęsa|dziękuję|żona|Gdańsk|proszę|Dvořák|děkuji|Černý|Lukáč|Kovač|Petrović|"
    "Đurić|Erdős|Szűcs|mulţumesc|apă|Ştefan|Šťastný|ścisk",
    "cp1251": "вода|да|Dr Иванов|дякую|спасибо|нет|Ђорђе",
    "cp1253": "νερό|ναι",
    "cp1254": "Yılmaz|Şahin|Erdoğan",
    "cp1256": "ماء",
    "cp932": "みず",
    "gbk": "你好",
    "mac_roman": "José|Dr Muñoz|café|García|Díaz|López|Raúl|Zoë|Müller|Jörg|Straße|François|Hélène|"
    "Álvarez|Émile|école|don’t|Søren|voilà|Ramón|Käse|João",
}
OTHER_CODE_PAGE_CASES = [
    (word, name) for name, words in OTHER_CODE_PAGES.items() for word in words.split("|")
]


@pytest.fixture
def read_words(tmp_path):
    def read_words(rows, encoding, header="word,language"):
        (tmp_path / "vocabulary.csv").write_text("\r\n".join([header, *rows]), encoding)
        return [entry.word for entry in read_vocabulary(tmp_path).entries]

    return read_words


def test_western_words_decode_from_windows_1252(read_words):
    for word in WESTERN_WORDS:
        assert read_words([word], "cp1252") == [word]


def test_words_in_other_code_pages_are_rejected(read_words):
    for word, encoding in OTHER_CODE_PAGE_CASES:
        assert read_words([word], "utf-8") == read_words([word], "utf-16") == [word]
        with pytest.raises(UserError, match=r"vocabulary\.csv.*encoding"):
            read_words(["water", word], encoding)


def test_random_lists_are_read_exactly_or_rejected(read_words):
    rng = random.Random(0)
    for encoding in ["cp1252", *OTHER_CODE_PAGES] * 10:
        candidates = WESTERN_WORDS + OTHER_CODE_PAGES.get(encoding, "José").split("|")
        encodable = {w for w in candidates if w.encode(encoding, "ignore").decode(encoding) == w}
        words = rng.sample(sorted(encodable), min(len(encodable), 4))
        try:
            result = read_words(words, encoding)
        except UserError:
            result = None
        assert result == words or (result is None and encoding != "cp1252")


def test_language_column_resolves_ambiguous_bytes(read_words):
    assert read_words(["cioè,it", "köszönöm,hu"], "cp1252") == ["cioè", "köszönöm"]
    for row, encoding in (("cioè,", "cp1252"), ("sprzęt,pl", "cp1250"), ("и,ru", "cp1251")):
        with pytest.raises(UserError, match="row 2: the file's encoding"):
            read_words([row], encoding)


def test_unusual_spelling_is_accepted_among_typical_ones(read_words):
    assert read_words([*WESTERN_WORDS, "Giosuè"], "cp1252")[-1] == "Giosuè"


def test_only_stored_columns_are_checked(read_words):
    assert read_words(["water,вода"], "cp1251", "word,notes") == ["water"]
    with pytest.raises(UserError, match="encoding"):
        read_words(["water,вода"], "cp1251", "word,sign")


def test_garbled_entry_can_be_removed(read_words):
    assert read_words(["WaÅ‚Ä™sa,yes", "Wa³êsa,yes", "water"], "utf-8", "word,remove") == ["water"]


@pytest.mark.parametrize(
    ("read_file", "template"),
    [
        (lambda path: read_request(path).enroll[1], 'enroll = ["water", "{}"]'),
        (lambda path: read_request(path).speaker, 'speaker = "{}"'),
        (lambda path: read_manifest(path)[0].text, "path,text\na.wav,{}"),
    ],
)
def test_requests_and_manifests_are_checked(tmp_path, read_file, template):
    path = tmp_path / "input.txt"
    path.write_text(template.format("Muñoz"), "cp1252")
    assert read_file(path) == "Muñoz"
    path.write_text(template.format("Wałęsa"), "cp1250")
    with pytest.raises(UserError, match=r"input\.txt: the file's encoding"):
        read_file(path)
