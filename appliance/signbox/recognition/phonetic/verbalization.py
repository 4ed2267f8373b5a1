"""Possible spoken forms of a written word, such as "one fourteen dollars" for "$114"."""

import itertools
import re
from collections.abc import Iterator, Sequence

from signbox.planning.english.number_words import ORDINALS, SCALES, WORD_BY_VALUE
from signbox.recognition.phonetic.pronunciation import look_up_phones, split_words

Readings = list[str]
"""Alternatives for one part of a word, each of zero or more spoken words."""

_ORDINAL_BY_VALUE = {value: word for word, value in ORDINALS.items()}
_MAX_MIXED_DIGITS = 7
"""A longer numeral is read in single digits or in pairs, but not in a mixture."""
_MAX_CARDINAL_DIGITS = 9
_PART_PATTERN = re.compile(
    r"""
    \$ (?P<dollars> [0-9][0-9,]* ) (?: \. (?P<cents> [0-9]{2} ) (?![0-9]) | (?![0-9.,]*[0-9]) )
    | (?P<ordinal> [0-9]{1,2} ) (?:st|nd|rd|th)\b
    | (?P<numeral> [0-9]+ (?:,[0-9]{3})* )
    | (?P<mark> (?<=[0-9]) [/-] (?=[0-9]) | \. (?=[0-9]) | [%&$] )
    | (?P<letters> [^\W0-9_]+ (?:['’][^\W0-9_]+)* )
    """,
    re.VERBOSE,
)
_MARK_READINGS = {
    "/": ["", "slash", "over"],
    "-": ["", "dash", "to"],
    ".": ["point", ""],
    "%": ["percent"],
    "&": ["and"],
    "$": [""],
}
_MAX_INITIALISM_LETTERS = 5


def list_readings(word: str) -> list[Readings]:
    """Return the readings of each part of `word`, in spoken order."""
    parts: list[Readings] = []
    for match in _PART_PATTERN.finditer(word):
        if match["dollars"]:
            parts += [_read_numeral(match["dollars"]), ["dollars", "dollar", "dollars and", ""]]
            if match["cents"]:
                parts[-2] += [""] * (match["dollars"] == "0")
                cents = _read_numeral(match["cents"]) + _read_numeral(str(int(match["cents"])))
                parts += [cents + [""] * (match["cents"] == "00"), ["cents", ""]]
        elif match["ordinal"]:
            parts.append(_read_ordinal(int(match["ordinal"])))
        elif match["numeral"]:
            is_on_the_hour = word[: match.end()].endswith(":00")
            parts.append(["", "o'clock"] if is_on_the_hour else _read_numeral(match["numeral"]))
        elif match["mark"]:
            parts.append(_MARK_READINGS[match["mark"]])
        else:
            parts.append(_read_letters(match["letters"]))
    return parts


def look_up_word_phones(words: Sequence[str], language: str = "en") -> list[str]:
    """Return the phones of each of the written `words`, in its most usual reading."""
    spoken = [
        " ".join(part[0] for part in list_readings(word)).split()
        if language == "en"
        else split_words(word)
        for word in words
    ]
    table = look_up_phones((part for parts in spoken for part in parts), language)
    return ["".join(table[part] for part in parts) for parts in spoken]


def _read_letters(letters: str) -> Readings:
    readings = [" ".join(split_words(letters))]
    if readings == ["zero"]:  # the decoder writes this for "oh" too
        return ["zero", "oh"]
    is_initialism = letters.isupper() and letters.isalpha()
    if letters.lower() in ("a", "am") or (
        is_initialism and len(letters) <= _MAX_INITIALISM_LETTERS
    ):
        readings.append(" ".join("ay" if c == "a" else c for c in letters.lower()))
    return readings


def _read_numeral(numeral: str) -> Readings:
    digits = numeral.replace(",", "")
    readings = []
    if len(digits) <= _MAX_CARDINAL_DIGITS and digits[0] != "0":
        readings += [_read_cardinal(int(digits), conjunction) for conjunction in ("", "and ")]
        readings += ["a" + each[3:] for each in readings if re.match("one (hund|thou)", each)]
        readings += _read_ordinal(int(digits)) if int(digits) <= 31 else []  # "May 3"
    for groups in _split_digits(digits):
        reading = " ".join(map(_read_group, groups))
        readings += [
            reading,
            reading.replace("zero", "oh"),
            reading.replace("zero zero", "hundred"),
        ]
    singles = " ".join(WORD_BY_VALUE[int(digit)] for digit in digits)
    doubled = re.sub(r"\b(\w+) \1\b", r"double \1", singles)
    return list(dict.fromkeys([*readings, doubled, doubled.replace("zero", "oh")]))


def _split_digits(digits: str) -> Iterator[list[str]]:
    """Yield the divisions of `digits` into groups of one or two."""
    if len(digits) > _MAX_MIXED_DIGITS:
        yield list(digits)
        yield ["".join(pair) for pair in itertools.batched(digits, 2, strict=False)]
    elif not digits:
        yield []
    else:
        for length in range(1, min(len(digits), 2) + 1):
            yield from ([digits[:length], *rest] for rest in _split_digits(digits[length:]))


def _read_group(digits: str) -> str:
    if digits[0] == "0":
        return " ".join(WORD_BY_VALUE[int(digit)] for digit in digits)
    return _read_cardinal(int(digits), "")


def _read_cardinal(value: int, conjunction: str) -> str:
    if value in WORD_BY_VALUE:
        return WORD_BY_VALUE[value]
    for name, scale in SCALES.items():
        if value >= scale:
            count, rest = divmod(value, scale)
            tail = (
                f" {conjunction * (rest < 100)}{_read_cardinal(rest, conjunction)}" if rest else ""
            )
            return f"{_read_cardinal(count, conjunction)} {name}{tail}"
    return f"{WORD_BY_VALUE[value - value % 10]} {WORD_BY_VALUE[value % 10]}"


def _read_ordinal(value: int) -> Readings:
    if value in _ORDINAL_BY_VALUE or value == 0:
        return [_ORDINAL_BY_VALUE.get(value, "zeroth")]
    return [f"{WORD_BY_VALUE[value - value % 10]} {_ORDINAL_BY_VALUE[value % 10]}"]
