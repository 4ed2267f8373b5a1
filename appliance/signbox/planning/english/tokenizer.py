"""Caption tokenizer, which expands contractions and converts symbols to words."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from signbox.planning.english.contractions import expand_contraction
from signbox.planning.plan import GAP, TextSpan

SENTENCE_ENDS = frozenset(".?")
BREAKS = SENTENCE_ENDS | {","}

_ASCII_PUNCTUATION = {
    **dict.fromkeys("’‘ʼ`´′", "'"),
    **dict.fromkeys("‐‑‒–−", "-"),
    **dict.fromkeys("—―،、", ","),
    **dict.fromkeys("।॥。۔…", "."),
    "؟": "?",
    "؛": ";",
    "٫": ".",
    "٬": ",",
    "٪": "%",
    "⁄": "/",
    "\u200b": " ",
}
_SYMBOL_WORDS = {
    "&": "and",
    "%": "percent",
    "+": "plus",
    "=": "equals",
    "×": "times",
    "#": "number",
    "°": "degrees",
    "¢": "cents",
    "@": "at",
    "<": "under",
    ">": "over",
    "±": "plus-minus",
}
CURRENCIES = {"$": "dollars", "£": "pounds", "€": "euros", "₹": "rupees", "¥": "yen"}
_ABBREVIATIONS = frozenset(
    {"mr", "mrs", "ms", "mx", "dr", "prof", "st", "apt", "ext", "vs", "dept"}
)
_RANGE_START = re.compile(r"[ap]\.?m\.?|noon|(mon|tues|wednes|thurs|fri|satur|sun)day")
_TOKEN_PATTERN = re.compile(
    r"""
    (?P<gap> \[\?\] )
    | (?P<initials> [A-Za-z] (?:\.[A-Za-z](?![A-Za-z]))+ \.? )
    | (?P<letters> [A-Za-z]+ (?:'[A-Za-z]+)* )
    | (?P<digits>
        (?: [1-9]\d{0,2} (?:,\d\d){0,3} (?:,\d{3})+ (?!\d) | \d+ | (?<![\w.])(?=\.\d) )
        (?:[.:]\d+)* )
    | (?P<dot> (?<=\w\w)\.(?=[a-z]{2}) )
    | (?P<mark> \S )
    """,
    re.VERBOSE | re.ASCII,
)


@dataclass(frozen=True, slots=True)
class Token:
    """A word, number or significant punctuation mark. The two tokens of "can't" share one span."""

    key: str
    """The lookup key: case-folded, with ASCII apostrophes and digits."""
    span: TextSpan
    text: str = ""
    """The source text if `key` consists of the caption's letters, otherwise empty."""
    is_joined: bool = False
    """Whether the token is attached to the previous one: "x-ray", "B12", "can't"."""
    has_leading_space: bool = True
    corrected_text: str = ""
    """The corrected spelling of a repaired token: "today" for "to-day"."""

    @property
    def is_numeral(self) -> bool:
        return self.key.isascii() and self.key[-1].isdigit()


def tokenize_caption(caption: str) -> list[Token]:
    """Return the tokens of `caption`, including break tokens.

    A clause break is ",". A sentence break is "." or "?", and both ends of the list have one.
    """
    ascii_text = "".join(map(_map_to_ascii, caption))
    tokens = [Token(".", (0, 0))]
    for match in _TOKEN_PATTERN.finditer(ascii_text):
        start = match.start()
        has_leading_space = start == 0 or ascii_text[start - 1] == " "
        for key, span, text in _expand_match(match, caption, tokens[-1]):
            previous = tokens[-1]
            if key in BREAKS and previous.key in BREAKS:
                tokens[-1] = replace(previous, key=max(key, previous.key))  # "?" over "." over ","
                continue
            separator = ascii_text[previous.span[1] : start] if previous.key not in BREAKS else " "
            is_joined = key not in BREAKS and separator in ("", "-", "'", "_", ".", "/")
            tokens.append(Token(key, span, text, is_joined, has_leading_space))
    if tokens[-1].key == ",":
        tokens.pop()
    if len(tokens) == 1 or tokens[-1].key not in BREAKS:
        tokens.append(Token(".", (len(caption), len(caption))))
    return tokens


def tokenize_phrase(phrase: str) -> tuple[str, ...]:
    """Return the lookup keys of `phrase`, a dictionary or vocabulary entry."""
    if phrase.isascii() and phrase.replace(" ", "").isalpha():  # fast path: thousands at startup
        return tuple(key for word in phrase.lower().split() for key in expand_contraction(word))
    tokens = tokenize_caption(unicodedata.normalize("NFC", phrase))
    return tuple(word.key for word in tokens if word.key not in BREAKS)


@lru_cache(maxsize=4096)
def _map_to_ascii(character: str) -> str:
    """Map `character` to an ASCII one of the same class, so that one regex handles every script."""
    if character.isascii():
        return character if character.isprintable() else " "
    if character in _ASCII_PUNCTUATION:
        return _ASCII_PUNCTUATION[character]
    if character.isdecimal():
        return str(int(character))
    category = unicodedata.category(character)
    if category[0] in "LM" or character in "\u00ad\u200c\u200d":
        return "X" if character.isupper() else "x"
    normalized = unicodedata.normalize("NFKC", character)
    return (
        normalized
        if len(normalized) == 1 and normalized.isascii() and category != "No"
        else character
    )


def _expand_match(
    match: re.Match[str], caption: str, previous: Token
) -> Iterator[tuple[str, TextSpan, str]]:
    """Yield (key, span, source text) for each token that `match` expands to."""
    span = match.span()
    text = caption[slice(*span)]
    if match.lastgroup == "letters":
        key = _normalize_key(text)
        if any(map(str.isalpha, key)):  # skip the joiners inside an emoji
            first, *others = expand_contraction(key)
            yield first, span, text[: len(first) if others else None] * key.startswith(first)
            yield from ((other, span, "") for other in others)
    elif match.lastgroup == "initials":
        # Keep the periods in the key, so that "U.S." never matches "us".
        yield _normalize_key(text).rstrip(".") + ".", span, text
    elif match.lastgroup == "digits":
        yield match[0], span, text
    elif match.lastgroup == "gap":
        yield GAP, span, ""
    elif match.lastgroup == "dot":
        yield "dot", span, ""
    else:
        yield from ((key, span, "") for key in _expand_symbol(match, previous))


def _normalize_key(text: str) -> str:
    normalized = unicodedata.normalize("NFKC", "".join(_ASCII_PUNCTUATION.get(c, c) for c in text))
    return "".join(c for c in normalized.casefold() if unicodedata.category(c) != "Cf")


def _expand_symbol(match: re.Match[str], previous: Token) -> list[str]:
    symbol, start = match[0], match.start()
    left, right = match.string[max(start - 1, 0) : start], match.string[start + 1 : start + 3]
    if symbol == "-":
        if _RANGE_START.fullmatch(previous.key) and (right[:1].isalnum() or right[1:].isdigit()):
            return ["to"]
        if not left.isalpha() and re.match(rf" ?(\.?\d|[{''.join(CURRENCIES)}])", right):
            return ["-"]
        return [] if left.isalnum() and right[:1].isalnum() else [","]
    if symbol == "/":
        return ["/"] if left.isdigit() and right[:1].isdigit() else ["per"] * previous.is_numeral
    if symbol in ".!":
        return [] if symbol == "." and previous.key in _ABBREVIATIONS else ["."]
    if symbol in CURRENCIES or symbol == "?":
        return [symbol]
    if symbol in _SYMBOL_WORDS:
        return [_SYMBOL_WORDS[symbol]]
    if symbol in ",;:()[]":
        return [","]
    if symbol.isnumeric():  # ½, ², ①
        normalized = unicodedata.normalize("NFKC", symbol).replace("⁄", " / ").casefold()
        return re.findall(r"\w+|/", normalized)
    return []
