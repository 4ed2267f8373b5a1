"""Selects the espeak-ng voice that can read a text.

A voice that lacks a script does not fail: it outputs "Chinese letter" for every character, or
spells out the letters, so that different words would get the same templates.
"""

import unicodedata
from collections import Counter

_VOICES_BY_LANGUAGE = {
    "en": "en-us",
    "nn": "nb",
    "no": "nb",
    # The plain "cmn" voice reads the pinyin of each character as English.
    "cmn": "cmn-latn-pinyin",
    "zh": "cmn-latn-pinyin",
}
# For entries with no language. espeak-ng itself switches voice for Indic scripts and Hangul.
_VOICES_BY_SCRIPT = {
    "ARABIC": "ar",
    "CYRILLIC": "ru",
    "ETHIOPIC": "am",
    "GREEK": "el",
    "HEBREW": "he",
    "KANA": "ja",
}
_HAN_LANGUAGES = ("cmn", "yue", "zh")
# The "ja" voice spells out romaji. Swahili spelling gives its letters nearly the same sounds.
_ROMAJI_VOICE = "sw"


def select_voice(text: str, language: str) -> str | None:
    """Return the name of the voice for `text`, or None if no voice can pronounce it."""
    scripts = Counter(_get_script(character) for character in text if character.isalpha())
    if "RARE_HAN" in scripts or ("HAN" in scripts and language not in _HAN_LANGUAGES):
        return None
    if language in _HAN_LANGUAGES and scripts and "HAN" not in scripts:
        return None  # espeak-ng 1.52 reads pinyin as English
    if "KANA" in scripts and language not in ("en", "ja"):
        return None
    if language == "ja" and scripts.keys() == {"LATIN"}:
        return _ROMAJI_VOICE
    if language == "en":
        for script, voice in _VOICES_BY_SCRIPT.items():
            # A lone Greek letter is a symbol, as in "β blocker".
            if scripts[script] >= (2 if script == "GREEK" else 1):
                return voice
    return _VOICES_BY_LANGUAGE.get(language, language)


def _get_script(character: str) -> str:
    name = unicodedata.name(character, "")
    if name.startswith(("CJK", "IDEOGRAPHIC")):
        # espeak-ng has readings only for the Basic Multilingual Plane, and none for "々".
        return "HAN" if name.startswith("CJK") and ord(character) <= 0xFFFF else "RARE_HAN"
    return "KANA" if "HIRAGANA" in name or "KATAKANA" in name else name.partition(" ")[0]
