"""Classification of a number by context: count, money, time, year or digit string."""

import re
from dataclasses import dataclass, replace
from enum import Enum, auto

from signbox.planning.english.number_words import SCALES
from signbox.planning.english.tagged_text import TaggedText
from signbox.planning.english.tokenizer import CURRENCIES
from signbox.planning.numbers import asl_forms as forms
from signbox.planning.numbers.numerals import Numeral, parse_numeral

_TIME_PATTERN = re.compile(r"([01]?\d|2[0-4])(?:([:. ]?)([0-5]\d|0 \d))?")
_PRICE_PATTERN = re.compile(r"([\d,]+\.\d\d)|(\d\d) (\d\d|0 \d)")
YEAR_PATTERN = re.compile(r"(19|20) ?(\d\d|0 \d)")
_DOLLAR_WORDS = ("dollar", "dollars", "buck", "bucks")
_CENT_WORDS = ("cent", "cents")
_MINUTE_OFFSETS = {"half past": 30, "quarter past": 15, "quarter after": 15, "quarter to": -15}
FRACTIONS = {"one half": "1/2", "one third": "1/3", "one fourth": "1/4"}
_HELPLINE_NUMBERS = ("911", "988", "711", "411", "311", "211", "999", "112")


class NumberKind(Enum):
    """The class of a number, which determines its format in a caption."""

    COUNT = auto()
    MONEY = auto()
    TIME = auto()
    DIGITS = auto()
    ORDINAL = auto()
    VERBATIM = auto()
    """Written as its gloss: a year, a fraction, or groups such as "12 50"."""
    PHRASE = auto()
    """Several words that are not rewritten as one: "half past three", "a few hundred"."""


@dataclass(frozen=True)
class Number:
    """A classified number: written form, step names and the index after its last token."""

    gloss: str
    step_names: list[str]
    stop: int
    kind: NumberKind = NumberKind.PHRASE


def parse_single_number(tagged_text: TaggedText, index: int) -> Number | None:
    """Parse the single, non-compound number that starts at `index`."""
    if tagged_text.get_key(index) in CURRENCIES:
        return parse_currency(tagged_text, index, index + 1)
    bigram = f"{tagged_text.get_key(index)} {tagged_text.get_key(index + 1)}"
    if bigram in _MINUTE_OFFSETS:
        return _parse_relative_time(tagged_text, index + 2, _MINUTE_OFFSETS[bigram])
    if bigram in FRACTIONS and tagged_text.matches_cue("fraction", index + 1, index + 2):
        return Number(
            FRACTIONS[bigram],
            forms.encode_fraction(FRACTIONS[bigram]),
            index + 2,
            NumberKind.VERBATIM,
        )
    if tagged_text.get_key(index) in SCALES and tagged_text.matches_cue(
        "bare scale", index, index + 1
    ):
        return Number(
            tagged_text.get_key(index).upper(), [f"number {tagged_text.get_key(index)}"], index + 1
        )
    is_one = tagged_text.get_key(index) == "a" and tagged_text.matches_cue(
        "one dollar", index, index + 1
    )
    numeral = Numeral(("1",), index + 1) if is_one else parse_numeral(tagged_text, index)
    if numeral is None:
        return None
    if numeral.is_ordinal:
        value = int(numeral.groups[0])
        gloss = f"{value}{forms.get_ordinal_suffix(value)}"
        return Number(gloss, forms.encode_ordinal(value), numeral.stop, NumberKind.ORDINAL)
    return (
        _parse_dollars_and_cents(tagged_text, numeral)
        or _parse_time(tagged_text, index, numeral)
        or _parse_price(tagged_text, index, numeral)
        or _classify_plain_number(tagged_text, index, numeral)
    )


def parse_currency(tagged_text: TaggedText, symbol_index: int, index: int) -> Number | None:
    """Parse the amount at `index`, in the currency of the symbol at `symbol_index`."""
    numeral = parse_numeral(tagged_text, index)
    if numeral is None or numeral.is_ordinal or len(numeral.groups) > 1 or ":" in numeral.groups[0]:
        return None
    symbol, text, stop = tagged_text.get_key(symbol_index), numeral.groups[0], numeral.stop
    unit = forms.DOLLARS if symbol == "$" else f"number {CURRENCIES[symbol]}"
    if (scale := tagged_text.get_key(stop)) in (
        "thousand",
        "million",
        "billion",
        "k",
    ):  # "$1.5 million"
        step_names = [*forms.encode_amount(text), f"number {scale}", unit]
        return Number(f"{symbol}{text} {scale.upper()}", step_names, stop + 1)
    if symbol == "$":
        return _make_money(text, stop + (tagged_text.get_key(stop) in _DOLLAR_WORDS))
    return Number(symbol + text, [*forms.encode_amount(text), unit], stop)


def _make_money(text: str, stop: int) -> Number:
    return Number(f"${text.replace(',', '')}", forms.encode_money(text), stop, NumberKind.MONEY)


