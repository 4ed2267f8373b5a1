"""Parses TOML one statement at a time, so that a syntax error affects only its own line."""

import tomllib
from collections.abc import Iterator
from typing import Any, NamedTuple

_MAX_STATEMENT_LINES = 20


class Statement(NamedTuple):
    """A key with its value, a table header, a comment or a blank line."""

    line_number: int
    first_line: str
    table: dict[str, Any] | None
    """None after a syntax error."""


def parse_statements(text: str) -> Iterator[Statement]:
    """Yield each statement in `text`. After a syntax error, parsing resumes on the next line."""
    lines, index = text.splitlines(), 0
    while index < len(lines):
        table, line_count = _parse_first_statement(lines[index : index + _MAX_STATEMENT_LINES])
        yield Statement(index + 1, lines[index], table)
        index += line_count


def _parse_first_statement(lines: list[str]) -> tuple[dict[str, Any] | None, int]:
    """Return the first statement's table and line count (over 1 for a multi-line value)."""
    for line_count in range(1, len(lines) + 1):
        try:
            return tomllib.loads("\n".join(lines[:line_count]) + "\n"), line_count
        except (ValueError, RecursionError) as error:  # an overlong integer is a bare ValueError
            if "at end of document" not in str(error):
                break
    return None, 1
