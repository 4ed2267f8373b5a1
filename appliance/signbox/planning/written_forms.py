"""Inverse text normalization: "four thirty p m" becomes "4:30 PM".

Numbers are parsed with the planner's tokenizer and number grammar, so the caption and the signs are
always consistent.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from signbox.planning.english.number_words import SCALES
from signbox.planning.english.rules import evaluate_rules, load_english_rules
from signbox.planning.english.tagged_text import TaggedText
from signbox.planning.numbers.classifier import Number, NumberKind, parse_single_number
from signbox.planning.plan import TextSpan

_MERIDIEMS = {"am": "AM", "a.m.": "AM", "pm": "PM", "p.m.": "PM"}
_PHONE_GROUP_LENGTHS = {7: (3, 4), 10: (3, 3, 4), 11: (1, 3, 3, 4)}
"""Digit group lengths, keyed by the phone number's digit count."""
_CARD_DIGIT_COUNT = 16
_TEXT_REPAIRS = (
    (re.compile(r"(?<![\w.'’-])i(?=['’](?:m|ll|ve|d)\b|[ ,?!]|\.?$)"), "I"),
    (re.compile(r"(?<=[,.?!])(?<!\.\.)[,.]+(?<!\.\.\.)(?= |$)"), ""),  # ",,", but not an ellipsis
)


@dataclass(frozen=True)
class Replacement:
    """New text for a span of a transcript."""

    span: TextSpan
    text: str
    is_number: bool = False


def find_replacements(transcript: str) -> list[Replacement]:
    """Return the disjoint replacements for `transcript`, in order. Every number has one."""
    replacements = list(_rewrite_tokens(TaggedText(transcript, load_english_rules()), transcript))
    covered_offsets = {
        offset for replacement in replacements for offset in range(*replacement.span)
    }
    for pattern, text in _TEXT_REPAIRS:
        matches = (
            match for match in pattern.finditer(transcript) if match.start() not in covered_offsets
        )
        replacements += [Replacement(match.span(), text) for match in matches]
    return sorted(replacements, key=lambda replacement: replacement.span)


def normalize_text(transcript: str) -> str:
    """Return `transcript` with all of its replacements made."""
    return apply_replacements(transcript, find_replacements(transcript), (0, len(transcript)))


def apply_replacements(transcript: str, replacements: Sequence[Replacement], span: TextSpan) -> str:
    """Return `span` of `transcript`, with those of the ordered `replacements` that start in it."""
    text, offset = "", span[0]
    for replacement in replacements:
        if span[0] <= replacement.span[0] < span[1]:
            text += transcript[offset : replacement.span[0]] + replacement.text
            offset = replacement.span[1]
    return text + transcript[offset : span[1]]


def _rewrite_tokens(tagged_text: TaggedText, transcript: str) -> Iterator[Replacement]:
    index = 1
    while index < len(tagged_text.tokens):
        token = tagged_text.tokens[index]
        start = index + (
            token.key == "a" and tagged_text.get_key(index + 1) in SCALES
        )  # "a hundred"
        number = parse_single_number(tagged_text, start)
        if number and (text := _format_number(tagged_text, start, number, transcript)):
            suffix, index = _format_suffix(tagged_text, number, transcript)
            yield Replacement(
                (token.span[0], _find_end_offset(tagged_text, index, transcript)),
                text + suffix,
                True,
            )
        else:
            if token.corrected_text:
                yield Replacement(token.span, token.corrected_text)
            index += 1


def _find_end_offset(tagged_text: TaggedText, stop: int, transcript: str) -> int:
    """Return the offset after token `stop` - 1, with the periods that follow a "p.m."."""
    end = tagged_text.tokens[stop - 1].span[1]
    if tagged_text.get_key(stop - 1) in _MERIDIEMS:
        end = len(transcript) - len(transcript[end:].lstrip("."))
    return end


