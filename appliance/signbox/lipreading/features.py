"""Per-speaker shape and appearance models, and feature extraction from a mouth track.

As in active shape and appearance models (Cootes et al., 1995 and 2001), each is a mean and its
principal components. The face mesh provides the landmarks, so no iterative search is needed.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from signbox.core.arrays import Float32Array, Float64Array
from signbox.vision.mouth_track import MouthTrack

STEP_S = 0.02

_SHAPE_COMPONENT_COUNT = 10
_APPEARANCE_COMPONENT_COUNT = 30
_SHAPE_WEIGHT = 0.4
_STATIC_WEIGHT = 0.5
"""The weight of the static values, which vary between sessions with lighting and position."""
_DELTA_WEIGHT = 2.0
_MAX_FIT_ROWS = 4000
_MIN_SPEED_FRACTION = 0.2
"""The lips are at rest below this fraction of their peak speed."""
_MIN_PEAK_SPEED = 0.25
"""A track with a lower peak speed, in the speaker's standard deviations, has no speech."""
_MAX_RESIDUAL_RATIO = 2.5
_MIN_BASELINE_RESIDUAL = 0.01


class PrincipalComponents(NamedTuple):
    """Principal components, in order of decreasing variance."""

    mean: Float32Array
    axes: Float32Array
    scales: Float32Array
    """Factors that half-whiten the components and normalize the total variance to 1."""

    @staticmethod
    def fit(rows: Float32Array, component_count: int) -> "PrincipalComponents":
        rows = rows[:: 1 + len(rows) // _MAX_FIT_ROWS]
        mean = rows.mean(axis=0)
        variances, axes = np.linalg.eigh((rows - mean).T @ (rows - mean) / len(rows))
        variances, axes = variances[::-1][:component_count], axes[:, ::-1][:, :component_count]
        deviations = np.sqrt(np.maximum(variances, 1e-4 * variances[0] + 1e-12))
        return PrincipalComponents(
            mean, axes.astype(np.float32), 1 / np.sqrt(deviations * deviations.sum())
        )

    def project(self, rows: Float32Array) -> Float32Array:
        projected: Float32Array = (rows - self.mean) @ self.axes * self.scales
        return projected

    def compute_residuals(self, rows: Float32Array) -> Float32Array:
        """Return the mean squared reconstruction error of each of `rows`."""
        centered = rows - self.mean
        residuals: Float32Array = ((centered - centered @ self.axes @ self.axes.T) ** 2).mean(
            axis=1
        )
        return residuals


class FaceModel:
    """A speaker-specific shape and appearance model, fitted to two or more tracks."""

    def __init__(self, tracks: Sequence[MouthTrack]) -> None:
        textures = [track.textures for track in tracks]
        self._shape = PrincipalComponents.fit(
            np.vstack([track.shapes for track in tracks]), _SHAPE_COMPONENT_COUNT
        )
        self._appearance = PrincipalComponents.fit(np.vstack(textures), _APPEARANCE_COMPONENT_COUNT)
        # Residuals on training data are biased low, so measure the baseline on held-out tracks.
        half_model = PrincipalComponents.fit(np.vstack(textures[::2]), _APPEARANCE_COMPONENT_COUNT)
        baseline = float(
            np.mean(
                [
                    _compute_upper_decile(half_model.compute_residuals(held_out))
                    for held_out in textures[1::2]
                ]
            )
        )
        self._max_residual = _MAX_RESIDUAL_RATIO * max(baseline, _MIN_BASELINE_RESIDUAL)

    def compute_relative_residual(self, track: MouthTrack) -> float:
        """Return the residual over its limit. Above 1 means another speaker or an occlusion."""
        return (
            _compute_upper_decile(self._appearance.compute_residuals(track.textures))
            / self._max_residual
        )

    def extract_features(self, track: MouthTrack) -> Float32Array:
        """Return unit-norm frames, `STEP_S` apart, for the interval in which the lips move."""
        shapes = _SHAPE_WEIGHT * self._shape.project(track.shapes)
        values = resample_uniformly(
            track.times_s, np.hstack([shapes, self._appearance.project(track.textures)])
        )
        deltas = compute_deltas(values, 2)
        speeds = np.linalg.norm(deltas, axis=1)
        if speeds.max() < _MIN_PEAK_SPEED:
            return np.empty((0, 3 * values.shape[1]), np.float32)
        first, last = np.flatnonzero(speeds > _MIN_SPEED_FRACTION * speeds.max())[[0, -1]]
        values, deltas = values[first : last + 1], deltas[first : last + 1]
        blocks = [_STATIC_WEIGHT * values, values - values.mean(axis=0), _DELTA_WEIGHT * deltas]
        frames = np.hstack(blocks, dtype=np.float32)
        frames /= np.linalg.norm(frames, axis=1, keepdims=True)
        return frames


def resample_uniformly(
    times_s: Float64Array, values: Float32Array, step_s: float = STEP_S
) -> Float32Array:
    """Interpolate `values`, sampled at `times_s`, onto a uniform grid with spacing `step_s`."""
    grid_s = np.arange(times_s[0], times_s[-1] + 1e-6, step_s)
    return np.array([np.interp(grid_s, times_s, column) for column in values.T], np.float32).T


def compute_deltas(values: Float32Array, radius: int) -> Float32Array:
    """Return `values[i + radius] - values[i - radius]` for each frame i, with edge padding."""
    padded = np.pad(values, ((radius, radius), (0, 0)), "edge")
    deltas: Float32Array = padded[2 * radius :] - padded[: -2 * radius]
    return deltas


def _compute_upper_decile(residuals: Float32Array) -> float:
    return float(np.quantile(residuals, 0.9))  # tolerates a few blurred frames
