"""The avatar's input: steps and their nonmanual markers."""

from dataclasses import dataclass
from enum import StrEnum


class NonmanualMarker(StrEnum):
    """The clause type that the eyebrows and head mark."""

    STATEMENT = "statement"
    YES_NO_QUESTION = "yes-no question"
    WH_QUESTION = "wh question"
    NEGATION = "negation"


@dataclass(frozen=True)
class Step:
    """One sign, letter or number form."""

    name: str
    """The key in the sign dictionary: a gloss, "letter A", "digit 3" or "number 15"."""
    marker: NonmanualMarker = NonmanualMarker.STATEMENT
    ends_word: bool = True
    """False inside a spelled word or a number, where the hand does not pause."""
