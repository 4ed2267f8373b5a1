"""Tests of the rule files in signs/english/ and their loader."""

import re
import shutil

import pytest

from signbox.core import paths
from signbox.core.errors import UserError
from signbox.planning.english.inflection import inflect_noun, inflect_verb
from signbox.planning.english.rules import load_english_rules

RULES_DIRECTORY = paths.SIGNS_DIRECTORY / "english"
COMPUTED_CLASSES = "word numeral letter unlisted capital proper capitals common ed"


@pytest.fixture
def rules_copy(tmp_path):
    return shutil.copytree(RULES_DIRECTORY, tmp_path / "english")


def test_rules_reference_only_known_classes():
    known_classes = {name for names in load_english_rules().classes.values() for name in names}
    known_classes |= {f"<{name}>" for name in COMPUTED_CLASSES.split()}
    for path in RULES_DIRECTORY.glob("*.txt"):
        text = re.sub("#.*", "", path.read_text(encoding="utf-8"))
        assert set(re.findall("<.*?>", text)) <= known_classes, path.name


def test_rules_reference_only_known_glosses(dictionary):
    outcomes = {rule.outcome for rules in load_english_rules().senses.values() for rule in rules}
    glosses = {gloss for outcome in outcomes if outcome.isupper() for gloss in outcome.split()}
    assert glosses - set(dictionary.signs) == set()


def test_form_with_multiple_bases_has_sense_rule():
    english_rules = load_english_rules()
    ambiguous_forms = {form for form, bases in english_rules.bases.items() if len(bases) > 1}
    assert {form for form in ambiguous_forms if (form,) not in english_rules.senses} == set()


@pytest.mark.parametrize(
    ("entry", "expected_forms"),
    [
        ("wait", "waits waited waited waiting"),
        ("stop", "stops stopped stopped stopping"),
        ("try", "tries tried tried trying"),
        ("agree", "agrees agreed agreed agreeing"),
        ("move", "moves moved moved moving"),
        ("prefer/preferred", "prefers preferred preferred preferring"),
        ("go/went/gone", "goes went gone going"),
        ("lie/lay/lain", "lies lay lain lying"),
    ],
)
def test_inflect_verb_returns_all_forms(entry, expected_forms):
    assert [form for _, form in inflect_verb(entry)] == expected_forms.split()


def test_inflect_noun_returns_plural():
    entries = ["box", "city", "day", "child/children", "water/"]
    plurals = [form for noun in entries for _, form in inflect_noun(noun)]
    assert plurals == ["boxes", "cities", "days", "children"]


@pytest.mark.parametrize(
    ("text", "expected_error"),
    [
        ("tin\n    spel: a _\n", r'line 1: tin: "spel" is neither'),
        ("\n# tins\ntin\n    spell: a tin\n", r"line 3: tin: .* needs one _"),
        ("right\n    spell\n", "has rules already"),
    ],
)
def test_syntax_error_reports_file_and_line(rules_copy, text, expected_error):
    (rules_copy / "senses-zzz.txt").write_text(text)
    with pytest.raises(UserError, match=f"senses-zzz.txt.*{expected_error}"):
        load_english_rules(rules_copy)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_windows_encodings_load_identically(rules_copy, encoding):
    for path in rules_copy.iterdir():
        text = path.read_text(encoding="utf-8").replace("    ", "\t").replace("'", "’")
        path.write_text(text, encoding=encoding, newline="\r\n")
    assert load_english_rules(rules_copy) == load_english_rules()
