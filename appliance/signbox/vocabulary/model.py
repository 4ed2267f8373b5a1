"""The in-memory vocabulary model that other packages use."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Recording:
    """One audio recording of a word."""

    path: Path
    speaker: str | None = None
    factory: bool = False
    """Whether the recording is bundled, and therefore synthesized rather than made on site."""


@dataclass(frozen=True)
class Entry:
    """A word or phrase to recognize."""

    word: str
    language: str = "en"
    sign: str | None = None
    """The gloss or clip name to display, or "spell"."""
    recordings: tuple[Recording, ...] = ()
    factory: bool = False
    """Whether the entry is bundled rather than added by the site."""


@dataclass(frozen=True)
class Vocabulary:
    """Entries, and the site's video clips and images."""

    entries: tuple[Entry, ...] = ()
    clips: Mapping[str, Path] = field(default_factory=dict)
    """Keyed by file stem, in NFC and case-folded."""
    settings_file: Path | None = None
    integrity_errors: tuple[str, ...] = ()
    """One message per unrecoverable item in the site's store."""
