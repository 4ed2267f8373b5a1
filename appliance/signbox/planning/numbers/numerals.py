"""Parser that converts a number, written in digits or in words, to digit groups."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from signbox.planning.english.number_words import SCALES, VALUES
from signbox.planning.english.tagged_text import TaggedText
from signbox.planning.numbers.cardinals import Cardinal, parse_below_hundred, parse_cardinal

_REPEAT_COUNTS = {"double": 2, "triple": 3}
_ZERO_WORDS = ("oh", "o")
_MAX_ORDINAL_DIGITS = 6


@dataclass(frozen=True)
class Numeral:
    """Parsed digit groups. `stop` is the index after the last source token."""

    groups: tuple[str, ...]
    """One group for digits ("12.50", "3:30"). Words may give more: "twelve fifty" is 12 and 50."""
    stop: int
    is_ordinal: bool = False
    is_count: bool = False
    """Whether the form implies a count: True for "two hundred four", False for "204"."""


def parse_numeral(tagged_text: TaggedText, index: int) -> Numeral | None:
    if 0 <= index < len(tagged_text.tokens) and tagged_text.tokens[index].is_numeral:
        return _parse_digit_token(tagged_text, index)
    numeral = _parse_number_words(tagged_text, index, parse_cardinal)
    if numeral and _is_two_numbers(tagged_text, index, numeral):
        return Numeral(numeral.groups[:1], index + 1)
    return _parse_decimals(tagged_text, numeral or Numeral(("",), index)) or numeral


def _is_two_numbers(tagged_text: TaggedText, index: int, numeral: Numeral) -> bool:
    """Return whether `numeral` is two adjacent numbers.

    Examples: "take two three times a day", "one twelve point five milligram tablet".
    """
    if (
        len(numeral.groups) != 2
        or "0" in numeral.groups
        or VALUES.get(tagged_text.get_key(index), 10) >= 10
    ):
        return False
    is_short = len(numeral.groups[1]) == 1 or tagged_text.get_key(numeral.stop) == "point"
    return is_short and not tagged_text.matches_cue("label", index, numeral.stop)


def _parse_digit_token(tagged_text: TaggedText, index: int) -> Numeral:
    key, next_token = tagged_text.get_key(index), tagged_text.tokens[index + 1]
    if key.isdigit() and len(key) <= _MAX_ORDINAL_DIGITS:
        if next_token.is_joined and next_token.key in ("st", "nd", "rd", "th"):
            return Numeral((key,), index + 2, is_ordinal=True)
        if next_token.key in SCALES and 0 < int(key) < 1000:
            return Numeral((str(int(key) * SCALES[next_token.key]),), index + 2, is_count=True)
    numeral = Numeral((key,), index + 1, is_count="," in key)
    return (key.isdigit() and _parse_decimals(tagged_text, numeral)) or numeral


def _parse_number_words(
    tagged_text: TaggedText, index: int, parse_group: Callable[[TaggedText, int], Cardinal | None]
) -> Numeral | None:
    groups: list[str] = []
    while True:
        key, next_key = tagged_text.get_key(index), tagged_text.get_key(index + 1)
        if key in _ZERO_WORDS and (
            groups or tagged_text.matches_cue("leading zero", index, index + 1)
        ):
            groups.append("0")
            index += 1
        elif key in _REPEAT_COUNTS and tagged_text.matches_cue("repeated digit", index, index + 1):
            groups += [str(VALUES.get(next_key, 0))] * _REPEAT_COUNTS[key]
            index += 2
        elif (number := parse_group(tagged_text, index)) is None:
            break
        elif not groups and (number.is_ordinal or number.value >= 100):
            return Numeral((str(number.value),), number.stop, number.is_ordinal, is_count=True)
        elif number.is_ordinal or number.value >= 100:
            break
        elif groups and tagged_text.matches_cue("second quantity", index, number.stop):
            break  # "two ten dollar bills"
        else:
            groups.append(str(number.value))
            index = number.stop
    return Numeral(tuple(groups), index) if groups else None


def _parse_decimals(tagged_text: TaggedText, integer_part: Numeral) -> Numeral | None:
    """Parse the decimals after `integer_part`, as in "ninety eight point six" or "point five"."""
    index = integer_part.stop
    if tagged_text.get_key(index) != "point" or integer_part.is_ordinal:
        return None
    if integer_part.groups == ("",) and not tagged_text.matches_cue(
        "leading point", index, index + 1
    ):
        return None
    next_key = tagged_text.get_key(index + 1)
    spoken_decimals = _parse_number_words(tagged_text, index + 1, parse_below_hundred)
    decimals = Numeral((next_key,), index + 2) if next_key.isdecimal() else spoken_decimals
    if decimals is None or decimals.is_ordinal:
        return None
    text = f"{''.join(integer_part.groups)}.{''.join(decimals.groups)}"
    return replace(integer_part, groups=(text,), stop=decimals.stop) if text.isascii() else None
