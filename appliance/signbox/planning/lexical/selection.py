"""The output selected for a range of tokens."""

from dataclasses import dataclass
from pathlib import Path

from signbox.planning.plan import ItemKind


@dataclass(frozen=True)
class Selection:
    """The token range [`start`, `stop`) and how to display it."""

    start: int
    stop: int
    kind: ItemKind
    gloss: str | None = None
    """For kind "spelled", the text to spell instead of the token."""
    step_names: tuple[str, ...] = ()
    """The step names of a sign or a number."""
    clip: Path | None = None
