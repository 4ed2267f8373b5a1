"""Per-frame mouth measurements. The video frames are never stored."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from signbox.core.arrays import Float32Array, Float64Array

SHAPE_SIZE = 7 * 11 * 2
TEXTURE_SHAPE = 24, 22
TEXTURE_SIZE = TEXTURE_SHAPE[0] * TEXTURE_SHAPE[1]

_MAX_GAP_S = 0.2
_LEAD_S = 0.25  # lip movement precedes the audio
_LAG_S = 0.1
_CAMERA_START_S = 0.3
"""Audio includes this much pre-roll before the button press; video starts at the press."""


class MouthFeatures(NamedTuple):
    """The mouth's shape and texture in one video frame."""

    shape: Float32Array
    """Landmarks on and around the lips, upright and centred, in units of outer-eye distance."""
    texture: Float32Array
    """Brightness between the landmarks, warped to a fixed grid, with mean 0 and variance 1."""


class MouthTrack(NamedTuple):
    """Mouth features, with a row for each frame that contains exactly one face."""

    times_s: Float64Array
    """Timestamps on the audio clock."""
    shapes: Float32Array
    textures: Float32Array

    @staticmethod
    def from_observations(observations: Sequence[tuple[float, MouthFeatures]]) -> "MouthTrack":
        return MouthTrack(
            np.array([time_s for time_s, _ in observations], np.float64),
            np.array([m.shape for _, m in observations], np.float32).reshape(-1, SHAPE_SIZE),
            np.array([m.texture for _, m in observations], np.float32).reshape(-1, TEXTURE_SIZE),
        )

    def select_interval(self, start_s: float, end_s: float) -> "MouthTrack | None":
        """Return the rows for audio from `start_s` to `end_s`, or None if tracking has a gap."""
        keep_mask = (self.times_s >= start_s - _LEAD_S) & (self.times_s <= end_s + _LAG_S)
        times_s = self.times_s[keep_mask]
        if len(times_s) < 3:
            return None
        gaps_s = np.diff([max(start_s, _CAMERA_START_S), *times_s, end_s])
        is_continuous = gaps_s.max() < _MAX_GAP_S
        return (
            MouthTrack(times_s, self.shapes[keep_mask], self.textures[keep_mask])
            if is_continuous
            else None
        )
