import pytest

from signbox.recognition.caption import apply_written_forms, render_gaps
from signbox.recognition.result import RejectionReason, Word


def make_caption(transcript):
    """Return the words and the rejection reason. In `transcript`, "*" ends a rejected word."""
    words = [
        Word(
            text.rstrip("*"),
            index,
            index + 1,
            0.9,
            rejection_reason=RejectionReason.UNCLEAR if "*" in text else None,
        )
        for index, text in enumerate(transcript.split())
    ]
    return render_gaps(apply_written_forms(words))


def test_number_words_merge_into_one_span():
    words, rejection_reason = make_caption("Pay twelve dollars and fifty cents, i said.")
    assert [(word.text, word.start_s, word.end_s) for word in words] == [
        ("Pay", 0, 1),
        ("$12.50,", 1, 6),
        ("I", 6, 7),
        ("said.", 7, 8),
    ]
    assert rejection_reason is None


@pytest.mark.parametrize(
    ("transcript", "expected"),
    [
        ("Pay twelve dollars and fifty* cents. Thanks.", "Pay [?]. Thanks."),
        ("It is four, zero, zero, [?]*", "It is [?]"),
        ("It is twenty, seven.", "It is [?]."),
        ("Pay one hundred, twenty dollars.", "Pay [?]."),
        ("That makes $1,000, 50.", "That makes [?]."),
        ("The rate is 4.7, 5 percent.", "The rate is [?]."),
        ("Open from two to thirty p m.", "Open from 2 to [?]."),
        ("Five to one, four, nine, five, four.", "[?]."),
        ("For 842.", "[?]."),
        ("Oh, seven, nine, two, two.", "[?]."),
    ],
)
def test_rejected_or_ambiguous_number_becomes_one_gap(transcript, expected):
    words, rejection_reason = make_caption(transcript)
    assert (" ".join(word.text for word in words), rejection_reason) == (
        expected,
        RejectionReason.NUMBER,
    )


@pytest.mark.parametrize(
    "transcript",
    [
        "Three, twenty seven, sixty eight.",
        "Seven thousand, one hundred dollars.",
        "It is twenty. One moment, please.",
        "At 10:30, 2 people came, and at 9:00, 15.",
        "It costs 4.50, 2 for 8.",
        "March 20, 1984, or 20, 30 and 40.",
        "Take 100 to 200 milligrams at ten thirty five p m.",
        "To five five five, oh one nine nine.",
    ],
)
def test_unambiguous_numbers_are_not_rejected(transcript):
    assert make_caption(transcript)[1] is None


@pytest.mark.parametrize(
    ("text", "confidence", "expected"),
    [("five", 0.3, False), ("five", 0.8, True), ("fifth", 0.3, True)],
)
def test_number_keeps_a_mark_that_is_not_about_its_spelling(text, confidence, expected):
    words = [Word("the", 0, 1, 1), Word(text, 1, 2, confidence, True), Word("shop", 2, 3, 1)]
    number = apply_written_forms(words)[1]
    assert (number.text[0], number.is_uncertain) == ("5", expected)
