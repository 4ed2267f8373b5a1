"""Tests of sign file parsing, encodings and error messages."""

import random
import re
import shutil

import pytest

from signbox.core import paths
from signbox.notation.dictionary import load_dictionary

VALID_SIGN = """GOOD
  words: good, café’s
  sources: asl-lex good; signwriting 275
  strong: flat, palm in, fingers up, fingertips on chin
  then: palm up, fingers out, move out 20 down 10
"""
OTHER_SIGN = VALID_SIGN.replace("GOOD", "OTHER")


@pytest.fixture
def load_signs(tmp_path):
    shutil.copy(paths.SIGNS_DIRECTORY / "handshapes.txt", tmp_path)

    def load_signs(content):
        data = content if isinstance(content, bytes) else content.encode()
        (tmp_path / "mine.signs").write_bytes(data)
        return load_dictionary(tmp_path)

    return load_signs


def test_bundled_dictionary_is_complete():
    dictionary = load_dictionary()
    assert dictionary.problems == ()
    assert all(f"letter {letter}" in dictionary.signs for letter in "ABCDEFGHIJKLMNOPQRSTUVWXYZ")
    assert all(f"digit {digit}" in dictionary.signs for digit in range(10))
    assert not any(
        sign.name.startswith(("letter ", "number ")) for sign in dictionary.list_glosses()
    )


def test_shared_headword_has_one_primary_sense():
    dictionary = load_dictionary()
    for word, primary in dictionary.get_headwords().items():
        senses = [sign for sign in dictionary.list_glosses() if sign.words[0] == word]
        assert sum(sign.is_primary_sense for sign in senses) <= 1, word
        assert len(senses) == 1 or primary.is_primary_sense or primary.name == word.upper(), word


def test_parser_reads_metadata_and_postures(load_signs):
    sign = load_signs(VALID_SIGN).signs["GOOD"]
    assert sign.words == ("good", "café's")
    assert sign.sources == ("asl-lex good", "signwriting 275")
    (first, weak), (second, _) = sign.postures
    assert weak is None
    assert (first.palm, first.placement.part, first.placement.name) == (
        (0, 0, -1),
        "fingertips",
        "chin",
    )
    assert (second.move, second.shape) == ((0, -10, 20), None)


@pytest.mark.parametrize(
    "data",
    [
        VALID_SIGN.replace("\n", "\r\n").encode("utf-8-sig"),
        VALID_SIGN.replace("\n", "\r\n").encode("utf-16"),
        ("\ufeff" + VALID_SIGN).encode("utf-16-be"),
        VALID_SIGN.encode("cp1252"),
        VALID_SIGN.replace("\n", "\r").encode(),
        VALID_SIGN.replace("  ", "\t").encode(),
        VALID_SIGN.replace("  ", "").encode(),
        VALID_SIGN.replace(" ", "\u00a0").encode(),
        VALID_SIGN.replace("strong: flat, palm", "Strong : Flat , Palm").encode(),
        VALID_SIGN.replace("\n", "  # a remark\n\n").encode(),
    ],
)
def test_parser_ignores_encoding_and_whitespace(load_signs, data):
    expected, actual = load_signs(VALID_SIGN).signs["GOOD"], load_signs(data).signs["GOOD"]
    assert (actual.words, actual.postures) == (expected.words, expected.postures)


@pytest.mark.parametrize(
    ("original", "replacement", "message"),
    [
        ("flat", "flta", "line 4: GOOD: unknown handshape 'flta' (did you mean 'flat'?)"),
        ("on chin", "on chinn", "line 4: GOOD: unknown place 'chinn'"),
        ("flat, palm in", "flat palm in", "is a comma missing?"),
        ("palm in, ", "", "first line needs a handshape, palm, fingers and place"),
        ("palm in", "palm up", "cannot face the way that the fingers point"),
        ("out 20", "out 2000", "line 5: GOOD: 2000 should be between 0 and 70"),
        ("out 20", "out 20cm", "'20cm' should be a number"),
        ("then:", "then", "needs a label and a colon"),
        ("then:", "strong:", "begin the line with 'then'"),
        ("on chin", "on weak palm", "the weak hand, which has no line"),
        ("; signwriting 275", "; asl-lex well", "two different sources"),
        ("move out 20 down 10", "move", "'move' needs a direction"),
        ("move out 20 down 10", "circle up down", "must be square to each other"),
    ],
)
def test_invalid_sign_is_reported_and_others_load(load_signs, original, replacement, message):
    dictionary = load_signs(VALID_SIGN.replace(original, replacement) + OTHER_SIGN)
    assert list(dictionary.signs) == ["OTHER"]
    (problem,) = dictionary.problems
    assert problem.startswith("mine.signs line ")
    assert message in problem


def test_sign_with_malformed_line_is_not_partially_loaded(load_signs):
    dictionary = load_signs(VALID_SIGN.replace("  then:", "then") + OTHER_SIGN)
    assert list(dictionary.signs) == ["OTHER"]


def test_duplicate_name_excludes_both_signs(load_signs):
    dictionary = load_signs(VALID_SIGN + OTHER_SIGN + VALID_SIGN)
    assert list(dictionary.signs) == ["OTHER"]
    assert "another sign of that name" in dictionary.problems[0]


def test_binary_file_is_reported(load_signs):
    assert load_signs(random.Random(0).randbytes(4001)).problems[0].startswith("mine.signs")


def test_headword_maps_to_primary_sense(load_signs):
    assert load_signs(VALID_SIGN + OTHER_SIGN).get_headwords()["good"].name == "GOOD"
    assert (
        load_signs(VALID_SIGN + OTHER_SIGN + "  commonest: yes").get_headwords()["good"].name
        == "OTHER"
    )


def test_random_typo_is_parsed_or_located_and_spares_the_next_sign(load_signs):
    rng = random.Random(1)
    rejected_count = 0
    for _ in range(150):
        index = rng.randrange(len(VALID_SIGN) - 6)
        typo = rng.choice(["", ",", ":", "-", " ", "\n", "9", ";", "nan"])
        text = VALID_SIGN[:index] + typo + VALID_SIGN[index + rng.randrange(6) :]
        dictionary = load_signs(text + OTHER_SIGN)
        assert "OTHER" in dictionary.signs
        assert len(dictionary.signs) == 2 or dictionary.problems
        assert all(re.match(r"mine\.signs line \d+: ", problem) for problem in dictionary.problems)
        assert not re.search(r"=\(?-?(nan|inf)\b", repr(dictionary.signs))
        rejected_count += len(dictionary.signs) == 1
    assert 75 < rejected_count < 150
