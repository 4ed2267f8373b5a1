"""One-pass connected-word decoding (Bridle, Brown and Chamberlain; Ney).

Each word is one or more chains of states, and a path may stay in, advance or skip a state. Both
HMMs and templates of any kind of frames are such chains, so one search handles them all.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from signbox.core.arrays import Float32Array, Float64Array, Int32Array, Int64Array
from signbox.core.jit import jit_compile
from signbox.recognition.decoding.lattice import Arcs, Lattice
from signbox.recognition.dtw import Bank, Indices
from signbox.recognition.ngram import Bigrams

_BLOCK_FRAME_COUNT = 64
"""The number of frames whose costs are in memory at once."""
_MAX_WORD_ENDS = 12
"""The maximum number of words that end at one frame."""
_PADDING_STATE_COUNT = 2
"""Unreachable states before the first, so that every state has two predecessors."""


@dataclass(frozen=True)
class SearchOptions:
    """Search parameters, in units of frame cost. The defaults suit cosine distance."""

    step_s: float
    """The time between consecutive frames."""
    word_cost: float = 1.0
    """The word insertion penalty, which keeps a long word from splitting into short ones."""
    warp_cost: float = 0.1
    """The penalty for repeating or skipping a template frame."""
    temperature: float = 0.3
    """The cost of a factor of e in probability. It scales the language model and posteriors."""


class Chains(NamedTuple):
    """The states of all chains, concatenated."""

    entries: Int64Array
    lengths: Int64Array
    transition_costs: Float32Array
    """(3, states): the costs of staying, advancing and skipping."""
    compute_costs: Callable[[slice], Float32Array]
    """Maps a slice of frames to their costs in each state, as (frames, states)."""


def build_template_chains(
    bank: Bank,
    entries: Indices,
    query: Float32Array,
    options: SearchOptions,
    subset: Indices | None = None,
) -> Chains:
    """Return chains for `bank`, or its `subset`. `entries` has the entry of every bank template."""
    selected = slice(None) if subset is None else np.asarray(subset, np.int64)
    lengths = bank.lengths[selected]
    transition_costs = np.array([[options.warp_cost], [0], [options.warp_cost]], np.float32)
    return Chains(
        np.asarray(entries, np.int64)[selected],
        lengths,
        transition_costs.repeat(lengths.sum(), axis=1),
        lambda frames: bank.compute_frame_costs(query[frames], subset),
    )


def decode(
    chains: Chains,
    silence_costs: Float32Array,
    options: SearchOptions,
    bigrams: Bigrams | None = None,
    start_s: float = 0.0,
) -> Lattice:
    """Return the word lattice for `chains`.

    `silence_costs` is each frame's cost outside any word: low in a pause, a filler cost elsewhere.
    """
    bigrams = bigrams or Bigrams.make_unconstrained(int(chains.entries.max(initial=0)) + 1)
    used_entries, words = np.unique(chains.entries, return_inverse=True)
    costs, row_after = bigrams.select_entries(used_entries)
    word_transitions = Bigrams(
        costs * np.float32(options.temperature) + options.word_cost, row_after
    )
    chain_offsets = np.r_[0, chains.lengths.cumsum()] + _PADDING_STATE_COUNT
    transition_costs = np.pad(
        chains.transition_costs, ((0, 0), (_PADDING_STATE_COUNT, 0)), constant_values=np.inf
    )
    # Forbid transitions out of a chain.
    transition_costs[1:, chain_offsets[1:] - 1] = transition_costs[2, chain_offsets[1:] - 2] = (
        np.inf
    )
    silence_costs = np.ascontiguousarray(silence_costs, np.float32)
    tokens = _Tokens(
        np.full((2, chain_offsets[-1]), np.inf, np.float32),
        np.zeros((2, chain_offsets[-1]), np.int32),
        np.r_[0, np.full(len(word_transitions.costs) - 1, np.inf)],
    )
    word_ends = np.full((len(silence_costs), _MAX_WORD_ENDS, 3), np.inf)
    history_log = np.empty((len(silence_costs), len(word_transitions.costs)))
    for first_frame in range(0, len(silence_costs), _BLOCK_FRAME_COUNT):
        block = np.ascontiguousarray(
            chains.compute_costs(slice(first_frame, first_frame + _BLOCK_FRAME_COUNT)), np.float32
        )
        _advance_tokens(
            block,
            first_frame,
            silence_costs,
            transition_costs,
            chain_offsets,
            words,
            word_transitions,
            tokens,
            history_log,
            word_ends,
        )
    ends, ranks = np.nonzero(np.isfinite(word_ends[:, :, 2]))
    word, start, cost = word_ends[ends, ranks].T
    arcs = Arcs(word.astype(np.int64), start.astype(np.int64), ends + 1, cost.copy())
    return Lattice(
        arcs,
        used_entries,
        silence_costs,
        word_transitions,
        options.temperature,
        (start_s, options.step_s),
    )


class _Tokens(NamedTuple):
    totals: Float32Array
    """(2, states): the best path cost to each state, double-buffered by frame parity."""
    start_frames: Int32Array
    """The frame at which that path entered the chain."""
    history_costs: Float64Array
    """The best between-word path cost for each row of the bigrams."""


@jit_compile
def _advance_tokens(
    costs: Float32Array,
    first_frame: int,
    silence_costs: Float32Array,
    transition_costs: Float32Array,
    chain_offsets: Int64Array,
    words: Int64Array,
    word_transitions: Bigrams,
    tokens: _Tokens,
    history_log: Float64Array,
    word_ends: Float64Array,
) -> None:
    """Advance `tokens` by a block, storing each frame's best (word, start, cost) in `word_ends`."""
    word_count, history_costs = len(word_transitions.row_after), tokens.history_costs
    entry_costs = np.empty(word_count)
    exit_costs = np.empty(word_count)
    start_frames = np.empty(word_count, np.int64)
    for frame in range(first_frame, first_frame + len(costs)):
        old, new = frame % 2, 1 - frame % 2
        totals = tokens.totals[new]
        starts = tokens.start_frames[new]
        frame_costs = costs[frame - first_frame]
        _apply_transitions(
            tokens.totals[old],
            tokens.start_frames[old],
            transition_costs,
            frame_costs,
            totals,
            starts,
        )
        history_log[frame] = history_costs
        entry_costs[:] = np.inf
        for row in range(len(history_costs)):
            if history_costs[row] < np.inf:
                for word in range(word_count):
                    entry_costs[word] = min(
                        entry_costs[word], history_costs[row] + word_transitions.costs[row, word]
                    )
        exit_costs[:] = np.inf
        for chain, word in enumerate(words):
            head, tail = chain_offsets[chain], chain_offsets[chain + 1] - 1
            if entry_costs[word] + frame_costs[head - _PADDING_STATE_COUNT] < totals[head]:
                totals[head], starts[head] = (
                    entry_costs[word] + frame_costs[head - _PADDING_STATE_COUNT],
                    frame,
                )
            if totals[tail] < exit_costs[word]:
                exit_costs[word], start_frames[word] = totals[tail], starts[tail]
        history_costs += silence_costs[frame]
        for rank in range(min(_MAX_WORD_ENDS, word_count)):
            word = int(exit_costs.argmin())
            if exit_costs[word] == np.inf:
                break
            row, entry_cost = word_transitions.row_after[word], np.inf
            history_costs[row] = min(history_costs[row], exit_costs[word])
            for row in range(len(history_costs)):
                entry_cost = min(
                    entry_cost,
                    history_log[start_frames[word], row] + word_transitions.costs[row, word],
                )
            word_ends[frame, rank, 0], word_ends[frame, rank, 1] = word, start_frames[word]
            word_ends[frame, rank, 2], exit_costs[word] = exit_costs[word] - entry_cost, np.inf


@jit_compile
def _apply_transitions(
    totals: Float32Array,
    starts: Int32Array,
    transition_costs: Float32Array,
    costs: Float32Array,
    new_totals: Float32Array,
    new_starts: Int32Array,
) -> None:
    for state in range(len(costs)):
        stay = totals[state + 2] + transition_costs[0, state + 2]
        step = totals[state + 1] + transition_costs[1, state + 1]
        skip = totals[state] + transition_costs[2, state]
        stay_start, step_start, skip_start = starts[state + 2], starts[state + 1], starts[state]
        best, best_start = (stay, stay_start) if stay < step else (step, step_start)
        best, best_start = (skip, skip_start) if skip < best else (best, best_start)
        new_totals[state + 2], new_starts[state + 2] = best + costs[state], best_start
