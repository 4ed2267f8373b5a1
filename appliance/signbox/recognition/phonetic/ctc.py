"""CTC scoring and forced alignment of phone strings against frame posteriors."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from signbox.core.arrays import Float32Array, Int64Array
from signbox.core.jit import jit_compile
from signbox.recognition.phonetic.posteriors import BLANK
from signbox.recognition.phonetic.pronunciation import PHONES

_LABEL_BY_PHONE = {phone: label for label, phone in enumerate(PHONES, BLANK + 1)}
_LABEL_TABLE = str.maketrans(_LABEL_BY_PHONE)
_FILLER, _FILLER_COST = 1 + len(PHONES), 3.0
"""The label of a blank between slots, which matches any phone, and its cost per frame.

Speech that the slots omit then aligns between slots instead of lengthening a word.
"""
_IMPOSSIBLE_SCORE = -1e4
"""The score of a phone string that is too long for its frames."""


class Alignment(NamedTuple):
    """The best path through a sequence of slots."""

    choices: list[int]
    """The index of the alternative taken in each slot."""
    phone_frames: list[list[int]]
    """For each slot, the first frame of each phone of that alternative."""
    frame_costs: Float32Array
    """For each frame, the best label's log probability minus the path's."""


def encode_phones(phones: str) -> Int64Array:
    """Return the posteriors' column for each of `phones`."""
    return np.frombuffer(phones.translate(_LABEL_TABLE).encode(), np.uint8).astype(np.int64)


def decode_greedily(log_posteriors: Float32Array) -> tuple[str, Int64Array]:
    """Return the likeliest phones with no lexicon, and the first frame of each."""
    labels = log_posteriors.argmax(axis=1)
    frames = np.flatnonzero((labels != BLANK) & (np.diff(labels, prepend=BLANK) != 0))
    return "".join(PHONES[label - 1] for label in labels[frames]), frames


def score_phone_strings(log_posteriors: Float32Array, phone_strings: Sequence[str]) -> Float32Array:
    """Return the Viterbi log probability of each string, relative to the unconstrained path's."""
    labels = encode_phones("".join(phone_strings))
    stops = np.cumsum([0, *map(len, phone_strings)])
    return _score_label_strings(_subtract_best(log_posteriors), labels, stops)


def align_slots(log_posteriors: Float32Array, slots: Sequence[Sequence[str]]) -> Alignment | None:
    """Align one phone string from each of `slots`. Return None if there are too few frames."""
    labels, predecessors = [_FILLER], [[0]]
    owners: dict[int, tuple[int, int]] = {}
    exits = [0]
    for slot_index, alternatives in enumerate(slots):
        slot_exits = []
        for choice, phones in enumerate(alternatives):
            previous = exits
            for label in map(_LABEL_BY_PHONE.__getitem__, phones):
                state = len(labels)
                owners[state] = slot_index, choice
                # A repeated phone needs a blank between its two occurrences.
                predecessors += [[state, *(p for p in previous if labels[p] != label)]]
                predecessors += [[state + 1, state]]
                labels += [label, BLANK]
                previous = [state, state + 1]
            if phones:
                labels[-1] = _FILLER
            slot_exits += previous
        exits = slot_exits
    scores, state_labels = _subtract_best(log_posteriors), np.array(labels)
    filler_scores = np.maximum(scores[:, [BLANK]], -_FILLER_COST)
    stops = np.cumsum([0, *map(len, predecessors)])
    sources = np.array([state for states in predecessors for state in states])
    path = _find_best_path(
        np.hstack([scores, filler_scores]), state_labels, sources, stops, np.array(exits)
    )
    if not len(path):
        return None
    choices = [alternatives.index("") if "" in alternatives else 0 for alternatives in slots]
    phone_frames: list[list[int]] = [[] for _ in slots]
    for frame in np.flatnonzero(np.diff(path, prepend=0)).tolist():
        if owner := owners.get(int(path[frame])):
            choices[owner[0]] = owner[1]
            phone_frames[owner[0]].append(frame)
    return Alignment(
        choices, phone_frames, -scores[np.arange(len(path)), state_labels[path] % _FILLER]
    )


def _subtract_best(log_posteriors: Float32Array) -> Float32Array:
    relative: Float32Array = log_posteriors - log_posteriors.max(axis=1, keepdims=True)
    return relative


@jit_compile
def _score_label_strings(
    scores: Float32Array, labels: Int64Array, stops: Int64Array
) -> Float32Array:
    totals = np.empty(len(stops) - 1, np.float32)
    for index in range(len(totals)):
        sequence = labels[stops[index] : stops[index + 1]]
        # State 2k is the blank before label k, and state 2k + 1 is label k.
        best = np.full(2 * len(sequence) + 1, _IMPOSSIBLE_SCORE, np.float32)
        best[0] = 0
        for frame in range(len(scores)):
            for state in range(len(best) - 1, 0, -1):
                total, label = max(best[state], best[state - 1]), BLANK
                if state % 2:
                    label = sequence[state // 2]
                    if state > 1 and label != sequence[state // 2 - 1]:
                        total = max(total, best[state - 2])
                best[state] = total + scores[frame, label]
            best[0] += scores[frame, BLANK]
        totals[index] = max(best[-1], best[max(len(best) - 2, 0)], _IMPOSSIBLE_SCORE)
    return totals


@jit_compile
def _find_best_path(
    scores: Float32Array,
    labels: Int64Array,
    sources: Int64Array,
    stops: Int64Array,
    exits: Int64Array,
) -> Int64Array:
    """Return each frame's state. State s may follow any of sources[stops[s] : stops[s + 1]]."""
    best = np.full(len(labels), -np.inf, np.float32)
    best[0] = 0
    backpointers = np.zeros((len(scores), len(labels)), np.int32)
    for frame in range(len(scores)):
        for state in range(len(labels) - 1, -1, -1):  # no source is later than its state
            source = state
            for edge in range(stops[state], stops[state + 1]):
                if best[sources[edge]] > best[source]:
                    source = sources[edge]
            backpointers[frame, state] = source
            best[state] = best[source] + scores[frame, labels[state]]
    state = exits[0]
    for candidate in exits:
        if best[candidate] > best[state]:
            state = candidate
    path = np.empty(len(scores) if best[state] > -np.inf else 0, np.int64)
    for frame in range(len(path) - 1, -1, -1):
        path[frame] = state
        state = backpointers[frame, state]
    return path
