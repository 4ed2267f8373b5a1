"""Spelling variants that an English-only decoder might output for a word."""

import itertools
import re
import unicodedata
from collections.abc import Iterable

from rapidfuzz.distance import Indel
from text_to_num import alpha2digit

from signbox.core.text_normalization import normalize_letters

# The nearest English spelling of each IPA phone. Other characters are unchanged or dropped.
_PHONES_BY_SPELLING = {
    "a": "ɑɐæʌəɜɒʕ", "e": "ɛɘøœ", "i": "ɪɨᵻ", "o": "ɔɵɤ", "u": "ʊʉɯyʏ",
    "b": "βɓ", "ch": "cç", "d": "ɖɗ", "f": "ɸ", "g": "ɡɣɢ", "h": "ʰʱɦħ", "j": "ɟʒʑ",
    "k": "q", "kh": "xχ", "l": "ɭɫʎɬ", "n": "ɳɲɴ\u0303", "ng": "ŋ", "r": "ɾɹʁʀɽɻɚ",
    "sh": "ʃʂɕ", "t": "ʈ", "th": "θð", "v": "ʋ", "w": "ɥ", "y": "jʝ", "z": "ʐ",
}  # fmt: skip
_IPA_TO_LATIN = str.maketrans(
    {sound: latin for latin, sounds in _PHONES_BY_SPELLING.items() for sound in sounds}
)
_CLUSTERS = {"tsh": "ch", "dj": "j", "chh": "ch", "aː": "aa", "iː": "ee", "uː": "oo"}
_PHONETIC_FOLDING = str.maketrans("cqzjy", "kksgi", "hw")


def convert_to_numerals(text: str) -> str:
    """Return `text` with number words as numerals: "twenty one" becomes "21"."""
    return str(alpha2digit(text, "en", threshold=0))


def make_comparison_key(text: str) -> str:
    """Return a key that is equal for "Eight." and "8", but not "1.5" and "15" or "el" and "él"."""
    normalized = (
        unicodedata.normalize("NFC", convert_to_numerals(text)).casefold().replace("’", "'")
    )
    return re.sub(r"[\s\-\"!?]|[.,;:](?!\d)", "", normalized) or normalized


def compute_spelling_similarity(first_texts: Iterable[str], second_texts: Iterable[str]) -> float:
    """Return the highest phonetic similarity, from 0 to 1, over all pairs from the two lists."""

    def make_phonetic_keys(texts: Iterable[str]) -> set[str]:
        return {
            normalize_letters(text).replace("ph", "f").translate(_PHONETIC_FOLDING)
            for text in texts
        }

    pairs = itertools.product(make_phonetic_keys(first_texts), make_phonetic_keys(second_texts))
    return max((float(Indel.normalized_similarity(*pair)) for pair in pairs), default=0.0)


def convert_ipa_to_latin(pronunciation: str) -> str:
    """Return IPA `pronunciation` in English spelling: "pˈaːni" becomes "paani"."""
    text = unicodedata.normalize("NFD", pronunciation).translate(_IPA_TO_LATIN)
    for cluster, latin in _CLUSTERS.items():
        text = text.replace(cluster, latin)
    return " ".join(re.sub("[^a-z ]", "", text).split())


def list_english_spellings(word: str) -> list[str]:
    """Return `word` in lower case, capitalized, as typed and in numerals, in that order."""
    lower = word.lower().rstrip(".!?")
    return list(
        dict.fromkeys([lower, lower.capitalize(), word.rstrip(".!?"), convert_to_numerals(lower)])
    )


def list_romanized_spellings(romanized: str) -> list[str]:
    """Return spellings of `romanized`, first with single-letter long vowels, the usual form."""
    short = romanized.replace("aa", "a").replace("ee", "i").replace("oo", "u")
    return list(dict.fromkeys([short, short.capitalize(), romanized.capitalize()]))
