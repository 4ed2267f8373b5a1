import random
from dataclasses import replace

import pytest

from signbox.core.errors import UserError
from signbox.planning.planner import Planner
from signbox.vocabulary.model import Vocabulary

SMALL_CARDINALS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen"
)
TENS = "twenty thirty forty fifty sixty seventy eighty ninety"


def format_in_words(value, separator=" ", conjunction=""):
    if value < 20:
        return SMALL_CARDINALS.split()[value]
    if value < 100:
        return TENS.split()[value // 10 - 2] + (separator + format_in_words(value % 10)) * (
            value % 10 > 0
        )
    scale, name = (100, "hundred") if value < 1000 else (1000, "thousand")
    count, remainder = divmod(value, scale)
    tail = (
        f" {conjunction * (remainder < 100)}{format_in_words(remainder, separator, conjunction)}"
        if remainder
        else ""
    )
    return f"{format_in_words(count, separator, conjunction)} {name}{tail}"


def decode_steps(step_text):
    """Return the integer that the abbreviated steps in `step_text` represent."""
    thousands, hundreds, digits = 0, 0, ""
    for name in step_text.split():
        if name == "hundred":
            hundreds, digits = 100 * int(digits), ""
        elif name == "thousand":
            thousands, hundreds, digits = 1000 * (hundreds + int(digits or 0)), 0, ""
        else:
            digits += name.removeprefix("d")
    return thousands + hundreds + int(digits or 0)


def test_cardinal_round_trips_from_digits_and_words(planner, format_steps, dictionary):
    values = [*range(1100), *random.Random(0).sample(range(1100, 10**6), 400), 100_000, 999_999]
    for value in values:
        step_text = (
            format_steps(f"{value:,} people")
            .removesuffix(format_steps("people"))
            .removesuffix(" | ")
        )
        assert decode_steps(step_text) == value
        assert format_steps(format_in_words(value)) == step_text
        assert format_steps(format_in_words(value, "-", "and ")) == step_text
        (item,) = planner.plan(format_in_words(value)).items
        assert (item.kind, item.gloss) == ("number", str(value))
        assert all(segment.step.name in dictionary.signs for segment in item.segments)


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["3", "three", "३", "٣", "３"], "3"),
        (["22"], "22"),
        (["45", "forty-five"], "d4 d5"),
        (["77"], "77"),
        (["76"], "76"),
        (["305"], "d3 hundred 5"),
        (["1500", "fifteen hundred"], "1 thousand d5 hundred"),
        (["$2,500", "two thousand, five hundred dollars"], "2 thousand d5 hundred dollars"),
        (["2,300,000", "two million, three hundred thousand"], "2 million d3 hundred thousand"),
        (["100", "a hundred"], "d1 hundred"),
        (["2,000,000", "two million", "2 million"], "2 million"),
        (["1,00,000"], "d1 hundred thousand"),
        (["$5", "five dollars", "5 dollars", "$5.00"], "5 dollars"),
        (["$12.50", "twelve dollars and fifty cents", "twelve dollars fifty"], "12 dollars d5 d0"),
        (["$12.05", "twelve dollars and five cents"], "12 dollars d0 d5"),
        (["$0.25", "25 cents", "25¢", "twenty five cents"], "cents 25"),
        (["£20"], "20 P O U N D S"),
        (["-$20", "$-20", "minus twenty dollars"], "minus 20 dollars"),
        (["-5", "−5", "minus five"], "minus 5"),
        (["3:30", "at three thirty", "at 3.30", "half past three"], "time d3 | 30"),
        (["3:05", "at three oh five"], "time d3 | d0 d5"),
        (["9:00", "at 9", "nine o'clock", "9 o’clock"], "time d9"),
        (["12:45", "quarter to one"], "time 12 | d4 d5"),
        (["9 am", "9am", "9 a.m.", "nine AM"], "time d9 | A M"),
        (["98.6", "ninety eight point six"], "98 point d6"),
        (["0.25", "zero point two five"], "d0 point d2 d5"),
        ([".5", "point five"], "point d5"),
        (["1/2", "½", "one half"], "1 over 2"),
        (["120/80"], "d1 hundred 20 | O V E R | d8 d0"),
        (["2-3", "2–3", "2 - 3", "two to three"], "2 | T O | 3"),
        (["1/2-1"], "1 over 2 | T O | 1"),
        (["2nd", "the second"], "2nd"),
        (["21st", "twenty-first"], "21 S T"),
        (["112th"], "d1 hundred 12 T H"),
        (["in 1984", "in nineteen eighty four"], "19 | d8 d4"),
        (["in 1905", "in nineteen oh five"], "19 | d0 d5"),
        (["3/15/2027"], "3 | 15 | 20 | 27"),
        (["007", "oh oh seven", "double oh seven", "zero zero seven"], "d0 d0 d7"),
        (["555-0199"], "d5 d5 d5 | d0 d1 d9 d9"),
        (["5550199", "five five five oh one nine nine"], "d5 d5 d5 d0 d1 d9 d9"),
        (["911", "nine one one"], "d9 d1 d1"),
        (["B12"], "B | 12"),
    ],
)
def test_equivalent_notations_produce_same_steps(format_steps, texts, expected):
    assert [format_steps(text) for text in texts] == [expected] * len(texts)


