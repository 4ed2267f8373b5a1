"""Detection of silence and clipping in a recording."""

from enum import StrEnum

import numpy as np

from signbox.core.arrays import Float32Array

_FRAME_S = 0.02
_MIN_CONTRAST_DB = 4
# Fractions of the samples in loud frames. Unclipped speech is below both.
_MAX_FULL_SCALE_FRACTION = 0.02
_MAX_NEAR_PEAK_FRACTION = 0.16


class AudioDefect(StrEnum):
    """A defect that makes a recording a poor template. Each value is the user-facing message."""

    SILENT = "it is silent, or only noise; speak closer to the microphone"
    CLIPPED = "it is clipped (too loud); speak a little further from the microphone"


def detect_defect(samples: Float32Array, rate_hz: int) -> AudioDefect | None:
    frame_length = round(_FRAME_S * rate_hz)
    frames = samples[: len(samples) // frame_length * frame_length].reshape(-1, frame_length)
    if len(frames) < 5 or not (powers := frames.var(axis=1)).any():
        return AudioDefect.SILENT
    loud_frames = frames[powers > powers.max() / 10]
    amplitudes = np.sort(np.abs(loud_frames - loud_frames.mean()), axis=None)
    # Unclipped speech rarely reaches its peak; clipped speech stays there, at any later gain.
    # Resampling and lossy codecs overshoot, so the 95th percentile is used as the peak.
    is_near_peak = amplitudes > 0.9 * amplitudes[len(amplitudes) * 95 // 100]
    if (
        amplitudes > 0.95
    ).mean() > _MAX_FULL_SCALE_FRACTION or is_near_peak.mean() > _MAX_NEAR_PEAK_FRACTION:
        return AudioDefect.CLIPPED
    # Frame power varies in speech, but is nearly constant in hum and hiss.
    noise_floor = np.sort(powers)[len(powers) // 10]
    return (
        AudioDefect.SILENT if powers.max() <= noise_floor * 10 ** (_MIN_CONTRAST_DB / 10) else None
    )
