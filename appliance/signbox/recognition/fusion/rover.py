"""ROVER: time alignment of several systems' words into slots, and voting (Fiscus, 1997)."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

_GAP_COST = 1.0
_COUNT_WEIGHT = 0.4
"""The constant fraction of a vote. The remainder is scaled by the system's confidence."""
_NO_WORD_CONFIDENCE = 0.5


@dataclass(frozen=True)
class WordHypothesis:
    """One system's word, as an index in `Lexicon.forms`."""

    form_index: int
    start_s: float
    end_s: float
    posteriors: Mapping[int, float]
    """The posteriors of this form and its competitors in the system's lattice, by form index."""
    cost: float = 0.0


@dataclass
class AlignmentSlot:
    """A position in the sentence, with the hypothesis of each system that has one there."""

    hypotheses: dict[str, WordHypothesis] = field(default_factory=dict)

    @property
    def span(self) -> tuple[float, float]:
        """The span of the first hypothesis, since systems are ordered by reliability."""
        first = next(iter(self.hypotheses.values()))
        return first.start_s, first.end_s


def align_hypotheses(system_words: Mapping[str, Sequence[WordHypothesis]]) -> list[AlignmentSlot]:
    """Return the slots from aligning each system in turn with those before it."""
    slots: list[AlignmentSlot] = []
    for system, hypotheses in system_words.items():
        pairs = _align_pairs(slots, hypotheses)
        slots = [slot or AlignmentSlot() for slot, _ in pairs]
        for slot, (_, hypothesis) in zip(slots, pairs, strict=True):
            if hypothesis:
                slot.hypotheses[system] = hypothesis
    return slots


def select_by_vote(slot: AlignmentSlot, system_count: int) -> int | None:
    """Return the form index with the most confidence-weighted votes, or None if "no word" wins."""
    votes: dict[int | None, float] = defaultdict(float)
    absent_count = system_count - len(slot.hypotheses)
    votes[None] = absent_count * (_COUNT_WEIGHT + (1 - _COUNT_WEIGHT) * _NO_WORD_CONFIDENCE)
    for hypothesis in slot.hypotheses.values():
        votes[hypothesis.form_index] += _COUNT_WEIGHT + (
            1 - _COUNT_WEIGHT
        ) * hypothesis.posteriors.get(hypothesis.form_index, 0)
    return max(votes, key=lambda form_index: votes[form_index])


def _align_pairs(
    slots: Sequence[AlignmentSlot], hypotheses: Sequence[WordHypothesis]
) -> list[tuple[AlignmentSlot | None, WordHypothesis | None]]:
    totals = _GAP_COST * np.add.outer(np.arange(len(slots) + 1), np.arange(len(hypotheses) + 1))
    for i, slot in enumerate(slots):
        for j, hypothesis in enumerate(hypotheses):
            gap = min(totals[i, j + 1], totals[i + 1, j]) + _GAP_COST
            totals[i + 1, j + 1] = min(totals[i, j] + _compute_match_cost(slot, hypothesis), gap)
    pairs: list[tuple[AlignmentSlot | None, WordHypothesis | None]] = []
    i, j = len(slots), len(hypotheses)
    while i or j:
        if (
            i
            and j
            and totals[i, j]
            == totals[i - 1, j - 1] + _compute_match_cost(slots[i - 1], hypotheses[j - 1])
        ):
            i, j = i - 1, j - 1
            pairs.append((slots[i], hypotheses[j]))
        elif j and (not i or _is_insertion(totals, i, j, slots[i - 1], hypotheses[j - 1])):
            j -= 1
            pairs.append((None, hypotheses[j]))
        else:
            i -= 1
            pairs.append((slots[i], None))
    return pairs[::-1]


def _is_insertion(
    totals: np.ndarray, i: int, j: int, slot: AlignmentSlot, hypothesis: WordHypothesis
) -> bool:
    """Return whether `hypothesis`, not `slot`, is unmatched at (`i`, `j`). Time breaks a tie."""
    return bool((totals[i, j - 1], slot.span[0]) < (totals[i - 1, j], hypothesis.start_s))


def _compute_match_cost(slot: AlignmentSlot, hypothesis: WordHypothesis) -> float:
    """Return the alignment cost, which is infinite without time overlap, even for equal words."""
    start_s, end_s = slot.span
    overlap_s = min(end_s, hypothesis.end_s) - max(start_s, hypothesis.start_s)
    if overlap_s <= 0:
        return np.inf
    overlap_ratio = overlap_s / (max(end_s, hypothesis.end_s) - min(start_s, hypothesis.start_s))
    is_different = all(
        other.form_index != hypothesis.form_index for other in slot.hypotheses.values()
    )
    return 0.7 * is_different + 1 - overlap_ratio
