"""Property tests of the invariants of a plan for arbitrary text."""

import re

from hypothesis import given, settings
from hypothesis import strategies as st

from signbox.planning.fingerspelling import fold_to_ascii

FRAGMENTS = (
    "the a A an of to is it IT US us I I'm can't won't don’t not never no No. none nobody Ana "
    "Hope Bill José पानी ماء 北京 thank you take off right left one second twenty hundred and oh "
    "point minus double half past quarter dollars cents am p.m. o'clock at room 0 7 007 12.50 "
    "3:30 1,250 1st ½ ४२ ² $ £ % & # + - – / . , ? ! … ( ) \" ' 🙂 \u200d \u0301 x-ray e-mail"
)
SEPARATORS = [" ", " ", " ", " ", "", "-", "\n"]
fragments = st.tuples(st.sampled_from(FRAGMENTS.split(" ")), st.sampled_from(SEPARATORS)).map(
    "".join
)
texts = st.lists(fragments, max_size=12).map("".join) | st.text(max_size=30)
fast_settings = settings(derandomize=True, max_examples=300, deadline=None, database=None)


@fast_settings
@given(texts)
def test_every_word_is_in_exactly_one_item(planner, text):
    plan = planner.plan(text)
    covered = [offset for item in plan.items for offset in range(*item.span)]
    assert covered == sorted(set(covered))
    word_mask = [c.isalnum() and c != "ʼ" for c in plan.caption]
    assert {offset for offset, is_in_word in enumerate(word_mask) if is_in_word} <= set(covered)
    assert all(item.text == plan.caption[slice(*item.span)] for item in plan.items)


@fast_settings
@given(texts)
def test_every_step_is_in_dictionary(planner, dictionary, text):
    for item in planner.plan(text).items:
        assert bool(item.segments) == bool(item.gloss) == (item.kind != "caption")
        assert not item.segments or item.segments[-1].step.ends_word
        for segment in item.segments:
            assert segment.step.name in dictionary.signs
            assert item.span[0] <= segment.span[0] < segment.span[1] <= item.span[1]


@fast_settings
@given(texts)
def test_only_function_words_and_non_latin_are_caption_only(planner, text):
    omitted = r"the|an?|of|to|at|is|am|it|right|[^a-z0-9]"
    for item in planner.plan(text).items:
        if item.kind == "caption" and fold_to_ascii(item.text):
            assert re.fullmatch(rf"({omitted})+", item.text.lower())


@fast_settings
@given(st.lists(st.sampled_from(FRAGMENTS.split(" ")), max_size=10))
def test_every_negative_has_negation_marker(planner, words):
    for item in planner.plan(" ".join(words)).items:
        if re.search(r"n['’]t\b|^(never|none|nobody)$", item.text):
            assert any(segment.step.marker == "negation" for segment in item.segments)
