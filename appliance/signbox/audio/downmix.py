"""Streaming downmix of decoded blocks to mono, so that no file is fully held in memory."""

import numpy as np
import soxr

from signbox.core.arrays import Float32Array

MAX_RATE_HZ = 48_000
_MIN_MIX_VARIANCE_RATIO = 0.4


class Downmixer:
    """Accumulates blocks that share one rate and channel count, at `MAX_RATE_HZ` at most."""

    def __init__(self, rate_hz: int, channel_count: int, channel_index: int | None) -> None:
        """Keep only the channel at `channel_index` or, if it is None, the mean of all."""
        self.rate_hz = min(rate_hz, MAX_RATE_HZ)
        self._channel_index = channel_index
        self._resampler = (
            soxr.ResampleStream(rate_hz, MAX_RATE_HZ, 1) if rate_hz > MAX_RATE_HZ else None
        )
        # One buffer: a list of small blocks would fragment the heap between the large ones.
        self._buffer = bytearray()
        self._dc_offset = np.float32(0)
        self._sample_count = 0
        # Sums and sums of squares, with a column for each channel and a last one for the mix.
        self._moments = np.zeros((2, channel_count + 1))

    def push(self, channels: Float32Array) -> None:
        """Add a block of shape (channel count, sample count)."""
        index = self._channel_index
        mono = channels.mean(axis=0) if index is None else channels[index]
        if len(channels) > 1:
            rows = np.vstack([channels, mono], dtype=np.float64)
            self._moments += rows.sum(axis=1), np.vecdot(rows, rows)
        if self._resampler:
            if not self._sample_count:  # a DC offset would cause filter ringing at both ends
                self._dc_offset = mono.mean()
            mono = self._resampler.resample_chunk(mono - self._dc_offset)
        self._sample_count += channels.shape[1]
        self._buffer += mono.tobytes()

    def find_dominant_channel(self) -> int | None:
        """Return the loudest channel's index if the channels cancel or the rest are silent."""
        means, mean_squares = self._moments / self._sample_count
        *variances, mix_variance = mean_squares - means**2
        is_mix_weak = mix_variance < _MIN_MIX_VARIANCE_RATIO * max(variances)
        return int(np.argmax(variances)) if is_mix_weak else None

    def finish(self, rate_hz: int) -> Float32Array:
        """Return all the samples at `rate_hz`, with zero mean."""
        if self._resampler:
            tail = self._resampler.resample_chunk(np.empty(0, np.float32), last=True)
            self._buffer += tail.tobytes()
        samples: Float32Array = np.frombuffer(self._buffer, np.float32)
        if len(samples):
            samples -= samples.mean()
        if rate_hz != self.rate_hz:
            samples = soxr.resample(samples, self.rate_hz, rate_hz)
        return samples
