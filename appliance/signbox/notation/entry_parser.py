"""Parser for the entry format of sign and handshape files: a name, then "label: text" lines."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from signbox.core import text_file as text_files
from signbox.core.suggestions import format_suggestion

_MAX_FILE_BYTES = 2_000_000
# Replaces typographic apostrophes and dashes with ASCII, and deletes invisible characters.
_TYPOGRAPHY_TO_ASCII = str.maketrans("’‘–‐−", "''---", "\u200b\ufeff\u00ad\x1a")


class NotationError(Exception):
    """An error in one sign or handshape entry. The message states the cause."""

    line_number: int | None = None


@dataclass
class NotationEntry:
    """One named entry of a notation file."""

    name: str
    file: Path
    line_number: int
    lines: list[tuple[int, str, str]] = field(default_factory=list)
    """(line number, label, text) for each line. The label is empty if the line has no colon."""


def read_text(path: Path) -> str:
    """Return the NFKC-normalized text of `path`, with ASCII apostrophes and hyphens."""
    content = text_files.read_text(path, _MAX_FILE_BYTES)
    return unicodedata.normalize("NFKC", content).translate(_TYPOGRAPHY_TO_ASCII)


def read_entries(path: Path, is_name: Callable[[str], bool]) -> Iterator[NotationEntry]:
    """Yield the entries of `path`. Each starts at a name without a colon; # starts a comment."""
    entry, file = None, path.resolve()
    for line_number, raw_line in enumerate(read_text(path).splitlines(), 1):
        line = " ".join(raw_line.partition("#")[0].split())
        if not line:
            continue
        label, colon, rest = line.partition(":")
        # An ambiguous line stays in its entry and invalidates it, so no sign is loaded partially.
        if entry is None or (not colon and is_name(line)):
            if entry:
                yield entry
            entry = NotationEntry(line, file, line_number)
        elif colon:
            entry.lines.append((line_number, label.strip().lower(), rest.strip()))
        else:
            entry.lines.append((line_number, "", line))
    if entry:
        yield entry


def split_clauses(text: str, separator: str = ",") -> list[str]:
    """Split `text` at `separator` and return the stripped, non-empty items."""
    return [item for part in text.split(separator) if (item := part.strip())]


def make_unknown_term_error(kind: str, word: str, known_terms: Iterable[str]) -> NotationError:
    """Return the error for an unknown `word`, suggesting the closest of `known_terms`."""
    return NotationError(f"unknown {kind} '{word}'{format_suggestion(word, known_terms)}")


def get_term[Value](kind: str, word: str, table: Mapping[str, Value]) -> Value:
    """Return `table[word]`, or raise a `NotationError` for an unknown term of this `kind`."""
    if word not in table:
        raise make_unknown_term_error(kind, word, table)
    return table[word]


def parse_number(word: str, low: float, high: float) -> float:
    """Parse `word` as a number from `low` to `high` inclusive, or raise `NotationError`."""
    try:
        value = float(word)
    except ValueError:
        raise NotationError(f"'{word}' should be a number") from None
    if not low <= value <= high:
        raise NotationError(f"{word} should be between {low:g} and {high:g}")
    return value
