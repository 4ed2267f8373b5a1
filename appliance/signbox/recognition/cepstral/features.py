"""Feature extraction for the cepstral systems.

Raw cepstra depend as much on the speaker and the room as on the word. So each kind has its local
mean subtracted, is stacked with neighbouring deltas, and is projected onto the directions that
discriminate sounds across speakers (linear discriminants, fitted by tools/fit_projection.py).
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from signbox.audio.speech import FRONT_END_RATE_HZ, Speech
from signbox.core.arrays import Float32Array, Int16Array, Int32Array
from signbox.core.paths import MODELS_DIRECTORY
from signbox.frontend.endpoint import speech_span
from signbox.frontend.features import FEATURE_BITS, FEATURE_KINDS, extract_features
from signbox.frontend.tables import FRAME_SIZE, FRAMES_PER_S, HOP_SIZE, ORDER

PROJECTION_FILE = MODELS_DIRECTORY / "frontend-projection.npz"
STREAMS: Float32Array = np.eye(2, dtype=np.float32).repeat([10, 22], axis=1)
"""Masks for the static and the dynamic values of a projected frame."""
STATIC_COUNT = ORDER + 1
"""The number of static values in a stacked frame: the cepstra and the level."""
_STRIDE = 2
STEP_S = _STRIDE / FRAMES_PER_S

_MARGIN_S = 0.03
_PEAK_RMS = 4000
_DITHER_DB = -55
"""The dither level, which equalizes the quiet parts of clean, faint and synthetic speech."""
_NOISE_POWER_FACTOR = 1.6
"""The noise power estimate is this factor times the 10th percentile of frame power."""
_MAX_NOISE_FRACTION = 0.06
"""The cap on noise, relative to peak frame power: a trimmed word's quietest frames are speech."""
_MIN_RESIDUAL_FRACTION = 0.03
_TRIM_DB = -25
"""Both ends are trimmed to this level, below which the signal is mostly reverberation."""
_TRIM_MARGIN_FRAMES = 3
_CONTEXT_OFFSETS = np.array([-8, -4, 0, 4, 8])
_MEAN_RADIUS_FRAMES = 50
_MEAN_WEIGHT = 0.65
"""The fraction of the local mean that is subtracted. The rest is due to a short word's vowel."""


class Cepstra(NamedTuple):
    """Features of the speech span, one frame per `STEP_S`. There are no frames without speech."""

    frames: NDArray[np.float16]
    """(frames, kinds, 32), unit vectors."""
    timbre: NDArray[np.float16]
    """(frames, 13): raw MFCC for speaker identification, then the level in dB from the peak."""
    start_s: float


class Projection(NamedTuple):
    """The projection shared by all vocabularies. `centre` and `matrix` have one item per kind."""

    centre: Float32Array
    matrix: Float32Array
    warps: Float32Array
    """(2, kinds, 33, 32): affine maps of projected frames to a shorter and a longer vocal tract."""


@cache
def load_projection() -> Projection:
    with np.load(PROJECTION_FILE) as archive:
        return Projection(**archive)


def extract_cepstra(speech: Speech) -> Cepstra:
    stacked, timbre, start_s = stack_features(speech.samples_10khz)
    projection = load_projection()
    frames = normalize_frames((stacked - projection.centre[:, None]) @ projection.matrix).swapaxes(
        0, 1
    )
    return Cepstra(frames.astype(np.float16, order="C"), timbre.astype(np.float16), start_s)


def warp_vocal_tract(cepstra: Cepstra) -> Float32Array:
    """Return (3, kinds, frames, 32): unwarped, then for a shorter and a longer vocal tract."""
    frames, warps = cepstra.frames.swapaxes(0, 1).astype(np.float32), load_projection().warps
    return np.concatenate(
        [frames[None], normalize_frames(frames @ warps[:, :, :-1] + warps[:, :, -1:])]
    )


def normalize_frames(frames: Float32Array) -> Float32Array:
    scaled: Float32Array = frames / (np.linalg.norm(frames, axis=-1, keepdims=True) + 1e-9)
    return scaled


