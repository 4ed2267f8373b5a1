import itertools
import random
import re

import pytest

from signbox.planning.written_forms import normalize_text
from signbox.recognition.phonetic.pronunciation import load_pronunciations, look_up_phones
from signbox.recognition.phonetic.verbalization import list_readings
from signbox.recognition.verification.near_misses import NEGATIONS, NUMBER_VALUES


def list_utterances(word):
    return {" ".join(" ".join(parts).split()) for parts in itertools.product(*list_readings(word))}


@pytest.mark.parametrize(
    ("word", "spoken"),
    [
        ("$114,", "a hundred and fourteen dollars"),
        ("$12.05", "twelve dollars and five cents"),
        ("$1.5", "one point five"),
        ("9:00", "nine"),
        ("3:05", "three oh five"),
        ("4.75%", "four point seven five percent"),
        ("21st", "twenty first"),
        ("1969.", "nineteen sixty nine"),
        ("555-0199", "double five five oh one nine nine"),
        ("ID", "i d"),
        ("Can’t", "can't"),
    ],
)
def test_written_word_has_its_spoken_reading(word, spoken):
    assert spoken in list_utterances(word)


@pytest.mark.parametrize("seed", range(25))
def test_usual_reading_of_a_numeral_normalizes_to_its_digits(seed):
    rng = random.Random(seed)
    digits = str(rng.randrange(2, 10 ** rng.randint(1, 9)))
    ((usual, *_),) = list_readings(digits)
    assert re.sub(r"\D", "", normalize_text(usual)) == digits


def test_table_has_every_word_that_a_near_miss_can_use():
    assert {*NEGATIONS, *NUMBER_VALUES} <= load_pronunciations().keys()


def test_unpronounceable_word_does_not_shift_the_others():
    phones = look_up_phones(["zantac", "漢字", "four", "klonopin"])
    assert (phones["zantac"], phones["漢字"], phones["four"]) == ("zæntæk", "", "fɔɹ")
    assert phones["klonopin"].startswith("kl")


def test_written_zero_may_have_been_spoken_as_oh():
    assert list_readings("zero,") == [["zero", "oh"]]
