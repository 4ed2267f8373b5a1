"""MFCC, PLP and LPCC frames from a stream of 10 kHz samples, with no floating point.

samples → high-pass, pre-emphasis → window ─┬─ autocorrelation ────────────→ LPC → LPCC
                                            └─ spectrum → mel bands ─┬─ loudness → LPC → PLP
                                                                     └─ DCT → MFCC
"""

from dataclasses import dataclass

import numpy as np

from signbox.core.arrays import Int16Array, Int32Array, Int64Array
from signbox.core.jit import jit_compile
from signbox.frontend.filters import SAMPLE_BITS, Filters
from signbox.frontend.fixed_point import LOG_BITS, exp2, log2, multiply_int32, round_shift
from signbox.frontend.lpc import (
    COEFFICIENT_BITS,
    compute_autocorrelation,
    convert_lpc_to_cepstra,
    solve_levinson_durbin,
)
from signbox.frontend.mel_spectrum import apply_window, compute_log_mel, compute_power_spectrum
from signbox.frontend.tables import (
    BAND_COUNT,
    FRAME_SIZE,
    HOP_SIZE,
    ORDER,
    TABLE_BITS,
    Tables,
    load_tables,
)

FEATURE_KINDS = ("mfcc", "plp", "lpcc")
FEATURE_SIZE = 2 * ORDER + 1
FEATURE_BITS = 12
"""Fractional bits in every value of `FeatureFrames`."""

_DELTA_RADIUS = 2
"""Deltas are computed between the frames at this offset before and after."""
# A frame's static values: each kind's cepstra, the reflection coefficients, then the energy.
_REFLECTION_OFFSET = len(FEATURE_KINDS) * ORDER
_ENERGY_INDEX = _REFLECTION_OFFSET + ORDER
_LOUDNESS_BITS = 30


@dataclass(frozen=True)
class FeatureFrames:
    """Features of 25.6 ms frames with a 10 ms hop."""

    features: Int32Array
    """(kinds, frames, 25): 12 liftered cepstra, their deltas, and the energy delta."""
    reflection: Int32Array
    """(frames, 12): the reflection coefficients of the waveform's predictor."""
    energy: Int32Array
    """The base-2 logarithm of each frame's energy."""

    def __len__(self) -> int:
        return len(self.energy)


class FrontEnd:
    """A streaming feature extractor whose output is bit-exact for any block size."""

    def __init__(self) -> None:
        self._filters = Filters()
        self._samples: Int32Array = np.empty(0, np.int32)
        self._statics: Int32Array = np.empty((0, _ENERGY_INDEX + 1), np.int32)

    def push(self, block: Int16Array, *, is_last: bool = False) -> FeatureFrames:
        """Return the completed frames. Deltas delay the output by two frames until `is_last`."""
        samples = np.concatenate([self._samples, self._filters.push(block)[1]])
        new_statics = _compute_statics(samples, load_tables())
        self._samples = samples[len(new_statics) * HOP_SIZE :]
        # Pad both ends by repeating the first and last frames.
        history = (
            self._statics if len(self._statics) else new_statics[:1].repeat(_DELTA_RADIUS, axis=0)
        )
        statics = np.concatenate([history, new_statics])
        if is_last:
            statics = np.concatenate([statics, statics[-1:].repeat(_DELTA_RADIUS, axis=0)])
        self._statics = statics[-2 * _DELTA_RADIUS :]
        ready = statics[_DELTA_RADIUS:-_DELTA_RADIUS]
        return FeatureFrames(
            _append_deltas(statics),
            ready[:, _REFLECTION_OFFSET:_ENERGY_INDEX],
            ready[:, _ENERGY_INDEX],
        )


def extract_features(samples: Int16Array) -> FeatureFrames:
    """Return the feature frames of a complete clip of 10 kHz `samples`."""
    return FrontEnd().push(samples, is_last=True)


