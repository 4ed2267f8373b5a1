"""Pronunciations as strings with one character for each phone.

Common English words come from a bundled table, and the rest from espeak-ng. Other languages' phones
are mapped to the nearest English phones.
"""

import functools
import re
import unicodedata
from collections.abc import Iterable, Sequence

from signbox.audio.synthesis import convert_to_ipa
from signbox.core.errors import UserError
from signbox.core.paths import MODELS_DIRECTORY

VOWELS = "iɪeɛæɑɔoʊuʌəɚYWO"
"""Y, W and O are the diphthongs of "my", "now" and "boy"."""
PHONES = VOWELS + "pbtdkgfvθðszʃʒCJhmnŋlɹwj"
"""C and J are the affricates of "chin" and "gin"."""
PRONUNCIATIONS_FILE = MODELS_DIRECTORY / "pronunciations.tsv"

_DIGRAPHS = {
    "eɪ": "e", "oʊ": "o", "aɪ": "Y", "aʊ": "W", "ɔɪ": "O", "tʃ": "C", "dʒ": "J", "ɚɹ": "ɚ",
    "ɜːɹ": "ɚ", "ɜː": "ɚ", "oːɹ": "ɔɹ", "iəɹ": "ɪɹ", "n̩": "ən", "\u0303": "n",
}  # fmt: skip
_DIGRAPH_PATTERN = re.compile("|".join(_DIGRAPHS))
_ALLOPHONES = {
    "ɑ": "aɒ", "ə": "ɐɜɘɤɵ", "ɪ": "ᵻɨ", "u": "yʉɯ", "ʊ": "ʏø", "ʌ": "œ",
    "b": "βɓ", "t": "ʈ", "d": "ɖɗ", "k": "q", "g": "ɡɣɢ", "f": "ɸ", "v": "ʋ", "ʃ": "ʂɕ",
    "ʒ": "ʐʑ", "C": "c", "J": "ɟ", "h": "xχħɦ", "n": "ɳɲɴ", "l": "ɭɫʎɬ", "ɹ": "rɾʁʀɽɻ", "w": "ɥ",
    "j": "ʝ",
}  # fmt: skip
_FOLDED = str.maketrans({s: phone for phone, symbols in _ALLOPHONES.items() for s in symbols})
_ENGLISH_T = str.maketrans("ɾʔ", "tt")
_WORD_PATTERN = re.compile(r"[^\s\-–—/.,!?;:\"“”()\[\]]+")


def parse_ipa(ipa: str, language: str = "en") -> str:
    """Return the `PHONES` of espeak-ng's `ipa`, without stress, length and word boundaries."""
    text = unicodedata.normalize("NFD", ipa.replace("ç", "ʃ"))
    text = text.translate(_ENGLISH_T) if language == "en" else text
    text = _DIGRAPH_PATTERN.sub(lambda match: _DIGRAPHS[match[0]], text).translate(_FOLDED)
    return "".join(symbol for symbol in text if symbol in PHONES)


def is_common(text: str) -> bool:
    """Return whether every word of `text` is in the table of common words."""
    return all(word in load_pronunciations() for word in split_words(text))


def split_words(text: str) -> list[str]:
    """Return the lower-case words of `text`. A hyphen or a period separates two words."""
    words = (word.strip("'") for word in _WORD_PATTERN.findall(text.lower().replace("’", "'")))
    return [word for word in words if word]


@functools.cache
def load_pronunciations() -> dict[str, str]:
    """Return the phones of each common English word (tools/make_pronunciations.py)."""
    lines = PRONUNCIATIONS_FILE.read_text(encoding="utf-8").splitlines()
    return dict(line.split("\t") for line in lines)


def look_up_phones(words: Iterable[str], language: str = "en") -> dict[str, str]:
    """Return the phones of each of `words`, running espeak-ng at most once. Nothing is cached."""
    table = load_pronunciations() if language == "en" else {}
    phones = {word: table.get(word, "") for word in words}
    if missing := [word for word in phones if word not in table]:
        phones |= zip(missing, generate_phones(missing, language), strict=True)
    return phones


def generate_phones(words: Sequence[str], language: str = "en") -> list[str]:
    """Return espeak-ng's phones for each of `words` in isolation, or "" for a word that fails."""
    try:
        lines = convert_to_ipa(";\n".join(words), language).splitlines()
    except UserError:
        lines = []
    if len(words) == 1:
        return [parse_ipa("".join(lines), language)]
    if len(lines) != len(words):  # a word was silent or unpronounceable, or ended a clause
        return [generate_phones([word], language)[0] for word in words]
    return [parse_ipa(line, language) for line in lines]
