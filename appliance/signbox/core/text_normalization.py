"""Text normalization for comparing spellings."""

import unicodedata


def normalize_letters(text: str) -> str:
    """Return the letters and digits of `text`, case-folded and without accents."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))
