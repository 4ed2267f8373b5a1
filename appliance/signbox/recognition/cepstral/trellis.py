"""Forward, backward and Viterbi passes over a left-to-right chain of states.

A path begins in the first state and ends in the last. `emissions` is (states, frames), and
`transitions[state]` is for staying, advancing and skipping a state. All are natural logarithms.
"""

import numpy as np

from signbox.core.arrays import Float32Array, Float64Array, Int64Array
from signbox.core.jit import jit_compile

TRANSITION_COUNT = 3
_MIN_LOG_RATIO = -16.0


@jit_compile
def log_add(a: float, b: float) -> float:
    high, low = (a, b) if a > b else (b, a)
    return high + np.log1p(np.exp(low - high)) if low > high + _MIN_LOG_RATIO else high


@jit_compile
def run_forward_pass(
    emissions: Float32Array, transitions: Float32Array, background: Float32Array, best_only: bool
) -> Float64Array:
    """Return (frames, states): the log likelihood of all paths to each cell, or the best path.

    `best_only` selects Viterbi. `background` is each frame's log likelihood outside the chain,
    which lets a path begin after the first frame.
    """
    state_count, frame_count = emissions.shape
    alphas = np.full((frame_count, state_count), -np.inf)
    alphas[0, 0], background_total = emissions[0, 0], 0.0
    for frame in range(1, frame_count):
        background_total += background[frame - 1]
        for state in range(state_count):
            total = background_total if state == 0 else -np.inf
            for step in range(min(TRANSITION_COUNT, state + 1)):
                arrival = alphas[frame - 1, state - step] + transitions[state - step, step]
                total = max(total, arrival) if best_only else log_add(total, arrival)
            alphas[frame, state] = total + emissions[state, frame]
    return alphas


@jit_compile
def compute_log_likelihood(
    emissions: Float32Array, transitions: Float32Array, background: Float32Array, best_only: bool
) -> float:
    """Return the log likelihood of all frames, using `background` before and after the path."""
    total = -np.inf
    for frame, final_alpha in enumerate(
        run_forward_pass(emissions, transitions, background, best_only)[:, -1]
    ):
        total += background[frame]
        total = max(total, final_alpha) if best_only else log_add(total, final_alpha)
    return total


@jit_compile
def compute_expectations(
    emissions: Float32Array, transitions: Float32Array, ends: Int64Array
) -> tuple[Float32Array, Float64Array]:
    """Return the state occupancy at each frame, and the expected transition counts.

    The frames are concatenated recordings, which end at `ends`. A recording too short to traverse
    the chain is ignored.
    """
    state_count = len(emissions)
    occupancy = np.zeros(emissions.shape, np.float32)
    counts = np.zeros((state_count, TRANSITION_COUNT))
    start = 0
    for end in ends:
        no_background = np.full(end - start, -np.inf, np.float32)
        alphas = run_forward_pass(emissions[:, start:end].copy(), transitions, no_background, False)
        if alphas[-1, -1] > -np.inf:
            occupancy[-1, end - 1] = 1
            # Distribute each cell's posterior over its predecessors.
            for frame in range(end - start - 1, 0, -1):
                for state in range(state_count):
                    posterior = occupancy[state, start + frame]
                    if posterior < 1e-7:
                        continue
                    arrivals = alphas[frame, state] - emissions[state, start + frame]
                    for step in range(min(TRANSITION_COUNT, state + 1)):
                        arrival = alphas[frame - 1, state - step] + transitions[state - step, step]
                        transition_posterior = posterior * np.exp(arrival - arrivals)
                        occupancy[state - step, start + frame - 1] += transition_posterior
                        counts[state - step, step] += transition_posterior
        start = end
    return occupancy, counts
