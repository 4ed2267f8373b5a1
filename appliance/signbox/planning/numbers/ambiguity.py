"""Detection of numbers that a transcript's punctuation or homophones make ambiguous."""

import re

from signbox.planning.english.number_words import VALUES
from signbox.planning.english.rules import load_english_rules
from signbox.planning.english.tagged_text import TaggedText
from signbox.planning.english.token_repairs import classify_tokens
from signbox.planning.plan import TextSpan

# These match the output of `classify_tokens`, with R for a multiple of ten from 20 to 90, H for a
# numeral that is a multiple of 100, D for one with decimals, and L for any other of 3 to 6 digits.
_AMBIGUITY_PATTERNS = (
    re.compile(r"(?<!M)R,d(?![dz])"),  # "twenty, seven" may be 27
    re.compile(r"[sH],[dtnR](?!d?s)"),  # "one hundred, twenty" may be 120
    re.compile(r"D,du"),  # "4.7, 5 percent" may be 4.75%
    re.compile(r"(?<![dt])[nR]d?m"),  # "thirty PM"
    # "five to one four nine"
    re.compile(r"d,?h,?[dz]{3,}|[dz]{2,},?h,?[dz]{2,}|[dz]{3,},?h(?=\.)"),
    re.compile(r"(?<=\.)z,d(?:,?[dz]){3,}"),  # "Oh, seven, nine, two, two" may start with 0
    re.compile(r"(?<=\.)h,?(?:L(?=\.)|(?!d[dz]{6}(?:[dz]{3})?(?![dz]))[dz]{3,})"),  # "For 842."
)


def find_ambiguous_numbers(transcript: str) -> list[TextSpan]:
    """Return the spans of `transcript` that could be read as either of two numbers."""
    tagged_text = TaggedText(transcript, load_english_rules())
    token_symbols = zip(
        tagged_text.tokens,
        classify_tokens(tagged_text.tokens, tagged_text.english_rules),
        strict=True,
    )
    symbols = "".join(_refine_symbol(token.key, symbol) for token, symbol in token_symbols)
    matches = (match for pattern in _AMBIGUITY_PATTERNS for match in pattern.finditer(symbols))
    return [
        (tagged_text.tokens[m.start()].span[0], tagged_text.tokens[m.end() - 1].span[1])
        for m in matches
    ]


def _refine_symbol(key: str, symbol: str) -> str:
    digits = str(VALUES.get(key, key)).replace(",", "")
    patterns = {"R": "[2-9]0", "H": r"[1-9]\d*00", "D": r"\d+\.\d", "L": r"\d{3,6}"}
    refined = next((s for s, pattern in patterns.items() if re.fullmatch(pattern, digits)), None)
    if refined or symbol != "n":
        return refined or symbol
    return "n" if digits.isdigit() else "x"  # a time such as 3:30 is complete
