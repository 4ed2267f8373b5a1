"""Debounced detection of taps, double taps and holds."""

import math
from enum import Enum, auto

from signbox.interface.input_events import ButtonEdge

MAX_TAP_S = 0.25
"""A shorter press is a tap, and its audio is discarded."""
MAX_DOUBLE_TAP_GAP_S = 0.4
DEBOUNCE_S = 0.03
"""A shorter press is electrical noise, and a shorter release is contact bounce."""


class ButtonGesture(Enum):
    TAP = auto()
    DOUBLE_TAP = auto()
    HOLD = auto()


class GestureDetector:
    """A state machine that converts button edges into gestures."""

    def __init__(self) -> None:
        self.is_down = False
        self.pressed_s = -math.inf
        self._released_s = -math.inf
        self._is_hold = False
        self._is_counted = False
        self._tap_count = 0
        self._last_tap_s = -math.inf

    def handle_edge(self, edge: ButtonEdge) -> list[ButtonGesture]:
        """Process `edge`, and return the gestures completed by `edge.time_s`."""
        gestures = self.poll(edge.time_s)
        if edge.is_down and edge.time_s - self._released_s > DEBOUNCE_S:
            self.pressed_s, self._is_hold, self._is_counted = edge.time_s, False, False
        elif not edge.is_down:
            self._released_s = edge.time_s
        self.is_down = edge.is_down
        return gestures

    def poll(self, now_s: float) -> list[ButtonGesture]:
        """Return the gestures completed by `now_s` that have not yet been returned."""
        if self.is_down:
            if self._is_hold or now_s - self.pressed_s < MAX_TAP_S:
                return []
            self._is_hold, self._tap_count = True, 0
            return [ButtonGesture.HOLD]
        is_settled = now_s - self._released_s > DEBOUNCE_S
        is_tap = not self._is_hold and self._released_s - self.pressed_s >= DEBOUNCE_S
        if is_settled and is_tap and not self._is_counted:
            self._is_counted, self._last_tap_s = True, self._released_s
            self._tap_count += 1
            if self._tap_count == 2:  # further taps in the same burst are ignored
                return [ButtonGesture.DOUBLE_TAP]
        if is_settled and self._tap_count and now_s - self._last_tap_s > MAX_DOUBLE_TAP_GAP_S:
            tap_count, self._tap_count = self._tap_count, 0
            return [ButtonGesture.TAP] if tap_count == 1 else []
        return []
