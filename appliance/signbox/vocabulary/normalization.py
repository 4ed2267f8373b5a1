"""Normalization of words for display, comparison and file names."""

import hashlib
import re
import sys
import unicodedata
from collections.abc import Iterable
from functools import cached_property

from signbox.core.errors import UserError
from signbox.vocabulary.limits import MAX_WORD_CHARACTERS

CLIP_SUFFIXES = (".mp4", ".mov", ".webm", ".gif", ".png", ".jpg", ".jpeg")

# Invisible marks from editors and web pages. Joiners are excluded, since they affect shaping.
_INVISIBLE_PATTERN = re.compile("[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")
_WINDOWS_RESERVED_PATTERN = re.compile(
    r'[<>:"/\\|?*\x00-\x1f\x7f-\x9f\ud800-\udfff]|^[.~]|[. ]$'
    r"|^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$)).",
    re.IGNORECASE,
)
# Replacement characters, and UTF-8 that was decoded as Windows-1252.
_MOJIBAKE_PATTERN = re.compile(
    r"\ufffd|\?\?.*\w|\?[^\W\d]|^\?|\s\?\?"
    r"|[ÂÃÄÅÎÏÐÑØÙ][\x80-\xbf€‚ƒ„†‡ˆ‰‹Œ•˜™›œŸ]|[ÂÃÐ][ŠšŽž“”‘’–—…]|à[¤-¹]\S|â€"
)
_ENCODING_HINT = "save in the 'CSV UTF-8' encoding, or as .xlsx"
_METADATA_FILE_NAMES = {"thumbs.db", "desktop.ini", "__macosx", "icon\r"}
_MAX_NAME_BYTES = 200


def normalize_text(text: str) -> str:
    """Convert `text` to NFC, collapse whitespace and remove invisible characters."""
    normalized = (
        text if text.isascii() else unicodedata.normalize("NFC", _INVISIBLE_PATTERN.sub("", text))
    )
    return " ".join(normalized.split())


def make_key(text: str) -> str:
    """Return a comparison key for `text` that ignores case, spacing and Unicode composition."""
    return normalize_text(text.casefold()).replace("’", "'")


def validate_word(text: str, *, is_removal: bool = False) -> str:
    """Return `text` normalized. Raise `UserError` if it cannot be spoken or captioned.

    With `is_removal`, mojibake is accepted, so that a garbled entry in the store can be named.
    """
    word = normalize_text(text)
    if len(word) > MAX_WORD_CHARACTERS:
        raise UserError(f"'{word[:30]}…' is longer than {MAX_WORD_CHARACTERS} characters")
    if _MOJIBAKE_PATTERN.search(word) and not (is_removal and "?" not in word):
        raise UserError(f"letters of '{word}' were lost in saving; {_ENCODING_HINT}")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in word):
        raise UserError(f"'{word}' holds a control character")
    if not any(character.isalnum() for character in word):
        hint = "" if word.isascii() else f"; if you typed one, {_ENCODING_HINT}"
        raise UserError(f"'{word}' has no letter or digit{hint}")
    return word


def is_metadata_file(name: str) -> bool:
    """Return whether `name` is a metadata file from macOS, Windows, Android or Office."""
    return name.startswith((".", "~$")) or name.casefold() in _METADATA_FILE_NAMES


def check_locale(name: str) -> None:
    """Reject a non-ASCII `name` outside a UTF-8 locale, where intact files would seem missing."""
    if not name.isascii() and sys.getfilesystemencoding() != "utf-8":
        raise UserError("the vocabulary's file names need a UTF-8 locale; set LC_ALL=C.UTF-8")


def sanitize_name(name: str) -> str:
    """Return `name` made valid on any USB file system. A valid name is returned unchanged."""
    truncated = (
        normalize_text(name).encode(errors="replace")[:_MAX_NAME_BYTES].decode(errors="ignore")
    )
    sanitized = _WINDOWS_RESERVED_PATTERN.sub("_", truncated)
    return sanitized if sanitized and not is_metadata_file(sanitized) else f"_{sanitized}"


def encode_directory_name(word: str) -> str:
    """Return a portable directory name that is unique to `word`."""
    name = _WINDOWS_RESERVED_PATTERN.sub(
        lambda match: f"%{ord(match[0]):02X}", word.replace("%", "%25")
    )
    if sanitize_name(name) == name:
        return name
    return f"{sanitize_name(name)[:40]}~{hashlib.sha256(make_key(word).encode()).hexdigest()[:12]}"


class WordFinder:
    """Maps file and directory names to words, although names cannot contain '?' or '/'."""

    def __init__(self, words: Iterable[str]) -> None:
        self._words = list(words)
        self._exact_index = {make_key(word): word for word in self._words}
        self._exact_index |= {make_key(encode_directory_name(word)): word for word in self._words}

    @cached_property
    def _fuzzy_index(self) -> dict[str, list[str]]:
        words: dict[str, list[str]] = {}
        for word in self._words:
            words.setdefault(_strip_punctuation(word), []).append(word)
        return words

    def find(self, name: str) -> str | None:
        """Return the word for `name`, or None if there is no unique match."""
        if exact_match := self._exact_index.get(make_key(name)):
            return exact_match
        candidates = self._fuzzy_index.get(_strip_punctuation(name), [])
        return candidates[0] if len(candidates) == 1 else None


def _strip_punctuation(text: str) -> str:
    """Return the key of `text` without punctuation, which file names omit or map to '_' or '-'."""
    characters = (" " if unicodedata.category(c)[0] == "P" else c for c in make_key(text))
    return " ".join("".join(characters).split())
