"""The audio of one press, incrementally resampled and endpointed."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import soxr

from signbox.audio.speech import FRONT_END_RATE_HZ, Resampler, Speech
from signbox.interface.input_events import AudioBlock

if TYPE_CHECKING:
    from signbox.frontend.endpoint import Endpointer

EMPTY_SPEECH = Speech(np.empty(0, np.int16), np.empty(0, np.float32))


class CaptureBuffer:
    """An in-memory audio buffer. With no `endpointer`, as during startup, no pause is detected."""

    def __init__(self, rate_hz: float, endpointer: Endpointer | None) -> None:
        self.duration_s = 0.0
        self.end_time_s = 0.0
        self.has_gap = False
        """Whether audio was lost, possibly including a word."""
        self.is_muted = True
        self._rate_hz = rate_hz
        self._chunks: list[Speech] = []
        self._resampler = Resampler(rate_hz)
        self._endpointer = endpointer
        # A high-quality resampler buffers up to 0.1 s, which would delay detection of an onset.
        self._fast_resampler = soxr.ResampleStream(
            rate_hz, FRONT_END_RATE_HZ, 1, dtype="float32", quality="QQ"
        )

    def push(self, block: AudioBlock) -> None:
        """Resample `block`, append it, and feed it to the endpointer."""
        self.has_gap |= block.is_after_gap and self.duration_s > 0
        self.is_muted = self.is_muted and not block.samples.any()
        self.duration_s += len(block.samples) / self._rate_hz
        self.end_time_s = block.time_s
        self._chunks.append(self._resampler.push(block.samples))
        if self._endpointer:
            samples_10khz = self._fast_resampler.resample_chunk(block.samples)
            self._endpointer.push((samples_10khz.clip(-1, 1) * 32767).round().astype(np.int16))

    def get_speech(self) -> Speech:
        """Return all audio. Call only at a pause or the end: flushing adds a discontinuity."""
        self._chunks.append(self._resampler.push(EMPTY_SPEECH.samples_16khz, is_last=True))
        self._resampler = Resampler(self._rate_hz)
        self._chunks = [Speech.join(self._chunks)]
        return self._chunks[0]

    @property
    def level(self) -> float:
        return self._endpointer.level if self._endpointer else 0.0

    @property
    def has_speech(self) -> bool:
        return bool(self._endpointer and self._endpointer.has_speech)

    @property
    def activity_end_s(self) -> float:
        """The offset at which speech last ended, including low-level audio that may be speech."""
        faint_end_s = self._endpointer.low_level_end_s if self._endpointer else 0.0
        return max(self.duration_s - self.silence_s, faint_end_s)

    @property
    def silence_s(self) -> float:
        """The time since speech last ended."""
        return self._endpointer.silence_s if self._endpointer else 0.0
