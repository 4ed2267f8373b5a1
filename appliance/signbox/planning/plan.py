"""The data types of a plan, which describes how each word of a caption is displayed."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from signbox.notation.steps import Step

ItemKind = Literal["sign", "number", "spelled", "clip", "caption"]
TextSpan = tuple[int, int]
"""A range of characters in the caption."""
GAP = "[?]"
"""Caption placeholder for speech that was not recognized."""


@dataclass(frozen=True)
class SignSegment:
    """One avatar step and the caption span to highlight during it."""

    step: Step
    span: TextSpan


@dataclass(frozen=True)
class PlanItem:
    """A word or a phrase. Every word of the caption is in exactly one."""

    text: str
    span: TextSpan
    kind: ItemKind
    gloss: str | None = None
    segments: tuple[SignSegment, ...] = ()
    """The avatar's steps. For a clip, the fallback spelling used if the clip is unreadable."""
    clip: Path | None = None


@dataclass(frozen=True)
class Plan:
    """A caption and its items, in the caption's order."""

    caption: str
    items: tuple[PlanItem, ...]
    uncertain_spans: tuple[TextSpan, ...] = ()
    """Spans of words that may be misrecognized. The renderer marks them."""
