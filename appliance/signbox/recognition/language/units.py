"""A loop of small HMMs, one per unit, that decodes any frames into units with timestamps.

For audio the units are phones. Each is a left-to-right chain of single-Gaussian states, trained by
Baum-Welch on transcripts without timestamps, and decoded by the one-pass search.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from signbox.core.arrays import Float32Array, Int64Array
from signbox.recognition.cepstral.trellis import compute_expectations
from signbox.recognition.decoding.lattice import AlignedWord
from signbox.recognition.language.tokens import Codebook, estimate_gaussians
from signbox.recognition.onepass import Chains, SearchOptions, decode

STATES_PER_UNIT = 2
"""Also the minimum duration of a unit, in frames."""
_ITERATION_COUNT = 8
_LOG_TRANSITIONS = np.log(np.array([0.45, 0.5, 0.05], np.float32))


class Units(NamedTuple):
    """Unit HMMs on whitened frames. `states` is ordered by unit, then by state."""

    whitening: Float32Array
    """(input width, output width): a linear discriminant projection that also decorrelates."""
    states: Codebook

    @property
    def unit_count(self) -> int:
        return len(self.states.means) // STATES_PER_UNIT

    def compute_log_densities(self, frames: Float32Array) -> Float32Array:
        """Return (frames, states) log densities, relative to each frame's maximum."""
        densities = self.states.compute_log_densities(frames @ self.whitening)
        densities -= densities.max(axis=1, keepdims=True)
        return densities

    def decode(
        self, frames: Float32Array, search: SearchOptions, start_s: float = 0.0
    ) -> tuple[AlignedWord, ...]:
        """Return the best unit sequence, with indices in `entry`. `search` costs are in nats."""
        costs, unit_count = -self.compute_log_densities(frames), self.unit_count
        transitions = np.zeros((len(_LOG_TRANSITIONS), unit_count * STATES_PER_UNIT), np.float32)
        chains = Chains(
            np.arange(unit_count),
            np.full(unit_count, STATES_PER_UNIT),
            transitions,
            costs.__getitem__,
        )
        # A pause is an ordinary unit, so the search's silence state gets the maximum cost.
        return decode(chains, costs.max(axis=1), search, start_s=start_s).words


def train_units(
    recordings: Sequence[Float32Array],
    transcripts: Sequence[Int64Array],
    unit_count: int,
    width: int,
) -> Units:
    """Train unit HMMs from a flat start, keeping `width` linear discriminants of the frames."""
    chains = [
        (STATES_PER_UNIT * units[:, None] + np.arange(STATES_PER_UNIT)).ravel()
        for units in transcripts
    ]
    frames = np.concatenate(recordings, dtype=np.float32)
    ends = np.cumsum([len(t) for t in recordings])
    one_hot = np.eye(unit_count * STATES_PER_UNIT, dtype=np.float32)
    flat_alignment = [
        chain[np.arange(len(recording)) * len(chain) // len(recording)]
        for recording, chain in zip(recordings, chains, strict=True)
    ]
    units = _estimate_units(one_hot[np.concatenate(flat_alignment)], frames, width)
    for iteration in range(_ITERATION_COUNT):
        # Annealing keeps a poor initial alignment from becoming a local optimum.
        inverse_temperature = np.float32(min(0.2 * (iteration + 1), 1))
        densities = np.split(inverse_temperature * units.compute_log_densities(frames), ends[:-1])
        occupancy = [
            _compute_occupancy(log_densities[:, chain]) @ one_hot[chain]
            for log_densities, chain in zip(densities, chains, strict=True)
        ]
        units = _estimate_units(np.concatenate(occupancy), frames, width)
    return units


def _compute_occupancy(densities: Float32Array) -> Float32Array:
    """Return (frames, states) posterior probabilities for the states of one chain."""
    transitions = np.tile(_LOG_TRANSITIONS, (densities.shape[1], 1))
    occupancy: Float32Array = compute_expectations(
        densities.T.copy(), transitions, np.array([len(densities)])
    )[0].T
    return np.where(occupancy > 1e-4, occupancy, np.float32(0))


def _estimate_units(occupancy: Float32Array, frames: Float32Array, width: int) -> Units:
    is_aligned = occupancy.any(axis=1)  # false in a recording too short for its transcript
    occupancy, frames = occupancy[is_aligned], frames[is_aligned]
    centered, counts = frames - frames.mean(axis=0), occupancy.sum(axis=0)[:, None] + 1e-3
    sums = occupancy.T @ centered
    between_scatter = (sums / counts).T @ sums
    variances, axes = np.linalg.eigh((centered.T @ centered - between_scatter) / len(frames))
    sphering = axes / np.sqrt(np.maximum(variances, 1e-4 * variances[-1]))
    whitening = sphering @ np.linalg.eigh(sphering.T @ between_scatter @ sphering)[1][:, -width:]
    states = estimate_gaussians(occupancy, frames @ whitening)
    return Units(whitening, states._replace(weights=np.ones_like(states.weights)))
