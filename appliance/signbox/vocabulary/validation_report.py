"""Errors and warnings from the validation of a vocabulary directory."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from signbox.core.errors import UserError

_MAX_ERRORS = 100


class ValidationError(UserError):
    """Validation failed. The message gives the first error; `errors` has all of them."""

    def __init__(self, errors: Iterable[str]) -> None:
        self.errors = tuple(errors)
        extra_count = len(self.errors) - 1
        super().__init__(self.errors[0] + (f" (and {extra_count} more)" if extra_count else ""))


@dataclass
class ValidationReport:
    """Messages that give a file, a row and a cause. Errors abort a sync; warnings do not."""

    errors: list[str] = field(default_factory=list)
    warnings: dict[str, None] = field(default_factory=dict)
    """An insertion-ordered set."""

    def add_error(self, line: str) -> None:
        self.errors.append(_sanitize_line(line))
        if len(self.errors) == _MAX_ERRORS:
            raise ValidationError(self.errors)

    def add_warning(self, line: str) -> None:
        self.warnings[_sanitize_line(line)] = None

    @contextmanager
    def collect_errors(self, location: str = "") -> Iterator[None]:
        """Record a `UserError` at `location` and continue, so that one pass reports all errors."""
        try:
            yield
        except ValidationError:
            raise
        except UserError as error:
            self.add_error(f"{location}: {error}" if location else str(error))

    def raise_if_errors(self) -> None:
        if self.errors:
            raise ValidationError(self.errors)


def _sanitize_line(line: str) -> str:
    """Truncate `line` and replace unprintable characters, which untrusted names may contain."""
    text = "".join(c if c.isprintable() or c in "\u200c\u200d" else "\ufffd" for c in line[:2000])
    return text if len(text) <= 400 else f"{text[:150]}…{text[-240:]}"