@jit_compile
def _compute_statics(samples: Int32Array, tables: Tables) -> Int32Array:
    statics = np.empty(
        (max(0, (len(samples) - FRAME_SIZE) // HOP_SIZE + 1), _ENERGY_INDEX + 1), np.int32
    )
    frame = np.zeros(FRAME_SIZE + ORDER, np.int32)
    scratch = np.empty((4, FRAME_SIZE // 2), np.int32)
    power, bands = np.empty(FRAME_SIZE // 2, np.int64), np.empty(BAND_COUNT, np.int64)
    correlation, predictor = np.empty(ORDER + 1, np.int64), np.empty(ORDER, np.int64)
    cepstra, reflection = np.empty((len(FEATURE_KINDS), ORDER), np.int64), np.empty(ORDER, np.int64)
    for index in range(len(statics)):
        gain_bits = apply_window(samples[index * HOP_SIZE :], tables.window, frame) + SAMPLE_BITS
        compute_power_spectrum(frame, tables.twiddles, scratch, power)
        compute_log_mel(power, tables.mel, tables.spans, bands)
        _apply_matrix(tables.dct, bands, cepstra[0])

        _convert_to_loudness(bands, tables.loudness)
        _apply_matrix(tables.cosines, bands, correlation)
        solve_levinson_durbin(correlation, predictor, reflection)
        convert_lpc_to_cepstra(predictor, cepstra[1])

        compute_autocorrelation(frame, correlation)
        energy = log2(correlation[0] + 1) - (2 * gain_bits << LOG_BITS)
        solve_levinson_durbin(correlation, predictor, reflection)
        convert_lpc_to_cepstra(predictor, cepstra[2])

        statics[index, _ENERGY_INDEX] = round_shift(max(energy, 0), LOG_BITS - FEATURE_BITS)
        for n in range(ORDER):
            for kind in range(len(FEATURE_KINDS)):
                liftered = cepstra[kind, n] * tables.lifter[n]
                statics[index, kind * ORDER + n] = round_shift(
                    liftered, 2 * TABLE_BITS - FEATURE_BITS
                )
            statics[index, _REFLECTION_OFFSET + n] = round_shift(
                reflection[n], COEFFICIENT_BITS - FEATURE_BITS
            )
    return statics


@jit_compile
def _apply_matrix(matrix: Int64Array, bands: Int64Array, out: Int64Array) -> None:
    for row in range(len(out)):
        total = 0
        for band in range(BAND_COUNT):
            total += multiply_int32(matrix[row, band], bands[band])
        out[row] = round_shift(total, TABLE_BITS)


@jit_compile
def _convert_to_loudness(bands: Int64Array, sensitivity: Int64Array) -> None:
    """Convert `bands` in place from log energy to cube-root loudness, on an arbitrary scale."""
    peak = 0
    for band in range(BAND_COUNT):
        bands[band] = (bands[band] + sensitivity[band]) // 3
        peak = max(peak, bands[band])
    for band in range(BAND_COUNT):
        bands[band] = exp2(bands[band] - peak + (_LOUDNESS_BITS << LOG_BITS))


@jit_compile
def _append_deltas(statics: Int32Array) -> Int32Array:
    features = np.empty(
        (len(FEATURE_KINDS), max(0, len(statics) - 2 * _DELTA_RADIUS), FEATURE_SIZE), np.int32
    )
    for index in range(features.shape[1]):
        previous = statics[index]
        current = statics[index + _DELTA_RADIUS]
        following = statics[index + 2 * _DELTA_RADIUS]
        for kind in range(len(FEATURE_KINDS)):
            for n in range(ORDER):
                column = kind * ORDER + n
                features[kind, index, n] = current[column]
                features[kind, index, ORDER + n] = following[column] - previous[column]
            features[kind, index, 2 * ORDER] = following[_ENERGY_INDEX] - previous[_ENERGY_INDEX]
    return features
