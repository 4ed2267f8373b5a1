"""Tests of site overrides: the `sign` column and clips."""

from dataclasses import replace
from pathlib import Path

import pytest

from signbox.planning.planner import Planner
from signbox.vocabulary.model import Entry, Vocabulary


@pytest.fixture
def plan_with_site(dictionary):
    def plan_text(text, *entries, clips=()):
        vocabulary = Vocabulary(entries, {name: Path(f"{name}.mp4") for name in clips})
        items = Planner(dictionary, vocabulary).plan(text).items
        return [item.clip.name if item.clip else f"{item.kind} {item.gloss}" for item in items]

    return plan_text


@pytest.mark.parametrize(
    ("word", "language", "sign", "expected"),
    [
        ("नाव", "hi", "BOAT", "sign BOAT"),
        ("नाव", "hi", "boat", "sign BOAT"),
        ("बहुत धन्यवाद", "hi", "thank you", "sign THANK-YOU"),
        ("فجر", "ar", "dawn", "sign SUNRISE"),
        ("पाँच", "hi", "5", "number 5"),
        ("रसीद", "hi", "receipt", "spelled RECEIPT"),
        ("रसीद", "hi", None, "caption None"),
        ("ferry", "en", "BOAT", "sign BOAT"),
        ("ferry", "en", "NO-SUCH-SIGN", "spelled FERRY"),
        ("bug", "en", "spell", "spelled BUG"),
        ("thank you", "en", "Spell", "spelled THANK YOU"),
        ("bad", "de", None, "spelled BAD"),
    ],
)
def test_sign_column_determines_item(plan_with_site, word, language, sign, expected):
    assert plan_with_site(word, Entry(word, language, sign)) == [expected]


def test_spell_override_applies_to_inflections(plan_with_site):
    assert plan_with_site("Bugs", Entry("bug", sign="spell")) == ["spelled BUGS"]


def test_disabled_sign_is_not_used_for_synonyms(plan_with_site):
    spell_entry = Entry("bug", sign="spell")
    assert plan_with_site("insect कीड़ा", spell_entry, Entry("कीड़ा", "hi", "BUG")) == [
        "spelled INSECT",
        "spelled BUG",
    ]


def test_foreign_entry_does_not_match_english_homograph(plan_with_site):
    bath = Entry("Bad", "de", "bath")
    assert plan_with_site("Bad", bath, clips=["bath"]) == ["bath.mp4"]
    assert plan_with_site("your bad boat", bath, clips=["bath"])[1] == "sign BAD"


@pytest.mark.parametrize(
    ("text", "clip"),
    [
        ("Boat!", "boat"),
        ("boats", "boat"),
        ("insect", "bug"),
        ("Thanks", "thank-you"),
        ("thank you", "thank_you"),
        ("Zip code", "zip code"),
        ("bonfires", "bonfire"),
        ("पानी", "पानी"),
        ("Ana's", "ana"),
    ],
)
def test_clip_overrides_sign(plan_with_site, text, clip):
    assert plan_with_site(text, clips=[clip]) == [f"{clip}.mp4"]


def test_clip_is_skipped_for_name_or_idiom(plan_with_site):
    assert plan_with_site("Thank you, Dawn.", clips=["dawn"])[1] == "spelled DAWN"
    assert plan_with_site("right of way", clips=["right"])[0] == "spelled RIGHT"


def test_clip_is_skipped_for_false_inflection(plan_with_site):
    assert "leave.mp4" not in plan_with_site("Turn left.", clips=["leave"])
    assert plan_with_site("We are leaving.", clips=["leave"])[2] == "leave.mp4"


def test_clip_matches_capitalized_word(plan_with_site):
    assert plan_with_site("Here is the Pharmacy.", clips=["pharmacy"])[3] == "pharmacy.mp4"


def test_clip_matches_name_in_vocabulary(plan_with_site):
    assert plan_with_site("Thank you, Dawn.", Entry("Dawn"), clips=["dawn"])[1] == "dawn.mp4"


def test_clip_does_not_split_number(plan_with_site):
    assert plan_with_site("twenty one", clips=["one", "twenty"]) == ["number 21"]


def test_clip_item_has_fallback_spelling(dictionary):
    vocabulary = Vocabulary((Entry("नाव", "hi", "boat"),), {"boat": Path("boat.mp4")})
    for item in Planner(dictionary, vocabulary).plan("boat, नाव").items:
        assert [segment.step.name for segment in item.segments] == [f"letter {c}" for c in "BOAT"]


def test_word_with_missing_sign_is_spelled(dictionary):
    signs = {name: sign for name, sign in dictionary.signs.items() if name not in ("BOAT", "NOT")}
    plan = Planner(replace(dictionary, signs=signs), Vocabulary()).plan("The boat isn't here")
    assert [(item.kind, item.gloss) for item in plan.items[1:3]] == [
        ("spelled", "BOAT"),
        ("spelled", "NOT"),
    ]
