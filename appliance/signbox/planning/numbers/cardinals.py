"""Parser for integers written in words: "two hundred and five", "twenty-first"."""

from dataclasses import dataclass

from signbox.planning.english.number_words import ORDINALS, SCALES, VALUES
from signbox.planning.english.tagged_text import TaggedText

_SCALE_WORDS = tuple(SCALES)


@dataclass(frozen=True)
class Cardinal:
    """A parsed integer. `stop` is the index after its last token."""

    value: int
    stop: int
    is_ordinal: bool = False


def parse_cardinal(tagged_text: TaggedText, index: int) -> Cardinal | None:
    """Parse the longest number that starts at `index`."""
    if tagged_text.get_key(index) in SCALES:  # "a hundred"
        return _apply_scales(tagged_text, Cardinal(1, index), 0)
    first = parse_below_hundred(tagged_text, index)
    return first and _apply_scales(tagged_text, first, 0)


def _apply_scales(tagged_text: TaggedText, number: Cardinal, first_rank: int) -> Cardinal:
    """Extend `number` with scale words and remainders, from `_SCALE_WORDS[first_rank]` down."""
    for rank in reversed(range(first_rank, len(_SCALE_WORDS))):
        scale = SCALES[_SCALE_WORDS[rank]]
        if number.is_ordinal or not 0 < number.value < 1000:
            break
        if tagged_text.get_key(number.stop) == _SCALE_WORDS[rank]:
            number = _add_remainder(tagged_text, number.value * scale, number.stop + 1, rank)
    return number


def _add_remainder(tagged_text: TaggedText, value: int, index: int, rank: int) -> Cardinal:
    has_and, has_comma = tagged_text.get_key(index) == "and", tagged_text.get_key(index) == ","
    first = parse_below_hundred(tagged_text, index + (has_and or has_comma))
    if first is None or first.value == 0:
        return Cardinal(value, index)
    remainder = _apply_scales(tagged_text, first, rank + 1)
    # These are two numbers each: "one hundred and two hundred", "a hundred and fifty cents".
    next_key = tagged_text.get_key(remainder.stop)
    if next_key == _SCALE_WORDS[rank] or (has_and and next_key == "cents"):
        return Cardinal(value, index)
    # "Two thousand, five hundred" is one number, but not "two thousand, five of them".
    if has_comma and (remainder.value < 100 or next_key == "percent"):
        return Cardinal(value, index)
    if remainder.value >= SCALES[_SCALE_WORDS[rank]] or tagged_text.matches_cue(
        "dialled", index, remainder.stop
    ):
        return Cardinal(value, index)
    return Cardinal(value + remainder.value, remainder.stop, remainder.is_ordinal)


def parse_below_hundred(tagged_text: TaggedText, index: int) -> Cardinal | None:
    """Parse the number at `index`, excluding any following "hundred" or "thousand"."""
    key, next_key = tagged_text.get_key(index), tagged_text.get_key(index + 1)
    if key in ORDINALS:
        return Cardinal(ORDINALS[key], index + 1, True) if _is_ordinal(tagged_text, index) else None
    if key not in VALUES:
        return None
    value = VALUES[key]
    if value >= 20 and 0 < VALUES.get(next_key, 0) < 10:
        return Cardinal(value + VALUES[next_key], index + 2)
    if value >= 20 and ORDINALS.get(next_key, 10) < 10 and _is_ordinal(tagged_text, index + 1):
        return Cardinal(value + ORDINALS[next_key], index + 2, True)
    return Cardinal(value, index + 1)


def _is_ordinal(tagged_text: TaggedText, index: int) -> bool:
    """Return False for uses like "twenty first class stamps", "one second", "two and a third"."""
    key = tagged_text.get_key(index)
    if key in ("first", "second"):
        return tagged_text.matches_cue(f"{key} in order", index, index + 1)
    return not tagged_text.matches_cue("fraction", index, index + 1)
