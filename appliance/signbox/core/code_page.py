"""Detection of text that was saved in another code page but decoded as Windows-1252.

A file does not record its code page, and one name is too little for statistical detection. Another
code page's letters, however, decode to symbols or to spellings that no Western language has.
"""

import re
from collections.abc import Iterable
from enum import Enum, auto
from typing import NamedTuple

from signbox.core.errors import UserError

_LETTER = "[a-zà-öø-ÿßœšž]"
_WORD = re.compile(f"{_LETTER}+", re.IGNORECASE)
_VOWEL = "[aeiouà-æè-ïò-öø-ý]"
_CONSONANT = "[b-df-hj-np-tvxzç]"

# Non-ASCII letters by language. All of a word's letters must belong to one alphabet.
_ALPHABETS = {
    language: frozenset(letters)
    for languages, letters in {
        "af nl": "áäèéêëíïóôöûü",
        "ca": "àçèéíïòóúü",
        "da nb nn no": "åæèéòóôøü",
        "de": "äéößü",
        "es eu gl": "áéíñóúü",
        "et": "äõöüšž",
        "fi sv": "åäéöü",
        "fr sq": "àâçèéêëîïôùûüÿœ",
        "fo is": "áæðéíóöúýþ",
        "it": "àèéìòù",
        "pt": "àáâãçéêíóôõúü",
        # For these, only the letters that have the same byte in the language's own code page.
        "bs cs hr hu pl sk sl": "áäéíóôöúüýšž",
        "ro tr": "âçîöü",
    }.items()
    for language in languages.split()
}

_OTHER_CODE_PAGE_LANGUAGE = re.compile(
    "ar|be|bg|bs|cs|el|fa|he|hr|hu|ja|ko|lt|lv|mk|pl|ro|ru|sk|sl|sr|th|tr|uk|ur|vi|zh"
)

# Where Western spelling has a character whose byte is a letter in another code page.
# Each comment gives that letter.
_WESTERN_CONTEXTS = {
    "â": r"â(?=[cgnq]|[blmpt][eéirt]|ine)",  # ā
    "ã": r"ã(?=[oe])|(?:(?<=[çh])|(?<=irm))ã",  # ă
    "æ": r"(?<![aeiouy])æ(?=[b-df-hj-npr-tvðþ])|(?<=[lnrtv])æ\b",  # ć
    "ç": r"ç(?=[aeioàãõöôúü]|\b)|\Bçu",  # ē, Á
    "è": (  # č
        rf"(?<={_CONSONANT})è(?={_CONSONANT}{{1,2}}e|[gq]ue|s\b)|(?<!{_VOWEL}|[krsy])è\b|\bè[rv]e\b"
        r"|(?<=[iou])è(?=(?:[cdgmrtv]|cl|[lv]r)es?\b|[mr]ement)|(?<=ygi)è"
    ),
    "ê": r"ê(?=t[eér]|ch|m[ei]|n[ec]|v|l[eé]|p[ec]|qu|[mst]s?\b)|(?<=oc)ê\b",  # ę
    "ë": r"(?:(?<=[aeiou])|(?<=ont))ë",  # ė
    "ì": r"(?:(?<=[aeio]s)|(?<=[nt]ed)|(?<=oled)|(?<=ved)|(?<=erd)|(?<=\b[ls]))ì\b",  # ě
    "î": r"î(?=[cmt]|[ln][eé]|n\b)",  # ī, Ó
    "ï": r"(?<=[aeiou])ï(?=[cdefglmnqrstvz])",  # ď
    "ð": r"(?<=[áéíóúýægr])ð|(?<=\bgu)ð|(?<=[ií])ð(?=ur)",  # đ, ğ
    "ñ": rf"(?<={_VOWEL})ñ(?={_VOWEL})",  # ń
    "ò": r"(?<=[bcilrstux])ò\b",  # ň
    "õ": r"õ(?=e[sm]?\b)",  # ő
    "ø": r"(?<![aeiou])ø(?=[bdfgjklmnprstvy])|(?<=[jnrsl])ø\b",  # ř
    "ù": r"(?:(?<=\bo)|(?<=[gp]i)|(?<=ges))ù\b",  # ů
    "û": r"(?<=o)û|û(?=[rt]e?s?\b|l[eé]|ch|re)",  # ű
    "ý": r"(?<=[hkv])ý\b|(?<=[rt]n)ý\b",  # ı
    "þ": r"\bþ(?=[áéóúýæ]|or)",  # ţ, ş
    "œ": r"œ(?=u[dfrvx]|il+(?:e|\b)|d[èe]m|so|tus)",  # ś, ú
    "ÿ": r"(?<=[aou])ÿ",  # ź, ü, я
    "š": rf"(?<={_VOWEL})š|š(?={_VOWEL})|\bš(?=[kpt][aeo])",  # ä, ö
    "ž": rf"(?<={_VOWEL})ž(?!t)|ž(?={_VOWEL})",  # é, û
}
_WESTERN_CONTEXT = re.compile("|".join(_WESTERN_CONTEXTS.values()))