def _parse_dollars_and_cents(tagged_text: TaggedText, numeral: Numeral) -> Number | None:
    text, unit, stop = numeral.groups[0], tagged_text.get_key(numeral.stop), numeral.stop + 1
    if len(numeral.groups) > 1 or ":" in text:
        return None
    if unit in _CENT_WORDS and _is_cents(text):
        return _make_money(f"0.{text:0>2}", stop)
    if unit not in (*_DOLLAR_WORDS, "$"):
        return None
    if unit == "$" and tagged_text.tokens[numeral.stop + 1].is_numeral:  # "two $5 bills"
        return None
    has_and = tagged_text.get_key(stop) == "and"
    cents = None if "." in text else parse_numeral(tagged_text, stop + has_and)
    if cents and not cents.is_ordinal and _is_cents(" ".join(cents.groups)):
        has_cents_word = tagged_text.get_key(cents.stop) in _CENT_WORDS
        if has_cents_word or (
            not has_and and tagged_text.matches_cue("bare cents", stop, cents.stop)
        ):
            return _make_money(f"{text}.{cents.groups[0]:0>2}", cents.stop + has_cents_word)
    return _make_money(text, stop)


def _is_cents(text: str) -> bool:
    return text.isdigit() and len(text) <= 2


def _parse_relative_time(tagged_text: TaggedText, index: int, offset_minutes: int) -> Number | None:
    hour = parse_numeral(tagged_text, index)
    if hour is None or hour.is_ordinal or tagged_text.matches_cue("quantity", index, hour.stop):
        return None
    if not re.fullmatch(r"[1-9]|1[0-2]", " ".join(hour.groups)):
        return None
    hours, minute = divmod(60 * int(hour.groups[0]) + offset_minutes, 60)
    return replace(_make_time(tagged_text, hours or 12, minute, hour.stop), kind=NumberKind.PHRASE)


def _parse_time(tagged_text: TaggedText, index: int, numeral: Numeral) -> Number | None:
    text = " ".join(numeral.groups)
    match = _TIME_PATTERN.fullmatch(text)
    if match is None:
        return None
    hour, minute = int(match[1]), int((match[3] or "0").replace(" ", ""))
    cue = "time run together" if match[2] == "" else "time"
    if ":" in text or (1 <= hour <= 12 and tagged_text.matches_cue(cue, index, numeral.stop)):
        return _make_time(tagged_text, hour, minute, numeral.stop)
    return None


def _make_time(tagged_text: TaggedText, hour: int, minute: int, stop: int) -> Number:
    stop += tagged_text.get_key(stop) == "o'clock"
    return Number(f"{hour}:{minute:02}", forms.encode_time(hour, minute), stop, NumberKind.TIME)


def _parse_price(tagged_text: TaggedText, index: int, numeral: Numeral) -> Number | None:
    """Parse `numeral` as a price. "two fifty" returns None: $250 and $2.50 are equally likely."""
    match = _PRICE_PATTERN.fullmatch(" ".join(numeral.groups))
    if match is None or not tagged_text.matches_cue("price", index, numeral.stop):
        return None
    return _make_money(match[1] or f"{match[2]}.{match[3].replace(' ', '')}", numeral.stop)


def _classify_plain_number(tagged_text: TaggedText, index: int, numeral: Numeral) -> Number:
    groups, stop = numeral.groups, numeral.stop
    text, digits = " ".join(groups), "".join(groups)
    is_quantity = numeral.is_count or tagged_text.matches_cue("quantity", index, stop)
    is_label = len(text) > 2 and not is_quantity and tagged_text.matches_cue("label", index, stop)
    if is_label or ":" in text or text.count(".") > 1:
        gloss = " ".join(digits) if digits.isdigit() else digits
        return Number(gloss, forms.encode_digits(digits), stop, NumberKind.DIGITS)
    if (
        YEAR_PATTERN.fullmatch(text)
        and not is_quantity
        and tagged_text.matches_cue("year", index, stop)
    ):
        return Number(digits, forms.encode_year(int(digits)), stop, NumberKind.VERBATIM)
    is_code = len(digits) > 6 or digits in _HELPLINE_NUMBERS or re.fullmatch(r"\d{5,}(?<!00)", text)
    is_long_code = digits.isdigit() and is_code and not is_quantity
    is_digit_string = (
        len(digits) > 1 and digits.isdigit() and (digits[0] == "0" or len(groups) == len(digits))
    )
    if is_long_code or is_digit_string:
        return Number(" ".join(digits), forms.encode_digits(digits), stop, NumberKind.DIGITS)
    if len(groups) == 1:
        return Number(text.replace(",", ""), forms.encode_amount(text), stop, NumberKind.COUNT)
    step_names = [name for group in groups for name in (forms.PAUSE, *forms.encode_amount(group))]
    return Number(text, step_names[1:], stop, NumberKind.VERBATIM)