@pytest.mark.parametrize(
    ("text", "expected_glosses"),
    [
        ("That costs 12.50.", ["$12.50"]),
        ("that costs twelve fifty", ["$12.50"]),
        ("come back at twelve fifty", ["12:50"]),
        ("twelve fifty", ["12 50"]),
        ("that costs two fifty", ["2 50"]),
        ("The rate is at 3.25 percent.", ["3.25"]),
        ("Look at 2 pages.", ["2"]),
        ("Go to room 204.", ["2 0 4"]),
        ("room two oh four", ["2 0 4"]),
        ("There are 204 rooms.", ["204"]),
        ("Your PIN is 1984.", ["1 9 8 4"]),
        ("Call (800) 555-0199.", ["8 0 0", "555-0199"]),
        ("between one hundred and two hundred", ["100", "200"]),
        ("two ten dollar bills", ["2", "$10"]),
        ("two $5 bills", ["2", "$5"]),
        ("five dollars two times", ["$5", "2"]),
        ("a thirty second wait", ["30"]),
        ("the twenty second of may", ["22nd"]),
        ("from 3 to -5", ["3", "-5"]),
        ("It is $1.5 million.", ["$1.5 MILLION"]),
        ("at this point two are ready", ["2"]),
        ("take two three times a day", ["2", "3"]),
        ("take one two or three times a day", ["1", "2", "3"]),
        ("take two point five three times a day", ["2.5", "3"]),
        ("take one twelve point five milligram tablet", ["1", "12.5"]),
        ("do not take double two days in a row", ["2"]),
        ("go to room one two", ["1 2"]),
        ("take two in the morning and one at night", ["2", "1"]),
        ("come at two in the afternoon", ["2:00"]),
        ("take a quarter to one tablet", ["1"]),
        ("come at ten to five", ["10", "5"]),
        ("we went over by ten", ["10"]),
        ("It is at 230 PM.", ["2:30"]),
        ("Your sugar is at 130.", ["130"]),
        ("Your appointment is 1/4 at 2.", ["1/4", "2:00"]),
        ("it is a dollar fifty", ["$1.50"]),
        ("ten dollars one for each child", ["$10", "1"]),
        ("the mortgage will cost eighteen fifty a month", ["18 50"]),
        ("a few hundred dollars", ["HUNDRED"]),
        ("It is 1.5 million dollars.", ["1.5", "MILLION"]),
        ("two point two five million", ["2.25", "MILLION"]),
        ("twenty first class stamps", ["20"]),
        ("call one eight hundred five five five one two one two", ["1", "800", "5 5 5 1 2 1 2"]),
        ("call us if it is over one hundred four", ["104"]),
        ("Call 555 123 4567.", ["5 5 5", "1 2 3", "4 5 6 7"]),
    ],
)
def test_context_determines_number_kind(planner, text, expected_glosses):
    assert [
        item.gloss for item in planner.plan(text).items if item.kind == "number"
    ] == expected_glosses


def test_percent_symbol_matches_word(format_steps):
    assert format_steps("3.5%") == format_steps("three point five percent") != format_steps("3.5")


@pytest.mark.parametrize(
    ("missing", "text", "expected"),
    [("15", "15", "15"), ("hundred", "200", "2HUNDRED"), ("1 over 2", "1/2", "1OVER2")],
)
def test_missing_number_form_is_spelled(dictionary, missing, text, expected):
    signs = {name: sign for name, sign in dictionary.signs.items() if name != f"number {missing}"}
    (item,) = Planner(replace(dictionary, signs=signs), Vocabulary()).plan(text).items
    assert "".join(segment.step.name.split()[1] for segment in item.segments) == expected


def test_incomplete_alphabet_raises_with_cause(dictionary):
    signs = {name: sign for name, sign in dictionary.signs.items() if name != "letter Q"}
    with pytest.raises(UserError, match="without the sign 'letter Q': line 9: a slip"):
        Planner(replace(dictionary, signs=signs, problems=("line 9: a slip",)), Vocabulary())


def test_all_dictionary_number_forms_are_reachable(planner, dictionary):
    counts = " , ".join(map(str, range(100)))
    dollars_and_ordinals = " , ".join(f"${n} , {n}th" for n in range(1, 10))
    text = (
        f"{counts} , {dollars_and_ordinals} , 1,200,300 , -$12 , 5¢ , 3:30 , .5 , 1/2 , 1/3 , 1/4"
    )
    used = {segment.step.name for item in planner.plan(text).items for segment in item.segments}
    forms = {name for name in dictionary.signs if name.startswith("number ")}
    assert {name for name in used if name.startswith("number ")} == forms


@pytest.mark.parametrize(
    ("text", "expected_glosses"),
    [
        ("two thousand, five of them", ["2000", "5"]),
        ("one thousand, two thousand", ["1000", "2000"]),
        ("one hundred, two hundred", ["100", "200"]),
        ("five thousand, one hundred percent", ["5000", "100"]),
    ],
)
def test_comma_separates_listed_numbers(planner, text, expected_glosses):
    assert [
        item.gloss for item in planner.plan(text).items if item.kind == "number"
    ] == expected_glosses
