"""Repairs of the speech model's systematic errors, shared by the caption and the planner.

The model emits "to-day" and "p. M.", puts commas inside numbers, and spells a digit as its
homophone. Each token keeps its span in the original text.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

from signbox.planning.english.number_words import ORDINALS, VALUES, WORD_BY_VALUE
from signbox.planning.english.rules import EnglishRules
from signbox.planning.english.tokenizer import Token

_DIGIT_HOMOPHONES = {"to": "two", "too": "two", "for": "four", "won": "one", "ate": "eight"}
_MODERN_SPELLINGS = {
    ("to", "day"): "today",
    ("to", "night"): "tonight",
    ("to", "morrow"): "tomorrow",
    ("good", "by"): "goodbye",
    ("good", "bye"): "goodbye",
}
_SYMBOL_BY_KEY = {
    **dict.fromkeys(_DIGIT_HOMOPHONES, "h"),
    **dict.fromkeys(ORDINALS, "o"),
    **dict.fromkeys(("oh", "o"), "z"),
    **dict.fromkeys(("or", "and"), "r"),
    **dict.fromkeys(("am", "a.m.", "pm", "p.m."), "m"),
    **dict.fromkeys(("hundred", "thousand", "million"), "s"),
    "o'clock": "c",
    "point": "p",
    "times": "k",
}
_SYMBOL_BY_CLASS = {"<month>": "M", "<remedy>": "k", "<period>": "k", "<unit>": "u"}

# These match the output of `classify_tokens`. Group 1 is one number.
_NUMBER_PATTERNS = (
    re.compile(r"[dtn](p,?(?:[dz]|h(?=,?d))(?:,?[dz](?![kr]))*)"),  # four point seven, five
    re.compile(r"(?<![pdz])(?<![dz],)(d(?:,?[dz]){2,}+)(?![kus]|,?r[dtn])"),  # five, five, five
    re.compile(r"(?<![dtn])([dt],(?:t|nd?|zd))m"),  # eleven, fifteen AM
    re.compile(r"(?<![dtnmc])(h)(?:nd?|zd)m"),  # for thirty PM
    re.compile(r"M(?:[dt]|n?[don]),?(n,)(?:[nt]|zd)"),  # May sixth, nineteen, sixty seven
)


def repair_tokens(tokens: Sequence[Token], english_rules: EnglishRules) -> list[Token]:
    """Return `tokens` with split words merged, and with each number's tokens made contiguous."""
    merged = _merge_split_tokens(tokens, english_rules)
    symbols = classify_tokens(merged, english_rules)
    repaired: list[Token | None] = list(merged)
    for pattern in _NUMBER_PATTERNS:
        for match in pattern.finditer(symbols):
            if {",", "h"} & set(match[1]):
                for index in range(*match.span(1)):
                    repaired[index] = _repair_number_token(merged[index])
    return [token for token in repaired if token]


def classify_tokens(tokens: Sequence[Token], english_rules: EnglishRules) -> str:
    """Return one symbol for each token, so that a regular expression can match a token sequence.

    d is a digit, t a number from 10 to 12, n any other number, s a scale, o an ordinal, z "oh",
    h a digit's homophone, p "point", m AM or PM, c "o'clock", M a month, k a noun that is counted,
    u a unit of measure, r "or" or "and", "," a comma, "." a sentence's end, and x anything else.
    """
    return "".join(_classify_token(token, english_rules) for token in tokens)


def _classify_token(token: Token, english_rules: EnglishRules) -> str:
    key = token.key
    if key in VALUES or (token.is_numeral and len(key) <= 2 and key.isdigit()):
        value = VALUES[key] if key in VALUES else int(key)
        return "n" if value > 12 or (key[0] == "0" and key != "0") else "dt"[value >= 10]
    if token.is_numeral:
        return "n"
    if key in (",", ".", "?"):
        return "," if key == "," and not token.has_leading_space else "."
    classes = english_rules.classes.get(key, frozenset())
    by_class = (symbol for name, symbol in _SYMBOL_BY_CLASS.items() if name in classes)
    return _SYMBOL_BY_KEY.get(key) or next(by_class, "x")


def _repair_number_token(token: Token) -> Token | None:
    if token.key == ",":
        return None
    if token.key.isdigit() and len(token.key) == 1:  # only number words parse as a digit string
        return replace(token, key=WORD_BY_VALUE[int(token.key)], text="")
    if token.key in _DIGIT_HOMOPHONES:
        return replace(token, key=_DIGIT_HOMOPHONES[token.key], text="")
    return token


def _merge_split_tokens(tokens: Sequence[Token], english_rules: EnglishRules) -> list[Token]:
    merged: list[Token] = []
    for token in tokens:
        if token.is_joined and (spelling := _MODERN_SPELLINGS.get((merged[-1].key, token.key))):
            merged[-1] = _merge_pair(merged[-1], token, spelling, spelling)
        elif token.key == "m" and (index := _find_meridiem_start(merged, english_rules)):
            merged[index:] = [_merge_pair(merged[index], token, f"{merged[index].key}.m.")]
        else:
            merged.append(token)
    return merged


def _find_meridiem_start(tokens: Sequence[Token], english_rules: EnglishRules) -> int | None:
    """Return the index of the "a" or "p" that ends `tokens`, if a time precedes it."""
    index = len(tokens) - 1 - (tokens[-1].key in (".", ","))
    if index < 1 or tokens[index].key not in ("a", "p"):
        return None
    preceding = classify_tokens(tokens[max(index - 2, 0) : index], english_rules)
    return index if re.search(r"[dtnc],?$", preceding) else None


def _merge_pair(first: Token, last: Token, key: str, spelling: str = "") -> Token:
    spelling = spelling.capitalize() if first.text.istitle() else spelling
    return replace(
        first, key=key, span=(first.span[0], last.span[1]), text="", corrected_text=spelling
    )
