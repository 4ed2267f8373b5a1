"""Cooperative cancellation of a recognition from another thread."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


class CancelledError(Exception):
    """The operation was cancelled through its `CancellationToken`."""


class CancellationToken:
    """The cancellation state of one recognition."""

    def __init__(self) -> None:
        self.is_cancelled = False
        self._interrupt: Callable[[], None] | None = None

    def cancel(self) -> None:
        self.is_cancelled = True
        if interrupt := self._interrupt:
            interrupt()

    def raise_if_cancelled(self) -> None:
        if self.is_cancelled:
            raise CancelledError

    @contextmanager
    def register_interrupt(self, interrupt: Callable[[], None]) -> Iterator[None]:
        """Make `cancel` call `interrupt` while the block runs.

        After cancellation, `CancelledError` replaces any exception that the block raises.
        """
        self._interrupt = interrupt
        try:
            self.raise_if_cancelled()
            yield
        finally:
            self._interrupt = None
            self.raise_if_cancelled()
