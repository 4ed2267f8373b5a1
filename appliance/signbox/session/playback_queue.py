"""The queue of sentences to sign, with replay, withdrawal and timed erasure."""

from __future__ import annotations

from collections import deque
from typing import TYPE_CHECKING

from signbox.interface.view_model import Sentence, Withdrawn

if TYPE_CHECKING:
    from signbox.playback.timeline import Timeline

MIN_SENTENCE_GAP_S = 0.6
MIN_DISPLAY_S = 2.0
DISPLAY_S_PER_WORD = 0.4
"""Extends the display time when part of a caption is not signed."""
WITHDRAWAL_DISPLAY_S = 8.0
MIN_WITHDRAWAL_DISPLAY_S = 2.5
"""Applies when other sentences are queued, so that the visitor still sees the withdrawal."""


class PlaybackQueue:
    """The current and queued sentences. Has no clock: call `advance` once per frame."""

    def __init__(self, erase_after_s: float) -> None:
        self.erase_after_s = erase_after_s
        self._sentences: deque[Timeline] = deque()
        self._position_s = 0.0
        self._is_replay = False
        self._idle_s = 0.0
        self._withdrawn: Withdrawn | None = None
        self._withdrawal_age_s = 0.0

    @property
    def content(self) -> Sentence | Withdrawn | None:
        """The sentence or withdrawal to display, if any."""
        if self._withdrawn or not self._sentences:
            return self._withdrawn
        current, *pending = self._sentences
        queued = tuple(timeline.annotated_caption for timeline in pending)
        return Sentence(current, self._position_s, self._is_replay, queued)

    @property
    def is_playing(self) -> bool:
        """Whether a sentence or withdrawal is still playing or queued."""
        if self._withdrawn:
            return bool(self._sentences) or self._withdrawal_age_s < MIN_WITHDRAWAL_DISPLAY_S
        return len(self._sentences) > 1 or self._is_signing

    def add(self, timeline: Timeline) -> None:
        """Append `timeline` to the queue."""
        self._sentences.append(timeline)

    def replay(self) -> bool:
        """Restart the displayed sentence at reduced speed. Return False if there is none."""
        if self._withdrawn or not self._sentences:
            return False
        self._reset_position(is_replay=True)
        return True

    def withdraw_latest(self) -> bool:
        """Withdraw the latest sentence, signed or not. Return False if there is none."""
        if not self._sentences:
            return False
        self._withdrawn, self._withdrawal_age_s = Withdrawn(self._sentences.pop().caption), 0.0
        if self._is_signing or not self._sentences:
            self._reset_position(is_replay=False)  # an interrupted sentence restarts
        return True

    def advance(self, elapsed_s: float) -> None:
        """Advance playback and the display timers by `elapsed_s`."""
        if self._withdrawn:
            self._withdrawal_age_s += elapsed_s
            limit_s = MIN_WITHDRAWAL_DISPLAY_S if self._sentences else WITHDRAWAL_DISPLAY_S
            if self._withdrawal_age_s >= min(limit_s, self.erase_after_s):
                self._withdrawn = None
        elif self._sentences:
            if not self._is_signing:
                self._idle_s += elapsed_s
            current = self._sentences[0]
            self._position_s = current.advance(
                self._position_s, elapsed_s, is_replay=self._is_replay
            )
            display_s = max(MIN_DISPLAY_S, DISPLAY_S_PER_WORD * len(current.items))
            gap_s = max(MIN_SENTENCE_GAP_S, display_s - current.duration_s)
            if self._idle_s >= (gap_s if len(self._sentences) > 1 else self.erase_after_s):
                self._sentences.popleft()
                self._reset_position(is_replay=False)

    @property
    def _is_signing(self) -> bool:
        return bool(self._sentences) and self._position_s < self._sentences[0].duration_s

    def _reset_position(self, *, is_replay: bool) -> None:
        self._position_s, self._idle_s, self._is_replay = 0.0, 0.0, is_replay
