"""Spelling suggestions for error messages."""

import difflib
from collections.abc import Iterable

_MIN_SIMILARITY = 0.7


def format_suggestion(text: str, choices: Iterable[str]) -> str:
    """Return a "did you mean" suffix for the closest match to `text` in `choices`, or ""."""
    nearest = difflib.get_close_matches(text, choices, n=1, cutoff=_MIN_SIMILARITY)
    return f" (did you mean '{nearest[0]}'?)" if nearest else ""
