"""The fundamental frequency of voiced frames, by autocorrelation."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from signbox.audio.speech import FRONT_END_RATE_HZ
from signbox.core.arrays import Float32Array, Int16Array

HOP_S = 0.02
_FRAME_SAMPLES, _FFT_SAMPLES = 500, 1024
_PITCH_RANGE_HZ = (65, 400)
_BAND_HZ = (90, 1200)
"""Above mains hum, and where a low-level vowel has the best signal-to-noise ratio."""
_MIN_CORRELATION = 0.6
_OCTAVE_BIAS = 0.1
"""Favours the shortest of a periodic signal's equally good lags."""


def track_pitch(samples: Int16Array) -> Float32Array:
    """Return the pitch in Hz every `HOP_S` of 10 kHz `samples`, or 0 for an unvoiced frame."""
    if len(samples) < _FRAME_SAMPLES:
        return np.zeros(0, np.float32)
    frames = sliding_window_view(samples, _FRAME_SAMPLES)[:: round(HOP_S * FRONT_END_RATE_HZ)]
    window = np.hanning(_FRAME_SAMPLES)
    windowed = (frames - frames.mean(axis=1, keepdims=True)) * window
    frequencies = np.fft.rfftfreq(_FFT_SAMPLES, 1 / FRONT_END_RATE_HZ)
    in_band = (frequencies > _BAND_HZ[0]) & (frequencies < _BAND_HZ[1])
    correlation = np.fft.irfft(np.abs(np.fft.rfft(windowed, _FFT_SAMPLES)) ** 2 * in_band)
    taper = np.fft.irfft(np.abs(np.fft.rfft(window, _FFT_SAMPLES)) ** 2)
    lags = np.arange(
        FRONT_END_RATE_HZ // _PITCH_RANGE_HZ[1], FRONT_END_RATE_HZ // _PITCH_RANGE_HZ[0]
    )
    scores = correlation[:, lags] / (correlation[:, :1] + 1e-9) * (taper[0] / taper[lags])
    best_indices = (scores - _OCTAVE_BIAS * np.log2(lags)).argmax(axis=1)
    is_voiced = scores[np.arange(len(scores)), best_indices] > _MIN_CORRELATION
    return np.where(is_voiced, FRONT_END_RATE_HZ / lags[best_indices], 0).astype(np.float32)