def stack_features(samples_10khz: Int16Array) -> tuple[Float32Array, Float32Array, float]:
    """Return the unprojected frames of each kind, the timbre and the start time in seconds."""
    span = speech_span(samples_10khz)
    if span is None:
        width = STATIC_COUNT * (1 + len(_CONTEXT_OFFSETS))
        return (
            np.empty((len(FEATURE_KINDS), 0, width), np.float32),
            np.empty((0, STATIC_COUNT), np.float32),
            0,
        )
    first = max(0, round((span[0] - _MARGIN_S) * FRONT_END_RATE_HZ))
    frames = extract_features(
        _normalize_level(samples_10khz[first : round((span[1] + _MARGIN_S) * FRONT_END_RATE_HZ)])
    )
    features = frames.features.astype(np.float32) / 2**FEATURE_BITS
    level_db = _compute_levels_db(frames.energy)

    loud_indices = np.flatnonzero(level_db > _TRIM_DB)
    frame_indices = np.arange(len(frames))[
        max(0, loud_indices[0] - _TRIM_MARGIN_FRAMES) : loud_indices[-1] + _TRIM_MARGIN_FRAMES + 1
    ]
    frame_indices = frame_indices[::_STRIDE]
    cepstra, levels = features[:, frame_indices, :ORDER], level_db[frame_indices, None]
    neighbours = (frame_indices[:, None] + _CONTEXT_OFFSETS).clip(0, len(frames) - 1)
    parts = [
        cepstra - _MEAN_WEIGHT * _compute_local_means(cepstra, levels),
        np.broadcast_to(levels, (len(FEATURE_KINDS), *levels.shape)),
        features[:, neighbours, ORDER:].reshape(len(FEATURE_KINDS), len(frame_indices), -1),
    ]
    start_s = float(first + frame_indices[0] * HOP_SIZE) / FRONT_END_RATE_HZ
    return np.concatenate(parts, axis=2), np.hstack([cepstra[0], levels]), start_s


def _normalize_level(samples_10khz: Int16Array) -> Int16Array:
    samples = samples_10khz.astype(np.float32)
    samples -= samples.mean()
    energy = np.cumsum(samples**2, dtype=np.float64)
    samples *= _PEAK_RMS / np.sqrt(
        (energy[FRAME_SIZE:] - energy[:-FRAME_SIZE]).max() / FRAME_SIZE + 1e-3
    )
    samples += np.resize(_make_dither(), len(samples))
    return samples.clip(-32768, 32767).astype(np.int16)


@cache
def _make_dither() -> Float32Array:
    dither_rms = _PEAK_RMS * 10 ** (_DITHER_DB / 20)
    return np.random.default_rng(0).normal(0, dither_rms, FRONT_END_RATE_HZ).astype(np.float32)


def _compute_levels_db(energy: Int32Array) -> Float32Array:
    """Return levels relative to the peak, noise-subtracted so distant words keep their ends."""
    power = np.exp2((energy - energy.max()) / 2**FEATURE_BITS)
    noise = min(_NOISE_POWER_FACTOR * np.sort(power)[len(power) // 10], _MAX_NOISE_FRACTION)
    speech = np.maximum(power - noise, power * _MIN_RESIDUAL_FRACTION) / (1 - noise)
    return np.asarray(10 * np.log10(speech), np.float32)


def _compute_local_means(cepstra: Float32Array, level_db: Float32Array) -> Float32Array:
    """Return means over about one word's duration, so that isolated and connected words match."""
    weights = 1 / (1 + np.exp(-(level_db + 20) / 4))
    radius, indices = _MEAN_RADIUS_FRAMES // _STRIDE, np.arange(len(weights))
    low, high = np.maximum(indices - radius, 0), np.minimum(indices + radius, len(weights) - 1)

    def sum_windows(values: Float32Array) -> Float32Array:
        cumulative = values.cumsum(axis=-2, dtype=np.float64)
        window_sums = cumulative[..., high, :] - cumulative[..., low, :] + values[..., low, :]
        return np.asarray(window_sums, np.float32)

    return sum_windows(cepstra * weights) / sum_windows(weights)
