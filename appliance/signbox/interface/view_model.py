"""The view model: immutable values. Equal views render identically."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from signbox.recognition.result import RejectionReason

if TYPE_CHECKING:
    from signbox.playback.timeline import Timeline


@dataclass(frozen=True)
class Idle:
    """The welcome screen: the appliance's purpose, its one-way limit, and the interpreter offer."""


@dataclass(frozen=True)
class Sentence:
    """A caption and its signing timeline at one playback position."""

    timeline: Timeline
    position_s: float = 0.0
    """After the timeline ends, the avatar is at rest and a long caption pages automatically."""
    is_replay: bool = False
    queued: tuple[str, ...] = field(default=(), repr=False)
    """The captions queued after this one, in playback order."""


@dataclass(frozen=True)
class Withdrawn:
    """A sentence that the clerk withdrew, displayed struck through."""

    caption: str = field(repr=False)


@dataclass(frozen=True)
class Notice:
    """Full-screen text, such as a sync report, an enrollment prompt or the self-test."""

    title: str
    lines: tuple[str, ...] = ()
    tone: Literal["plain", "good", "problem"] = "plain"
    featured_text: str = ""
    """A few words shown very large above the lines, such as the word to record."""
    progress: float | None = None
    """From 0 to 1."""
    page: int = 0
    """Taken modulo the page count, so incrementing it cycles the pages at any screen size."""
    prompt: str = ""
    """A description of the button's current action."""


@dataclass(frozen=True)
class Listening:
    """The button is pressed and audio is being captured."""

    level: float = 0.0
    """From 0 to 1."""
    seconds_left: int | None = None
    """Set only when the press is near its maximum duration."""


@dataclass(frozen=True)
class Working:
    """The button is released and recognition is in progress."""


@dataclass(frozen=True)
class RepeatRequest:
    """A request for the clerk to repeat the utterance."""

    rejection_reason: RejectionReason
    is_partial: bool = False
    """Whether the caption is displayed and only its gaps need repeating."""


@dataclass(frozen=True)
class TooLong:
    """The press reached `limit_s`, and later audio was not captured."""

    limit_s: int


@dataclass(frozen=True)
class Fault:
    """A fault that staff must fix, described in non-technical language."""

    problem: str
    remedy: str = ""

    def __str__(self) -> str:
        return f"{self.problem}. {self.remedy}"


Content = Idle | Sentence | Withdrawn | Notice
Status = Listening | Working | RepeatRequest | TooLong | Fault


@dataclass(frozen=True)
class View:
    """The `content` for the visitor and the concurrent `status` for the clerk."""

    content: Content = Idle()
    status: Status | None = None
    is_model_missing: bool = False
    """Whether to display that only vocabulary words can be recognized."""
    is_camera_on: bool = False
