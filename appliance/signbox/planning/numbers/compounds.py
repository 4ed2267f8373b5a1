"""Parser for numbers with dashes or slashes: negatives, ranges, fractions, dates, phone numbers."""

from collections.abc import Callable, Iterable, Sequence

from signbox.planning.english.tagged_text import TaggedText
from signbox.planning.english.tokenizer import CURRENCIES
from signbox.planning.numbers import asl_forms as forms
from signbox.planning.numbers.classifier import (
    FRACTIONS,
    YEAR_PATTERN,
    Number,
    parse_currency,
    parse_single_number,
)

_NumberParser = Callable[[TaggedText, int], Number | None]


def parse_number(tagged_text: TaggedText, index: int) -> Number | None:
    """Parse the number at `index`, with any minus sign and dash- or slash-separated components."""
    if tagged_text.get_key(index) in CURRENCIES and tagged_text.get_key(index + 1) == "-":  # "$-20"
        number = parse_currency(tagged_text, index, index + 2)
    elif tagged_text.get_key(index) == "minus" or _is_minus(tagged_text, index):
        number = _parse_dash_compound(tagged_text, index + 1)
    else:
        return _parse_dash_compound(tagged_text, index)
    return number and Number(f"-{number.gloss}", [forms.MINUS, *number.step_names], number.stop)


def _is_minus(tagged_text: TaggedText, index: int) -> bool:
    """Return whether token `index` is a minus sign, as in "3 to -5" but not "9-5" or "9 - 5"."""
    if tagged_text.get_key(index) != "-":
        return False
    return (
        not tagged_text.tokens[index].is_joined
        and not tagged_text.tokens[index + 1].has_leading_space
    )


def _parse_dash_compound(tagged_text: TaggedText, index: int) -> Number | None:
    numbers = _parse_delimited(tagged_text, index, "-", _parse_slash_compound)
    if len(numbers) < 2:
        return numbers[0] if numbers else None
    stop, groups = numbers[-1].stop, _get_digit_groups(tagged_text, index, numbers)
    gloss = "-".join(groups or (number.gloss for number in numbers))
    if len(numbers) == 2 and (not groups or _is_range(tagged_text, index, stop, groups)):
        return Number(
            gloss, _join_steps(forms.spell_connector("to"), (n.step_names for n in numbers)), stop
        )
    step_lists = map(
        _encode_date_field if _is_possible_date(groups) else forms.encode_digits, groups
    )
    return Number(
        gloss,
        _join_steps([forms.PAUSE], step_lists if groups else (n.step_names for n in numbers)),
        stop,
    )


def _parse_slash_compound(tagged_text: TaggedText, index: int) -> Number | None:
    numbers = _parse_delimited(tagged_text, index, "/", parse_single_number)
    if len(numbers) < 2:
        return numbers[0] if numbers else None
    stop, groups = numbers[-1].stop, _get_digit_groups(tagged_text, index, numbers)
    gloss = "/".join(groups or (number.gloss for number in numbers))
    if _is_possible_date(groups) and (
        len(numbers) == 3 or gloss[0] == "0" or tagged_text.matches_cue("date", index, stop)
    ):
        return Number(gloss, _join_steps([forms.PAUSE], map(_encode_date_field, groups)), stop)
    if gloss in FRACTIONS.values():
        return Number(gloss, forms.encode_fraction(gloss), stop)
    return Number(
        gloss, _join_steps(forms.spell_connector("over"), (n.step_names for n in numbers)), stop
    )


def _parse_delimited(
    tagged_text: TaggedText, index: int, delimiter: str, parse: _NumberParser
) -> list[Number]:
    numbers = []
    while number := parse(tagged_text, index):
        numbers.append(number)
        if tagged_text.get_key(number.stop) != delimiter or _is_minus(tagged_text, number.stop):
            break
        index = number.stop + 1
    return numbers


def _get_digit_groups(tagged_text: TaggedText, index: int, numbers: Sequence[Number]) -> list[str]:
    """Return the digit groups between delimiters, or [] if there are other tokens ("$5-$10")."""
    groups = [token.key for token in tagged_text.tokens[index : numbers[-1].stop : 2]]
    is_digits_only = numbers[-1].stop - index == 2 * len(numbers) - 1 and all(
        map(str.isdigit, groups)
    )
    return groups if is_digits_only else []


def _join_steps(separator: list[str], step_lists: Iterable[list[str]]) -> list[str]:
    return [name for step_names in step_lists for name in (*separator, *step_names)][
        len(separator) :
    ]


def _is_possible_date(groups: Sequence[str]) -> bool:
    non_year_groups = [group for group in groups if not YEAR_PATTERN.fullmatch(group)]
    has_one_year_at_most = len(non_year_groups) >= len(groups) - 1
    return (
        2 <= len(groups) <= 3 and has_one_year_at_most and all(len(g) <= 2 for g in non_year_groups)
    )


def _encode_date_field(group: str) -> list[str]:
    return (
        forms.encode_year(int(group))
        if YEAR_PATTERN.fullmatch(group)
        else forms.encode_amount(group)
    )


def _is_range(tagged_text: TaggedText, index: int, stop: int, groups: Sequence[str]) -> bool:
    if tagged_text.matches_cue("quantity", index, stop):
        return True
    if tagged_text.matches_cue("label", index, stop) or tagged_text.matches_cue(
        "date", index, stop
    ):
        return False
    if any(group[0] == "0" and len(group) > 1 for group in groups):
        return False
    return all(len(g) <= 2 or g.endswith("00") or YEAR_PATTERN.fullmatch(g) for g in groups)
