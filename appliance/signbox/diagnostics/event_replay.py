"""Conversion of a recording into button and microphone events."""

from collections import deque
from collections.abc import Iterator

import numpy as np

from signbox.audio.block_size import BLOCK_DURATION_S
from signbox.core.arrays import Float32Array
from signbox.interface.input_events import AudioBlock, ButtonEdge
from signbox.session.button_gestures import MAX_TAP_S
from signbox.session.push_to_talk import MAX_TAIL_S


class EventPlayer:
    """Plays recordings as the events of button presses, against the caller's clock."""

    def __init__(self) -> None:
        self._events: deque[ButtonEdge | AudioBlock] = deque()

    @property
    def next_time_s(self) -> float | None:
        """The time of the next event, or None if all have been played."""
        return self._events[0].time_s if self._events else None

    def add_press(self, samples: Float32Array, rate_hz: float, start_s: float) -> None:
        self._events.extend(_make_press_events(samples, rate_hz, start_s))

    def pop_due_events(self, now_s: float) -> Iterator[ButtonEdge | AudioBlock]:
        while self._events and self._events[0].time_s <= now_s:
            yield self._events.popleft()


def _make_press_events(
    samples: Float32Array, rate_hz: float, start_s: float
) -> list[ButtonEdge | AudioBlock]:
    """Return the events of a press from `start_s` to the end of `samples`, followed by silence."""
    block_size = round(BLOCK_DURATION_S * rate_hz)
    end_s = start_s + len(samples) / rate_hz
    # Press earlier for a short recording, which would otherwise be discarded as a tap.
    pressed_s = min(start_s, end_s - MAX_TAP_S - BLOCK_DURATION_S)
    blocks = [
        AudioBlock(chunk, rate_hz, start_s + (offset + len(chunk)) / rate_hz)
        for offset in range(0, len(samples), block_size)
        for chunk in [samples[offset : offset + block_size]]
    ]
    silence = np.zeros(block_size, np.float32)
    tail_blocks = [
        AudioBlock(silence, rate_hz, end_s + block_number * block_size / rate_hz)
        for block_number in range(1, round(MAX_TAIL_S / BLOCK_DURATION_S) + 3)
    ]
    return [ButtonEdge(True, pressed_s), *blocks, ButtonEdge(False, end_s), *tail_blocks]