def _format_suffix(tagged_text: TaggedText, number: Number, transcript: str) -> tuple[str, int]:
    """Return "%" or " PM" if one follows `number`, and the index of the next token."""
    key = tagged_text.get_key(number.stop)
    if key == "percent":
        return "%", number.stop + 1
    if key not in _MERIDIEMS or (key == "am" and tagged_text.get_key(number.stop + 1) == "i"):
        return "", number.stop
    end = _find_end_offset(tagged_text, number.stop + 1, transcript)
    next_tags = tagged_text.tags[number.stop + 1]
    starts_sentence = "<capital>" in next_tags and next_tags.isdisjoint({"<weekday>", "<month>"})
    has_period = transcript[end - 1] == "."
    ends_sentence = has_period and (starts_sentence or tagged_text.get_key(number.stop + 1) == ".")
    return f" {_MERIDIEMS[key]}{'.' * ends_sentence}", number.stop + 1


def _format_number(
    tagged_text: TaggedText, start: int, number: Number, transcript: str
) -> str | None:
    """Return the written form, or None if the words at `start` read better as they are."""
    tokens = tagged_text.tokens[start : number.stop]
    keys = [token.key for token in tokens]
    if all((token.is_numeral and token.text) or token.key == "$" for token in tokens):
        return transcript[tokens[0].span[0] : tokens[-1].span[1]]
    match number.kind:
        case NumberKind.COUNT if _should_rewrite_count(tagged_text, start, number):
            return _format_count(number.gloss, keys)
        case NumberKind.MONEY if keys[-1].startswith("cent") and number.gloss.startswith("$0."):
            return f"{int(number.gloss[3:])} {keys[-1]}"
        case NumberKind.MONEY:
            return "$" + _format_count(number.gloss[1:], keys, min_grouped_digits=4)
        case NumberKind.TIME:
            return number.gloss if len(keys) > 1 else number.gloss.removesuffix(":00")
        case NumberKind.DIGITS:
            return _format_digits(tagged_text, start, number)
        case NumberKind.ORDINAL if _should_rewrite_ordinal(tagged_text, start, number):
            return number.gloss
        case NumberKind.VERBATIM:
            return number.gloss
    return None


def _format_count(numeral: str, keys: list[str], min_grouped_digits: int = 5) -> str:
    integer_part, point, decimals = numeral.partition(".")
    if (
        "million" in keys
        and integer_part.endswith("000000")
        and not point
        and min_grouped_digits > 4
    ):
        return f"{integer_part[:-6]} million"
    if (
        integer_part.isdigit()
        and len(integer_part) >= min_grouped_digits
        and integer_part[0] != "0"
    ):
        integer_part = f"{int(integer_part):,}"
    return (integer_part or "0") + point + decimals  # ".5" is too easily read as 5


def _format_digits(tagged_text: TaggedText, start: int, number: Number) -> str:
    digits = number.gloss.replace(" ", "")
    if len(digits) == _CARD_DIGIT_COUNT:
        return " ".join(re.findall("....", digits))
    lengths = _PHONE_GROUP_LENGTHS.get(len(digits))
    if (
        not lengths
        or not digits.isdigit()
        or tagged_text.matches_cue("reference number", start, number.stop)
    ):
        return digits
    groups = re.fullmatch("".join(f"(.{{{length}}})" for length in lengths), digits)
    return (
        "-".join(groups.groups()) if groups and (len(digits) < 11 or digits[0] == "1") else digits
    )


def _should_rewrite_count(tagged_text: TaggedText, start: int, number: Number) -> bool:
    """Return False for the pronoun "one", and for a set phrase such as "one moment"."""
    if number.stop > start + 1:
        return True
    rules = (
        tagged_text.english_rules.senses["one",] if tagged_text.get_key(start) == "one" else None
    )
    is_pronoun = rules and evaluate_rules(rules, tagged_text.tags, start, number.stop) != "number"
    return not is_pronoun and not tagged_text.matches_cue("number in a phrase", start, number.stop)


def _should_rewrite_ordinal(tagged_text: TaggedText, start: int, number: Number) -> bool:
    is_small = number.gloss in ("1st", "2nd", "3rd") and not tagged_text.tokens[start].is_numeral
    return not is_small or tagged_text.matches_cue("numbered ordinal", start, number.stop)
