"""What the button means while a workflow's notice is displayed."""

from enum import Enum, auto


class InputMode(Enum):
    """The input that a notice asks for."""

    PUSH_TO_TALK = auto()
    """None: the button serves visitors as usual."""
    CONFIRM = auto()
    """A tap confirms. A hold declines, and its speech is captioned."""
    RECORD = auto()
    """The audio of each hold goes to the workflow, and a tap skips."""
