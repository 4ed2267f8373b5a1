"""User interface strings, and the icon and colours of each message."""

import textwrap
from dataclasses import dataclass, field, replace

from signbox.interface.view_model import (
    Fault,
    Listening,
    Notice,
    RepeatRequest,
    Sentence,
    Status,
    TooLong,
    View,
    Withdrawn,
    Working,
)
from signbox.planning.plan import GAP
from signbox.recognition.result import RejectionReason
from signbox.screen import theme
from signbox.screen.shapes import Icon
from signbox.screen.theme import Colour

WELCOME = "Hello"
INVITATION = "What the clerk says will appear here, in captions and signs."
ONE_WAY = "This screen is one-way: it cannot see your signing."
INTERPRETER = "You may ask for an interpreter."
CARD_HEADINGS = {"Clerk": "FOR THE CLERK", "Staff": "FOR STAFF"}
REPLAY = "Replay"
CAMERA_ON = "Camera on"

_REPEAT_MESSAGES = {
    RejectionReason.NO_SPEECH: ("Nothing was heard", "Hold the button while you speak."),
    RejectionReason.UNCLEAR: ("Please say that again", "The words were not clear."),
    RejectionReason.NUMBER: ("Please say that again", "A number was not clear."),
    RejectionReason.NEGATION: ("Please say that again", "A “no” or “not” was not clear."),
    RejectionReason.LANGUAGE: ("That cannot be captioned", "Please say it in English."),
}


@dataclass(frozen=True)
class Message:
    """A title and a detail, for the bar or for a large card."""

    icon: Icon
    title: str
    detail: str = field(default="", repr=False)
    background: Colour = theme.PANEL
    title_colour: Colour = theme.WHITE
    detail_colour: Colour = theme.SECONDARY_TEXT
    addressee: str = ""
    """Who must act. Displayed so that the visitor does not assume a request is for them."""


WITHDRAWN = Message(
    "cross", "Misheard: please ignore", background=theme.ALERT, title_colour=theme.BACKGROUND
)


def get_status_message(status: Status) -> Message:
    match status:
        case Listening(seconds_left=seconds):
            countdown = f"{seconds} second{'s' * (seconds != 1)} left"
            title = "Listening" if seconds is None else countdown
            return Message("microphone", title, title_colour=theme.LISTENING)
        case Working():
            return Message("dots", "One moment")
        case RepeatRequest(rejection_reason, is_partial=True):
            title, detail = f"Repeat the part shown as {GAP}", _REPEAT_MESSAGES[rejection_reason][1]
            return _make_request("again", title, detail, theme.CLERK_BACKGROUND, "Clerk")
        case RepeatRequest(rejection_reason):
            return _make_request(
                "again", *_REPEAT_MESSAGES[rejection_reason], theme.CLERK_BACKGROUND, "Clerk"
            )
        case TooLong(limit_s):
            title, detail = f"Stopped after {limit_s} seconds", "Let go, then say the rest."
            return _make_request("warning", title, detail, theme.CLERK_BACKGROUND, "Clerk")
        case Fault(problem, remedy):
            return _make_request("warning", problem, remedy, theme.ALERT, "Staff")


def get_hint(view: View) -> Message:
    """Return the status bar message for a `view` that has no status."""
    match view.content:
        case Sentence(queued=(*earlier, last)):
            title = f"{len(earlier) + 1} to come. The last:" if earlier else "Next"
            preview = textwrap.shorten(last, 72, placeholder="…")
            return Message(
                "next", title, preview, title_colour=theme.HIGHLIGHT, detail_colour=theme.WHITE
            )
        case Sentence(timeline) if GAP in timeline.caption:
            return _make_hint("info", "", f"{GAP} was not understood.\nIts sentence is not signed.")
        case Sentence(timeline) if timeline.uncertain_spans:
            return _make_hint("info", "", "Dotted words may be misheard,\nor another person’s.")
        case Sentence():
            return _make_hint("button", "", "Tap the button: replay, slower\nDouble tap: withdraw")
        case Withdrawn():
            return _make_hint("button", "Clerk: hold the button to try again", "")
    if view.is_model_missing:
        detail = "No speech model: only words in the vocabulary are recognized."
        return _make_hint("info", "Clerk: hold the button and speak", detail)
    return _make_hint("button", "Clerk: hold the button and speak", "")


def get_card_hint(view: View) -> Message:
    """Return the status bar message to display while a status card occupies the caption area."""
    if isinstance(view.status, Fault):
        return _make_hint(
            "info", "", "Visitor: you may ask staff to write, or ask for an interpreter."
        )
    if isinstance(view.status, Listening):
        return _make_hint("button", "Clerk: let go when you have finished", "")
    return get_hint(view)


def get_clerk_hint(view: View) -> Message:
    """Return the clerk strip message for a `view` that has neither a status nor a sentence."""
    match view.content:
        case Withdrawn():
            return replace(WITHDRAWN, title="Withdrawn. Hold the button and say it again.")
        case Notice(title=title, featured_text=featured_text, prompt=prompt):
            return Message("info", f"{title} {featured_text}", prompt)
    return get_hint(view)


def _make_request(
    icon: Icon, title: str, detail: str, background: Colour, addressee: str
) -> Message:
    return Message(icon, title, detail, background, theme.BACKGROUND, theme.BACKGROUND, addressee)


def _make_hint(icon: Icon, title: str, detail: str) -> Message:
    return Message(icon, title, detail, title_colour=theme.SECONDARY_TEXT)
