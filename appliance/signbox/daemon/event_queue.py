"""The queue that carries all events to the daemon's main thread."""

import threading
from collections import deque
from collections.abc import Iterator

from signbox.interface.input_events import AudioBlock
from signbox.session.state_machine import Event


class EventQueue:
    """A thread-safe, unbounded FIFO queue. No event is dropped."""

    def __init__(self) -> None:
        self._events: deque[Event] = deque()
        self._wakeup = threading.Event()
        self._wake_on_audio = False

    def post(self, event: Event) -> None:
        """Append `event`, and wake the receiver unless it is ignoring audio."""
        self._events.append(event)
        if self._wake_on_audio or not isinstance(event, AudioBlock):
            self._wakeup.set()

    def receive(self, timeout_s: float, *, wake_on_audio: bool = True) -> Iterator[Event]:
        """Wait up to `timeout_s` for an event, then yield all queued events.

        If `wake_on_audio` is false, audio blocks accumulate without ending the wait.
        """
        self._wake_on_audio = wake_on_audio
        self._wakeup.wait(timeout_s)
        self._wakeup.clear()
        while self._events:
            yield self._events.popleft()
