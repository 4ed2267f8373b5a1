"""A left-to-right hidden Markov model of a word, with a Gaussian mixture per state and stream."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from signbox.core.arrays import Float32Array
from signbox.core.jit import jit_compile
from signbox.recognition.cepstral.trellis import (
    TRANSITION_COUNT,
    compute_expectations,
    compute_log_likelihood,
    log_add,
)

_FRAMES_PER_STATE = 1.7
_MAX_COMPONENTS = 8
_ITERATION_COUNT = 3
_PRIOR_TRANSITIONS = np.array([0.45, 0.45, 0.1], np.float32)


@dataclass(frozen=True)
class Prior:
    """The prior on a state's parameters, with strengths as pseudo-counts of frames.

    A state has too few training frames to estimate its variance from them alone.
    """

    variance: float = 0.015
    variance_frames: float = 20
    transition_frames: float = 10
    component_frames: float = 2
    """Shrinks each component toward its state's mean, and the weights toward uniform."""


def compute_moments(frames: Float32Array) -> Float32Array:
    """Return each frame's squares, values and 1, in which a Gaussian log density is linear."""
    return np.hstack([frames * frames, frames, np.ones((len(frames), 1), np.float32)])


class WordModel:
    """The HMM of one word.

    `means` and `variances` are (states, components, values); `weights` is (states, components,
    streams). `streams` has one 0/1 mask of values per stream. Each stream has a separate mixture,
    and their likelihoods multiply.
    """

    def __init__(
        self,
        streams: Float32Array,
        means: Float32Array,
        variances: Float32Array,
        weights: Float32Array,
        transitions: Float32Array,
    ) -> None:
        self.streams, self.means, self.variances, self.weights = streams, means, variances, weights
        with np.errstate(divide="ignore"):
            self.log_transitions: Float32Array = np.log(transitions, dtype=np.float32)
        precisions = streams / variances[:, :, None]
        constants = (np.log(2 * np.pi * variances) + means * means / variances) @ streams.T
        constants = np.log(weights) - constants / 2
        rows = [precisions / -2, precisions * means[:, :, None], constants[..., None]]
        self._rows = np.concatenate(rows, axis=3, dtype=np.float32).reshape(weights.size, -1)

    def compute_emissions(self, frame_moments: Float32Array) -> Float32Array:
        """Return the emission log likelihoods as (states, frames)."""
        return _sum_components(self._score_components(frame_moments))

    def compute_log_likelihood(
        self, frame_moments: Float32Array, background: Float32Array, *, best_path: bool
    ) -> float:
        """Return the log likelihood of all paths or the best path; -inf for too few frames.

        `background` is each frame's log likelihood before or after the word.
        """
        return compute_log_likelihood(
            self.compute_emissions(frame_moments), self.log_transitions, background, best_path
        )

    def run_baum_welch(self, recordings: Sequence[Float32Array], prior: Prior) -> "WordModel":
        """Return the model after one Baum-Welch step on `recordings`, given as frame moments."""
        pooled_moments = np.concatenate(recordings)
        ends = np.cumsum([len(recording) for recording in recordings])
        components = self._score_components(pooled_moments)
        occupancy, transition_counts = compute_expectations(
            _sum_components(components), self.log_transitions, ends
        )
        responsibilities = np.exp(components - components.max(axis=1, keepdims=True))
        responsibilities *= occupancy[:, None, None] / responsibilities.sum(axis=1, keepdims=True)
        return _estimate_model(
            self.streams,
            responsibilities,
            pooled_moments,
            transition_counts.astype(np.float32),
            prior,
        )

    def _score_components(self, frame_moments: Float32Array) -> Float32Array:
        """Return weighted Gaussian log densities as (states, components, streams, frames)."""
        return (self._rows @ frame_moments.T).reshape(*self.weights.shape, -1)


def train_word_model(
    recordings: Sequence[Float32Array], streams: Float32Array, prior: Prior
) -> WordModel:
    """Train from a flat start: each recording split evenly over states, in one component."""
    lengths = [len(recording) for recording in recordings]
    state_count = max(1, round(sorted(lengths)[len(recordings) // 2] / _FRAMES_PER_STATE))
    component_count = min(len(recordings), _MAX_COMPONENTS)
    state = np.concatenate([np.arange(length) * state_count // length for length in lengths])
    # Recordings are sorted by speaker, so adjacent ones share a component.
    component = np.repeat(np.arange(len(recordings)) * component_count // len(recordings), lengths)
    responsibilities = np.zeros(
        (state_count, component_count, len(streams), len(state)), np.float32
    )
    responsibilities[state, component, :, np.arange(len(state))] = 1
    recordings = [compute_moments(recording) for recording in recordings]
    zero_counts = np.zeros((state_count, TRANSITION_COUNT), np.float32)
    model = _estimate_model(
        streams, responsibilities, np.concatenate(recordings), zero_counts, prior
    )
    for _ in range(_ITERATION_COUNT):
        model = model.run_baum_welch(recordings, prior)
    return model


def _estimate_model(
    streams: Float32Array,
    responsibilities: Float32Array,
    pooled_moments: Float32Array,
    transitions: Float32Array,
    prior: Prior,
) -> WordModel:
    """Return the MAP model for `responsibilities` and the counts in `transitions`."""
    totals = (responsibilities.reshape(-1, len(pooled_moments)) @ pooled_moments).reshape(
        *responsibilities.shape[:3], -1
    )
    counts, value_count = totals[..., -1] + 1e-6, streams.shape[1]
    squares = (totals[..., :value_count] * streams).sum(axis=2)
    sums = (totals[..., value_count:-1] * streams).sum(axis=2)
    frame_counts = counts @ streams
    state_means = sums.sum(axis=1, keepdims=True) / frame_counts.sum(axis=1, keepdims=True)
    means = (sums + prior.component_frames * state_means) / (frame_counts + prior.component_frames)
    scatter = squares - 2 * means * sums + frame_counts * means * means
    variances = (scatter + prior.variance_frames * prior.variance) / (
        frame_counts + prior.variance_frames
    )
    weights = (counts + prior.component_frames).astype(np.float32)
    weights /= weights.sum(axis=1, keepdims=True)
    transitions = transitions + prior.transition_frames * _PRIOR_TRANSITIONS
    return WordModel(
        streams, means, variances, weights, transitions / transitions.sum(axis=1, keepdims=True)
    )


@jit_compile
def _sum_components(components: Float32Array) -> Float32Array:
    state_count, component_count, stream_count, frame_count = components.shape
    emissions = np.zeros((state_count, frame_count), np.float32)
    for state in range(state_count):
        for stream in range(stream_count):
            for frame in range(frame_count):
                total = components[state, 0, stream, frame]
                for component in range(1, component_count):
                    total = log_add(total, components[state, component, stream, frame])
                emissions[state, frame] += total
    return emissions
