"""A small n-gram language model, trained on the vocabulary's phrases.

It uses Witten-Bell smoothing, which needs no tuning and suits a small training set. A phrase may
occur anywhere in a sentence, so sentence boundaries are not modelled.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from signbox.core.arrays import Float32Array, Int64Array

_ORDER = 3


class Bigrams(NamedTuple):
    """`costs[row_after[v], w]` is the cost of entry w after entry v. Row 0 is for no history."""

    costs: Float32Array
    row_after: Int64Array

    @staticmethod
    def make_unconstrained(entry_count: int) -> "Bigrams":
        """Return bigrams in which any entry may follow any other at zero cost."""
        return Bigrams(np.zeros((1, entry_count), np.float32), np.zeros(entry_count, np.int64))

    def select_entries(self, entries: Int64Array) -> "Bigrams":
        """Return the bigrams restricted to `entries`, renumbered in that order."""
        rows, row_after = np.unique(np.r_[0, self.row_after[entries]], return_inverse=True)
        return Bigrams(self.costs[np.ix_(rows, entries)], row_after[1:])


class NGram:
    """A trigram model. Costs are negative natural logarithms, and words are case-sensitive."""

    def __init__(self, phrases: Iterable[Sequence[str]]) -> None:
        self._phrases = [tuple(phrase) for phrase in phrases]
        followers: defaultdict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
        for phrase in self._phrases:
            for index, word in enumerate(phrase):
                for start in range(max(0, index - _ORDER + 1), index + 1):
                    followers[phrase[start:index]][word] += 1
        self._followers = {key: (counts, counts.total()) for key, counts in followers.items()}
        # Reserve one extra vocabulary slot for unseen words.
        self._uniform_probability = 1 / (len(followers[()]) + 1)

    def compute_cost(self, history: Sequence[str], word: str) -> float:
        """Return the cost of `word` given `history`."""
        probability = self._uniform_probability
        for length in range(min(len(history), _ORDER - 1) + 1):
            if statistics := self._followers.get(tuple(history[len(history) - length :])):
                counts, total = statistics
                probability = (counts[word] + len(counts) * probability) / (total + len(counts))
        return -math.log(probability)

    def build_bigrams(self) -> Bigrams:
        """Return the cost of each phrase given the last word of each phrase, for a decoder."""
        phrases = self._phrases
        base_costs = np.array(
            [
                sum(self.compute_cost(p[:index], word) for index, word in enumerate(p))
                for p in phrases
            ]
        )
        phrases_by_first_word = defaultdict(list)
        for index, phrase in enumerate(phrases):
            phrases_by_first_word[phrase[:1]].append(index)
        histories = sorted({p[-1:] for p in phrases if p} & self._followers.keys())
        costs = np.tile(base_costs.astype(np.float32), (1 + len(histories), 1))
        for row, history in zip(costs[1:], histories, strict=True):
            counts, total = self._followers[history]
            backoff_cost = -math.log(len(counts) / (total + len(counts)))
            row += backoff_cost
            for word in counts:
                row[phrases_by_first_word[word,]] += (
                    self.compute_cost(history, word) - self.compute_cost((), word) - backoff_cost
                )
        rows = {history: row for row, history in enumerate(histories, 1)}
        return Bigrams(costs, np.array([rows.get(p[-1:], 0) for p in phrases], np.int64))
