"""A weighted edit distance between phone strings, in which consonants cost more than vowels."""

import numpy as np

from signbox.core.arrays import Float32Array, Int64Array
from signbox.core.jit import jit_compile
from signbox.recognition.phonetic.ctc import encode_phones
from signbox.recognition.phonetic.pronunciation import PHONES, VOWELS

_SIMILAR_GROUPS = (
    *("pb", "td", "kg", "fvθ", "θð", "sz", "sʃ", "ʃʒCJ", "mnŋ", "ɹɚ", "ij", "uw"),
    *("əɪʌɛ", "iɪ", "əʊu", "əɑæ", "ɑɔʌ", "ɔo", "ɛæe", "əɚ"),
)
_SIMILAR_COST, _VOWEL_COST = 0.4, 0.7


def _make_substitution_costs() -> Float32Array:
    costs = np.ones((1 + len(PHONES),) * 2, np.float32)
    for group, cost in (
        (VOWELS, _VOWEL_COST),
        *((similar, _SIMILAR_COST) for similar in _SIMILAR_GROUPS),
    ):
        costs[np.ix_(encode_phones(group), encode_phones(group))] = cost
    np.fill_diagonal(costs, 0)
    return costs


_SUBSTITUTION_COSTS = _make_substitution_costs()


def compute_phone_distance(first: str, second: str) -> float:
    """Return the edit distance. An insertion, a deletion or a dissimilar consonant costs 1."""
    return _compute_distance(encode_phones(first), encode_phones(second), _SUBSTITUTION_COSTS)


def count_syllables(phones: str) -> int:
    return sum(phone in VOWELS for phone in phones)


@jit_compile
def _compute_distance(first: Int64Array, second: Int64Array, costs: Float32Array) -> float:
    row = np.arange(len(second) + 1).astype(np.float32)
    for label in first:
        diagonal = row[0]
        row[0] += 1
        for index in range(len(second)):
            best = min(diagonal + costs[label, second[index]], row[index] + 1, row[index + 1] + 1)
            diagonal, row[index + 1] = row[index + 1], best
    return float(row[-1])
