"""A word lattice: a decoder's alternative words, with their times and posteriors."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from signbox.core.arrays import Float32Array, Float64Array, Int64Array
from signbox.core.jit import jit_compile
from signbox.recognition.ngram import Bigrams


class Arcs(NamedTuple):
    """Parallel arrays sorted by `ends`. An arc covers the frame range [start, end)."""

    entries: Int64Array
    starts: Int64Array
    ends: Int64Array
    costs: Float64Array
    """The acoustic cost, summed over the frames."""


@dataclass(frozen=True)
class AlignedWord:
    """A word on the best path."""

    entry: int
    start_s: float
    end_s: float
    cost: float
    """The mean acoustic cost per frame."""
    posteriors: dict[int, float]
    """By entry, at this word's midpoint, in descending order. The remaining mass is "no word"."""

    @property
    def posterior(self) -> float:
        return self.posteriors.get(self.entry, 0.0)


class Lattice:
    """A lattice whose paths are the sequences of arcs and silence that cover all frames."""

    def __init__(
        self,
        arcs: Arcs,
        entries: Int64Array,
        silence_costs: Float32Array,
        bigrams: Bigrams,
        temperature: float,
        timing_s: tuple[float, float],
    ) -> None:
        """Compute the arc posteriors and the best path.

        A path that costs `temperature` more is e times less likely. `arcs` and `bigrams` identify
        words by their indices in `entries`. `timing_s` is (first frame's time, frame step).
        """
        self.arcs, self._timing_s = arcs._replace(entries=entries[arcs.entries]), timing_s
        used_entries, local_entries = np.unique(arcs.entries, return_inverse=True)
        table = bigrams.select_entries(used_entries)
        # transition_costs[v, w]; the last row and column are the utterance's start and end.
        transition_costs = np.pad(table.costs[np.r_[table.row_after, 0]], ((0, 0), (0, 1)))
        forward_arcs = arcs._replace(entries=local_entries)
        forward_costs, total_cost, _ = _run_forward_pass(
            forward_arcs, silence_costs, transition_costs, temperature
        )
        order, frame_count = np.argsort(-arcs.starts), len(silence_costs)
        reversed_arcs = Arcs(
            local_entries[order],
            frame_count - arcs.ends[order],
            frame_count - arcs.starts[order],
            arcs.costs[order],
        )
        backward_costs = np.empty_like(forward_costs)
        backward_costs[order] = _run_forward_pass(
            reversed_arcs, silence_costs[::-1].copy(), transition_costs.T.copy(), temperature
        )[0]
        self.posteriors: Float64Array = np.exp(
            (total_cost - forward_costs - arcs.costs - backward_costs) / temperature
        )
        """The posterior of each arc."""
        _, best_cost, backpointers = _run_forward_pass(
            forward_arcs, silence_costs, transition_costs, 0.0
        )
        self.cost: float = best_cost
        """The cost of the best path, including silence and language model costs."""
        path, arc = [], backpointers[-1]
        while arc >= 0:
            path.append(self._make_word(arc))
            arc = backpointers[arc]
        self.words: tuple[AlignedWord, ...] = tuple(reversed(path))
        """The best path."""

    def _make_word(self, arc: int) -> AlignedWord:
        arcs, (first_s, step_s) = self.arcs, self._timing_s
        start, end = int(arcs.starts[arc]), int(arcs.ends[arc])
        middle = (start + end) // 2
        overlap_mask = (arcs.starts <= middle) & (middle < arcs.ends)
        entry_posteriors = np.bincount(arcs.entries[overlap_mask], self.posteriors[overlap_mask])
        ranked = sorted(
            np.flatnonzero(entry_posteriors).tolist(), key=lambda entry: -entry_posteriors[entry]
        )
        return AlignedWord(
            int(arcs.entries[arc]),
            first_s + start * step_s,
            first_s + end * step_s,
            float(arcs.costs[arc]) / (end - start),
            {entry: min(float(entry_posteriors[entry]), 1.0) for entry in ranked},
        )


@jit_compile
def _compute_soft_min(a: float, b: float, temperature: float) -> float:
    """Return the soft minimum of costs `a` and `b`, or the minimum if `temperature` is 0."""
    low, high = (a, b) if a < b else (b, a)
    if not high < low + 25 * temperature:
        return low
    return float(low - temperature * np.log1p(np.exp((low - high) / temperature)))


@jit_compile
def _run_forward_pass(
    arcs: Arcs, silence_costs: Float32Array, transition_costs: Float32Array, temperature: float
) -> tuple[Float64Array, float, Int64Array]:
    """Return the cost to reach each arc, the total cost, and backpointers (the end's is last)."""
    words, starts, ends, costs = arcs
    frame_count, boundary = len(silence_costs), len(transition_costs) - 1
    # path_costs[t, v] covers paths of t frames whose last word is v, with arc last_arcs[t, v].
    path_costs = np.full((frame_count + 1, boundary + 1), np.inf)
    last_arcs = np.full((frame_count + 1, boundary + 1), -1)
    path_costs[0, boundary] = 0
    forward_costs, backpointers = np.empty(len(words) + 1), np.empty(len(words) + 1, np.int64)
    frame = 0
    for arc in range(len(words) + 1):
        is_end = arc == len(words)
        word, start, end = (
            (boundary, frame_count, frame_count) if is_end else (words[arc], starts[arc], ends[arc])
        )
        while frame < end:
            frame += 1
            for last_word in range(boundary + 1):
                path_costs[frame, last_word] = (
                    path_costs[frame - 1, last_word] + silence_costs[frame - 1]
                )
                last_arcs[frame, last_word] = last_arcs[frame - 1, last_word]
        total, best, backpointers[arc] = np.inf, np.inf, -1
        for last_word in range(boundary + 1):
            cost = path_costs[start, last_word] + transition_costs[last_word, word]
            total = _compute_soft_min(total, cost, temperature)
            if cost < best:
                best, backpointers[arc] = cost, last_arcs[start, last_word]
        forward_costs[arc] = total
        if not is_end:
            if total + costs[arc] < path_costs[end, word]:
                last_arcs[end, word] = arc
            path_costs[end, word] = _compute_soft_min(
                path_costs[end, word], total + costs[arc], temperature
            )
    return forward_costs[:-1], forward_costs[-1], backpointers