_QUOTATION = re.compile(r"(?<!\w)[“„«‘](.{1,200}?)[”“»’](?!\w)")
_WESTERN_SYMBOL = re.compile(
    rf"""
    (?<!{_LETTER}) [£€¥¢°§½¼¾×÷±–—…©®™•²³·ºª] (?!{_LETTER})
    | (?<={_LETTER}) […®™©] (?!\w)
    | (?<=\bn)[°º] | [°º](?=[cf]\b) | µ(?=(?:g|l|m|mol)\b) | (?<=m)[²³](?!\w) | (?<=l)·(?=l)
    | (?<!\w)¿(?=.*\?) | (?<!\w)¡(?=.*!)
    # Dashes, which are ñ and ó in Mac Roman.
    | (?<=\w)[–—](?=\d|(?-i:[A-Z])) | (?<=\d)[–—]
    | (?<={_CONSONANT}|[wy])–(?=\w) | –(?={_CONSONANT}) | (?<=[auy])—(?=\w) | —(?=[aou])
    # Apostrophes, which are í in Mac Roman: English endings, then French and Italian elisions.
    | (?<=\w)(?<!\blu)(?<!\bpa) [’´] (?=(?:[sdmt]|ll|re|ve|am|clock|all)\b|(?-i:[A-Z]))
    | (?:(?<=\w\ws)|(?<=\win)) [’´] (?!\w)
    | (?<!\w) (?:‘(?=\w)|’(?=ti|em\b|n\b|cause|\d))
    | (?:(?<=\b[cdjlmnost])|(?<=qu|ll|un|rd)) [’´] (?=[aeiouhyà-ï])(?![ae][sz]\b|[ao]\b)
    | (?<=\b[cjlny]) [’´] (?=[ae]s?\b)
    """,
    re.VERBOSE | re.IGNORECASE,
)

# Unusual spellings are accepted if the file has at least this many typical ones for each.
_MIN_TYPICAL_RATIO = 4


class TextField(NamedTuple):
    """Text from a file that the application will store or compare."""

    text: str
    location: str
    """The file and row, for the error message."""
    language: str = "en"


class _Spelling(Enum):
    """Plausibility of a word when decoded as Windows-1252."""

    NEUTRAL = auto()
    TYPICAL = auto()
    UNUSUAL = auto()
    IMPOSSIBLE = auto()


def check_code_page(fields: Iterable[TextField]) -> None:
    """Raise `UserError` for the first of a file's `fields` that may not be Windows-1252."""
    fields_by_spelling: dict[_Spelling, list[TextField]] = {spelling: [] for spelling in _Spelling}
    for field in fields:
        if not field.text.isascii():
            for spelling in _classify_text(field.text, field.language):
                fields_by_spelling[spelling].append(field)
    suspects = fields_by_spelling[_Spelling.IMPOSSIBLE]
    unusual = fields_by_spelling[_Spelling.UNUSUAL]
    if len(fields_by_spelling[_Spelling.TYPICAL]) < _MIN_TYPICAL_RATIO * len(unusual):
        suspects += unusual
    if suspects:
        raise UserError(
            f"{suspects[0].location}: the file's encoding is not UTF-8, so '{suspects[0].text}' "
            "may be garbled; save it as UTF-8 ('CSV UTF-8' in Excel)"
        )


def _classify_text(text: str, language: str) -> list[_Spelling]:
    text = _WESTERN_SYMBOL.sub(" ", _QUOTATION.sub(r" \1 ", text))
    if not _WORD.sub("", text).isascii():
        return [_Spelling.IMPOSSIBLE]
    words = _WORD.findall(text)
    return [_classify_word(word, language) for word in words if not word.isascii()]


def _classify_word(word: str, language: str) -> _Spelling:
    letters = {letter for letter in word.lower() if not letter.isascii()}
    ambiguous_letters = letters & _WESTERN_CONTEXTS.keys()
    has_inner_capital = any(letter.isupper() and not letter.isascii() for letter in word[1:])
    if has_inner_capital and re.search("[a-z]", word):
        return _Spelling.IMPOSSIBLE
    if letters <= _ALPHABETS.get(language, frozenset()):
        return _Spelling.NEUTRAL
    is_other_script = len(word) > 1 and not re.search("[A-Za-z]", word)
    if is_other_script or not any(letters <= alphabet for alphabet in _ALPHABETS.values()):
        return _Spelling.IMPOSSIBLE
    if _OTHER_CODE_PAGE_LANGUAGE.fullmatch(language):
        return _Spelling.IMPOSSIBLE
    if not ambiguous_letters:
        return _Spelling.NEUTRAL
    is_typical = ambiguous_letters.isdisjoint(_WESTERN_CONTEXT.sub("", word.lower()))
    return _Spelling.TYPICAL if is_typical else _Spelling.UNUSUAL
