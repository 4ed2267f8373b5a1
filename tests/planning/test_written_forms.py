import random
import re

import pytest

from signbox.planning.english.number_words import WORD_BY_VALUE
from signbox.planning.written_forms import normalize_text


@pytest.mark.parametrize(
    ("transcript", "expected"),
    [
        ("The rate is four point seven, five percent.", "The rate is 4.75%."),
        ("Take one point to five milliliters.", "Take 1.25 milliliters."),
        ("Take zero point, zero, five milligrams.", "Take 0.05 milligrams."),
        ("Take point five ml.", "Take 0.5 ml."),
        ("Take two point five, three times a day.", "Take 2.5, 3 times a day."),
        ("Come at for thirty p m.", "Come at 4:30 PM."),
        ("It is set for ten p m on Monday", "It is set for 10 PM on Monday"),
        ("Sunday at eleven, fifteen a m..", "Sunday at 11:15 AM."),
        ("We shut at three thirty p. M.. Is that ok?", "We shut at 3:30 PM. Is that ok?"),
        ("From 9:30 a.m. to 5:00 p.m. Is that ok?", "From 9:30 AM to 5:00 PM. Is that ok?"),
        ("At 10 a.m. Monday we open.", "At 10 AM Monday we open."),
        ("Come at three, or at half past four.", "Come at 3, or at half past 4."),
        ("Call us at five, five, five, oh, one, nine, nine.", "Call us at 555-0199."),
        ("Call 8, 0, 0, 5, 5, 5, 0, 1, 9, 9.", "Call 800-555-0199."),
        ("Your account is one two three four five six seven.", "Your account is 1234567."),
        ("Take one, two, or three tablets.", "Take 1, 2, or 3 tablets."),
        ("Take one, two, three times a day.", "Take 1, 2, 3 times a day."),
        ("A hundred and forty-eight dollars is due.", "$148 is due."),
        ("Three thousand, nine hundred and forty-five dollars.", "$3,945."),
        ("two hundred forty nine dollars and ninety nine cents", "$249.99"),
        ("It is twenty five cents.", "It is 25 cents."),
        ("That costs twelve fifty, not two fifty.", "That costs $12.50, not 2 50."),
        ("September sixth, nineteen, sixty seven.", "September 6th, 1967."),
        ("July twelfth, nineteen sixty nine.", "July 12th, 1969."),
        ("It is three twelve Main Street.", "It is 312 Main Street."),
        ("Go to the third floor, window one.", "Go to the 3rd floor, window 1."),
        ("We owe two million to fifteen thousand people.", "We owe 2 million to 15,000 people."),
        ("To-day or to-morrow,, i think i'm free. Good-by.", None),
    ],
)
def test_transcript_is_rewritten_in_written_forms(transcript, expected):
    assert normalize_text(transcript) == (
        expected or "Today or tomorrow, I think I'm free. Goodbye."
    )


@pytest.mark.parametrize(
    "text",
    [
        "One moment, please. Which one? No one is here, and I need one of them.",
        "Your first name, a second opinion, and two thirds of a few hundred dollars.",
        "Wait... it is $1,378.50 on 3/15/2027, for B12, at 473-339-4826.",
        "Press 1 for 2 tickets, from day to day.",
    ],
)
def test_text_without_spoken_numbers_is_unchanged(text):
    assert normalize_text(text) == text


@pytest.mark.parametrize("seed", range(40))
def test_digit_string_is_preserved_with_random_commas(planner, seed):
    rng = random.Random(seed)
    digits = "".join(rng.choices("0123456789", k=rng.randint(3, 16)))
    spoken = "".join(WORD_BY_VALUE[int(digit)] + rng.choice([" ", ", "]) for digit in digits)
    transcript = f"You can reach us at {spoken.rstrip(', ')}."
    caption = normalize_text(transcript)
    assert re.fullmatch(r"You can reach us at [\d -]+\.", caption)
    assert re.sub(r"\D", "", caption) == digits
    assert normalize_text(caption) == caption
    (gloss,) = (item.gloss for item in planner.plan(transcript).items if item.kind == "number")
    assert gloss == " ".join(digits)


@pytest.mark.parametrize(
    ("transcript", "normalized"),
    [
        ("four point seven, five percent", "4.75%"),
        ("for thirty p m", "4:30 PM"),
        ("Come to-day or to-night. Good-by.", "Come today or tonight. Goodbye."),
    ],
)
def test_planner_applies_the_same_repairs_and_keeps_typed_text(
    planner, format_steps, transcript, normalized
):
    assert format_steps(transcript) == format_steps(normalized)
    assert planner.plan(transcript).caption == transcript
