"""The recognition result for one button press."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum


class RejectionReason(StrEnum):
    """Why a caption is empty, or has a gap."""

    NO_SPEECH = "no speech"
    UNCLEAR = "unclear"
    NUMBER = "number"
    NEGATION = "negation"
    LANGUAGE = "language"
    """Not English, and not made of the vocabulary's entries."""


@dataclass(frozen=True)
class Word:
    """A word or a vocabulary phrase, as the caption spells it."""

    text: str
    start_s: float
    end_s: float
    confidence: float
    is_uncertain: bool = False
    """The word is only probable, or may be another talker's. It is marked, and never signed."""
    rejection_reason: RejectionReason | None = None
    """Why the word is a gap. In a `Recognition`, the text of such a word is "[?]"."""


@dataclass(frozen=True)
class Recognition:
    """The recognized words, and the reason, if any, to request a repeat of some or all of them."""

    words: tuple[Word, ...] = ()
    rejection_reason: RejectionReason | None = None
    speaker: str | None = None
    language: str | None = None
    system_outputs: Mapping[str, str] = field(default_factory=dict)
    """Each system's individual output, by system name."""

    @property
    def text(self) -> str:
        return " ".join(word.text for word in self.words)
