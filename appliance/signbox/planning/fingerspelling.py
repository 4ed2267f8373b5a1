"""Fingerspelling of text that can be transliterated safely to A-Z and 0-9."""

import string
import unicodedata
from dataclasses import replace

from signbox.notation.steps import Step
from signbox.planning.english.tokenizer import Token
from signbox.planning.plan import SignSegment, TextSpan

# Passport transliterations of letters that have no Unicode decomposition.
_LIGATURES = str.maketrans(
    {"Æ": "AE", "Œ": "OE", "Ø": "O", "Ł": "L", "Đ": "D", "Ð": "D", "Þ": "TH", "Ħ": "H", "ẞ": "SS"}
)
_MODIFIER_LETTERS = "ʻʼʽʾʿ"
ALPHABET = (*(f"letter {c}" for c in string.ascii_uppercase), *(f"digit {n}" for n in range(10)))


def fold_to_ascii(text: str) -> str | None:
    """Return the letters and digits of `text` in uppercase ASCII, or None if any has no mapping."""
    normalized = unicodedata.normalize("NFKD", text).upper().translate(_LIGATURES)
    characters = "".join(c for c in normalized if c.isalnum() and c not in _MODIFIER_LETTERS)
    return characters if characters.isascii() else None


def spell_text(text: str, span: TextSpan) -> list[SignSegment]:
    """Spell `text`, which does not appear in the caption. Each letter highlights all of `span`."""
    return _mark_word_end(
        [SignSegment(_make_step(letter), span) for letter in fold_to_ascii(text) or ""]
    )


def spell_token(token: Token) -> list[SignSegment]:
    """Spell `token`, highlighting each letter in turn. Return [] if it cannot be spelled."""
    if not token.text or fold_to_ascii(token.text) is None:
        return spell_text(token.key, token.span)
    return _mark_word_end(
        [
            SignSegment(_make_step(letter), (offset, offset + 1))
            for offset, character in enumerate(token.text, token.span[0])
            for letter in fold_to_ascii(character) or ""
        ]
    )


def _make_step(letter: str) -> Step:
    return Step(f"{'digit' if letter.isdigit() else 'letter'} {letter}", ends_word=False)


def _mark_word_end(segments: list[SignSegment]) -> list[SignSegment]:
    if segments:
        segments[-1] = replace(segments[-1], step=replace(segments[-1].step, ends_word=True))
    return segments
