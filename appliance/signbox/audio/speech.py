"""Audio at the two sample rates used for recognition, and the streaming resampler."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import soxr

from signbox.core.arrays import Float32Array, Int16Array

FRONT_END_RATE_HZ = 10_000
MODEL_RATE_HZ = 16_000
MAX_UTTERANCE_S = 60
"""The maximum duration of a button press or an audio file."""


@dataclass(frozen=True)
class Speech:
    """Mono audio at both sample rates."""

    samples_10khz: Int16Array
    """10 kHz, for the integer front end."""
    samples_16khz: Float32Array
    """16 kHz with full scale at 1, for the encoder."""

    @property
    def duration_s(self) -> float:
        return len(self.samples_16khz) / MODEL_RATE_HZ

    def crop(self, start_s: float, end_s: float) -> "Speech":
        """Return the audio from `start_s` to `end_s`, clamped to the available range."""
        start_s = max(start_s, 0.0)
        return Speech(
            self.samples_10khz[
                round(start_s * FRONT_END_RATE_HZ) : round(end_s * FRONT_END_RATE_HZ)
            ],
            self.samples_16khz[round(start_s * MODEL_RATE_HZ) : round(end_s * MODEL_RATE_HZ)],
        )

    @staticmethod
    def join(blocks: Sequence["Speech"]) -> "Speech":
        """Concatenate one or more `blocks`."""
        return Speech(
            np.concatenate([block.samples_10khz for block in blocks]),
            np.concatenate([block.samples_16khz for block in blocks]),
        )


class Resampler:
    """Converts blocks of mono samples at any rate, with full scale at 1, into `Speech`."""

    def __init__(self, rate_hz: float) -> None:
        self._stream_10khz = soxr.ResampleStream(rate_hz, FRONT_END_RATE_HZ, 1, dtype="float32")
        self._stream_16khz = soxr.ResampleStream(rate_hz, MODEL_RATE_HZ, 1, dtype="float32")

    def push(self, samples: Float32Array, *, is_last: bool = False) -> Speech:
        """Resample `samples`. The filters delay some output until `is_last` flushes them."""
        samples_10khz = np.rint(self._stream_10khz.resample_chunk(samples, is_last) * 32768)
        return Speech(
            samples_10khz.clip(-32768, 32767).astype(np.int16),
            self._stream_16khz.resample_chunk(samples, is_last),
        )
