"""Parses the language column, which may contain a language name or a code."""

import re
import unicodedata

from signbox.core.errors import UserError
from signbox.core.suggestions import format_suggestion
from signbox.vocabulary.normalization import make_key

_NAMES_BY_CODE = {
    "ar": "arabic العربية",
    "bn": "bengali bangla বাংলা",
    "de": "german deutsch deu ger",
    "en": "english eng",
    "es": "spanish español spa",
    "fa": "persian farsi",
    "fr": "french français fra fre",
    "gu": "gujarati",
    "hi": "hindi हिन्दी हिंदी hin",
    "it": "italian italiano",
    "ja": "japanese 日本語 jp jpn",
    "kn": "kannada",
    "ko": "korean",
    "ml": "malayalam",
    "mr": "marathi",
    "ne": "nepali",
    "nl": "dutch nederlands",
    "no": "norwegian norsk bokmål nynorsk nor nob nno",
    "pa": "punjabi",
    "pl": "polish polski",
    "pt": "portuguese português",
    "ru": "russian",
    "sw": "swahili",
    "ta": "tamil",
    "te": "telugu",
    "tr": "turkish",
    "uk": "ukrainian",
    "ur": "urdu",
    "vi": "vietnamese",
    "yue": "cantonese 粵語 廣東話 zh-yue zh-hk",
    "zh": "chinese mandarin 中文 普通话 cn chi zho",
}
_CODES_BY_NAME = {name: code for code, names in _NAMES_BY_CODE.items() for name in names.split()}


def parse_language_code(text: str) -> str:
    """Return the ISO 639 code for `text`, such as 'hi', 'hi-IN' or 'Hindi'. Blank means 'en'."""
    name = make_key(unicodedata.normalize("NFKC", text)).removesuffix(".") or "en"
    if name in _CODES_BY_NAME:
        return _CODES_BY_NAME[name]
    if code := re.fullmatch(r"([a-z]{2,3})([-_][a-z0-9]{2,8})*", name):
        return code[1]
    hint = format_suggestion(name, _CODES_BY_NAME)
    raise UserError(f"'{text}' is not a language{hint}; write a code such as en, hi or fr")
