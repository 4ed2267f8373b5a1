"""System fusion: the probability of each candidate word for a slot, or of no word.

Each candidate carries the features from every system. A maximum-likelihood classifier (a
conditional logit, with "no word" as an extra class) ranks the candidates. Boosted trees then
correct the odds of the top candidates from their margins over each other, as in iROVER (Hillard et
al., 2007). tools/fit_combiner.py fits both.
"""

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import msgspec
import numpy as np

from signbox.core.paths import MODELS_DIRECTORY

Features = Mapping[str, float]

_MAX_TOP_CANDIDATES = 3
_PROBABILITY_EPSILON = 1e-5


@dataclass(frozen=True)
class Candidate:
    """A candidate text for a slot. Candidates with equal `key` represent the same result."""

    key: str
    kind: str
    """Selects the weights in `SlotClassifier.weights`."""
    features: Features
    form_index: int | None = None
    """The index in `Lexicon.forms`, or None for free text."""


@dataclass(frozen=True)
class ScoredCandidate:
    """The representative candidate for a key, and the probability that the key is correct."""

    candidate: Candidate
    probability: float


@dataclass(frozen=True)
class TreeNode:
    """An internal node of a regression tree."""

    feature: str
    threshold: float
    under: "TreeNode | float"
    over: "TreeNode | float"


@dataclass(frozen=True)
class SlotClassifier:
    """The fitted classifier for one type of slot."""

    weights: dict[str, dict[str, float]]
    trees: list[TreeNode] = field(default_factory=list)

    def score_candidates(self, candidates: Sequence[Candidate]) -> list[ScoredCandidate]:
        """Return the top candidates, most probable first. The remaining mass is for "no word"."""
        top_candidates = self.select_top_candidates(candidates)
        probabilities = [
            _compute_sigmoid(
                features["odds"] + sum(_evaluate_tree(tree, features) for tree in self.trees)
            )
            for _, features in top_candidates
        ]
        total = max(sum(probabilities), 1.0)
        scored_candidates = [
            ScoredCandidate(candidate, probability / total)
            for (candidate, _), probability in zip(top_candidates, probabilities, strict=True)
        ]
        return sorted(scored_candidates, key=lambda scored: -scored.probability)

    def select_top_candidates(
        self, candidates: Sequence[Candidate]
    ) -> list[tuple[Candidate, Features]]:
        """Return the candidates that the logit ranks highest, with the trees' input features."""
        scores = np.array([0.0, *map(self._compute_logit, candidates)])
        no_word_probability, *probabilities = np.exp(scores - np.logaddexp.reduce(scores)).tolist()
        candidates_by_key: dict[str, list[Candidate]] = {}
        totals: dict[str, float] = {}
        for index in np.argsort(probabilities)[::-1]:
            key = candidates[index].key
            candidates_by_key.setdefault(key, []).append(candidates[index])
            totals[key] = totals.get(key, 0.0) + probabilities[index]
        ranked_keys = sorted(totals, key=lambda key: -totals[key])
        top_candidates: list[tuple[Candidate, Features]] = []
        for key in ranked_keys[:_MAX_TOP_CANDIDATES]:
            # A vocabulary entry takes precedence over free text with the same key.
            representative = min(
                candidates_by_key[key], key=lambda candidate: candidate.form_index is None
            )
            other_keys = [other_key for other_key in ranked_keys if other_key != key]
            runner_up = next(
                (
                    p
                    for other_key in other_keys
                    for p in candidates_by_key[other_key]
                    if p.form_index is not None
                ),
                representative,
            )
            features = {
                **representative.features,
                **{
                    f"{name} margin": value - runner_up.features.get(name, value)
                    for name, value in representative.features.items()
                },
                **{f"is {candidate.kind}": 1.0 for candidate in candidates_by_key[key]},
                "odds": _compute_log_odds(totals[key]),
                "rival odds": _compute_log_odds(totals[other_keys[0]] if other_keys else 0.0),
                "no word odds": _compute_log_odds(no_word_probability),
            }
            top_candidates.append((representative, features))
        return top_candidates

    @functools.cached_property
    def _feature_names(self) -> frozenset[str]:
        return frozenset(name for weights in self.weights.values() for name in weights)

    def _compute_logit(self, candidate: Candidate) -> float:
        if unknown := candidate.features.keys() - self._feature_names:
            raise ValueError(f"the classifier was not fitted on the features {sorted(unknown)}")
        weights = self.weights[candidate.kind]
        terms = (weights.get(name, 0.0) * value for name, value in candidate.features.items())
        return weights["bias"] + sum(terms)


@functools.cache
def load_classifiers(model_name: str) -> dict[str, SlotClassifier]:
    """Return the classifiers by slot type. `model_name` is `SpeechModel.name` or `CEPSTRA`."""
    data = (MODELS_DIRECTORY / model_name / "combiner.json").read_bytes()
    return msgspec.json.decode(data, type=dict[str, SlotClassifier])


def _evaluate_tree(node: TreeNode | float, features: Features) -> float:
    while isinstance(node, TreeNode):
        node = node.under if features.get(node.feature, 0.0) <= node.threshold else node.over
    return node


def _compute_log_odds(probability: float) -> float:
    return math.log((probability + _PROBABILITY_EPSILON) / (1 - probability + _PROBABILITY_EPSILON))


def _compute_sigmoid(log_odds: float) -> float:
    return 1 / (1 + math.exp(-log_odds))
