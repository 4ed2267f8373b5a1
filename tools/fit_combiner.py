"""Fit models/*/combiner.json: fit_combiner.py SPEECH {base,tiny,cepstra}."""

import argparse
import os
import random
from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec
import numpy as np
import scipy.optimize
from scipy.special import expit
from sklearn.feature_extraction import DictVectorizer
from sklearn.tree import DecisionTreeRegressor

from datasets.combiner_training_set import SlotExample, SlotExampleCollector
from datasets.recognition_tasks import Corpus
from signbox.backends.moonshine.model import get_model_name
from signbox.backends.protocol import CEPSTRA
from signbox.core.paths import MODELS_DIRECTORY
from signbox.recognition.cepstral.scorers import SYSTEMS
from signbox.recognition.decoding.isolated_words import add_gap_features
from signbox.recognition.fusion.combiner import Candidate, SlotClassifier, TreeNode
from signbox.recognition.templates.compiler import TemplateKind
from signbox.recognition.templates.projections import VIEW_WIDTHS

SHARED_PENALTY, KIND_PENALTY = 0.3, 1.0
MAX_TREE_COUNT, MAX_DEPTH, LEARNING_RATE, MIN_LEAF_SAMPLES = 120, 3, 0.06, 40
EXAMPLES_PER_TREE = 40
_SCORE_FEATURES = ("decoder", "decoder in lower case", "decoder if common", "spelling similarity")
_COST_FEATURES = (*SYSTEMS, *VIEW_WIDTHS, "length mismatch", "hubness", "prior log probability")
_BOUNDS = {1: (0, None), -1: (None, 0), 0: (None, None)}
GetDirection = Callable[[str], int]


def _get_direction(feature: str) -> int:
    """Return 1 if a higher `feature` is better, -1 if lower is better, and 0 if unconstrained."""
    feature = feature.removesuffix(" margin")
    if feature.endswith(("chose it", "posterior")) or feature in _SCORE_FEATURES:
        return 1
    return (
        -1 if feature.endswith(("cost", "gap", "no word odds")) or feature in _COST_FEATURES else 0
    )


def fit_weights(
    examples: Sequence[SlotExample], get_direction: GetDirection
) -> dict[str, dict[str, float]]:
    """Fit by maximum likelihood. Each kind's weights are shared weights plus a small offset."""
    candidates = [p for example in examples for p in example.candidates]
    slot_indices = np.repeat(
        range(len(examples)), [len(example.candidates) for example in examples]
    )
    is_correct = np.array(
        [p.key in example.correct_keys for example in examples for p in example.candidates]
    )
    vectorizer = DictVectorizer(sparse=False)
    matrix = vectorizer.fit_transform([{**p.features, "bias": 1.0} for p in candidates])
    nonzero = np.where(matrix != 0, matrix, np.nan)
    scale = np.nan_to_num(np.nanstd(nonzero, axis=0))
    scale[scale < 1e-6] = 1
    scale[vectorizer.vocabulary_["bias"]] = 10**-1  # the bias is almost unpenalized
    kinds = sorted({p.kind for p in candidates})
    kind_indices = np.array([kinds.index(p.kind) for p in candidates])
    matrix = matrix / scale
    has_no_answer = np.bincount(slot_indices, is_correct) == 0
    penalty = np.r_[SHARED_PENALTY, [KIND_PENALTY] * len(kinds)][:, None]

    def compute_loss(parameters):
        weight_rows = parameters.reshape(len(kinds) + 1, -1)
        scores = (matrix @ (weight_rows[0] + weight_rows[1:]).T)[
            range(len(kind_indices)), kind_indices
        ]
        odds = np.exp(scores.clip(-200, 200))
        total_odds = 1 + np.bincount(slot_indices, odds)
        correct_odds = has_no_answer + np.bincount(slot_indices, odds * is_correct)
        slope = odds / total_odds[slot_indices] - is_correct * odds / correct_odds[slot_indices]
        by_kind = (np.eye(len(kinds))[kind_indices] * slope[:, None]).T @ matrix
        gradient = np.vstack([by_kind.sum(axis=0), by_kind]) + penalty * weight_rows
        return np.log(total_odds / correct_odds).sum() + (
            penalty * weight_rows**2
        ).sum() / 2, gradient.ravel()

    # Sign constraints: a worse match must not raise a score, despite spurious correlations.
    bounds = [_BOUNDS[get_direction(name)] for name in vectorizer.feature_names_] * (len(kinds) + 1)
    initial = np.zeros((len(kinds) + 1) * matrix.shape[1])
    options = {"maxiter": 1500, "maxcor": 40}
    solution = scipy.optimize.minimize(
        compute_loss, initial, jac=True, method="L-BFGS-B", bounds=bounds, options=options
    )
    weight_rows = solution.x.reshape(len(kinds) + 1, -1)
    weights = {}
    for index, name in enumerate(kinds):
        used_mask = matrix[kind_indices == index].any(axis=0)
        values = (weight_rows[0] + weight_rows[1 + index]) / scale
        weights[name] = {
            feature: round(float(value), 4)
            for feature, value, is_used in zip(
                vectorizer.feature_names_, values, used_mask, strict=True
            )
            if is_used
        }
    return weights


def fit_trees(
    classifier: SlotClassifier, examples: Sequence[SlotExample], get_direction: GetDirection
) -> list[TreeNode]:
    """Fit gradient-boosted trees with Newton steps, starting from the linear model's log odds."""
    rows = [
        (f, p.key in example.correct_keys)
        for example in examples
        for p, f in classifier.select_top_candidates(example.candidates)
    ]
    vectorizer = DictVectorizer(sparse=False, dtype=np.float32)
    matrix = vectorizer.fit_transform([features for features, _ in rows])
    is_correct = np.array([label for _, label in rows])
    odds = np.array([features["odds"] for features, _ in rows])
    trees = []
    for seed in range(min(MAX_TREE_COUNT, len(examples) // EXAMPLES_PER_TREE)):
        probability = expit(odds)
        curvature = probability * (1 - probability) + 0.01
        tree = DecisionTreeRegressor(
            max_depth=MAX_DEPTH,
            min_samples_leaf=MIN_LEAF_SAMPLES,
            max_features=0.4,
            random_state=seed,
            monotonic_cst=[get_direction(name) for name in vectorizer.feature_names_],
        )
        tree.fit(matrix, (is_correct - probability) / curvature, sample_weight=curvature)
        odds += LEARNING_RATE * tree.predict(matrix)
        trees.append(_convert_tree(tree.tree_, 0, vectorizer.feature_names_))
    return [tree for tree in trees if isinstance(tree, TreeNode)]


def _convert_tree(tree, index: int, feature_names: list[str]) -> TreeNode | float:
    if tree.children_left[index] < 0:
        return round(LEARNING_RATE * float(tree.value[index, 0, 0]), 4)
    left, right = (
        _convert_tree(tree, side[index], feature_names)
        for side in (tree.children_left, tree.children_right)
    )
    return TreeNode(
        feature_names[tree.feature[index]], round(float(tree.threshold[index]), 4), left, right
    )


def fit_classifier(
    examples: Sequence[SlotExample], get_direction: GetDirection = _get_direction
) -> SlotClassifier:
    weights = fit_weights(examples, get_direction)
    return SlotClassifier(weights, fit_trees(SlotClassifier(weights), examples, get_direction))


def add_unknown_word_examples(examples: Sequence[SlotExample]) -> list[SlotExample]:
    """Add a copy of each open-vocabulary slot of one common English word, without its entry."""
    added = []
    for example in examples:
        known = [
            p
            for p in example.candidates
            if p.kind == TemplateKind.ENGLISH and p.key in example.correct_keys
        ]
        retained = [
            p
            for p in example.candidates
            if p.form_index is None or p.key not in example.correct_keys
        ]
        features = known[0].features if known else {}
        is_common = features and features.get("decoder") == features.get("decoder if common")
        if is_common and retained and not features["only vocabulary"]:
            added.append(_reduce_example(example, retained))
    return [*examples, *added]


def add_small_vocabulary_examples(examples: Sequence[SlotExample]) -> list[SlotExample]:
    """Add copies of some slots with 1 or 2 entries, so that lacking competitors is no evidence."""
    rng, added = random.Random(0), []
    for example in examples[::5]:
        keys = sorted({p.key for p in example.candidates if p.form_index is not None})
        selected_keys = rng.sample(keys, min(len(keys), rng.randint(1, 2)))
        if retained := [
            p for p in example.candidates if p.form_index is None or p.key in selected_keys
        ]:
            added.append(_reduce_example(example, retained))
    return [*examples, *added]


def _reduce_example(example: SlotExample, retained: list[Candidate]) -> SlotExample:
    return SlotExample(
        add_gap_features(retained),
        example.correct_keys & {p.key for p in retained},
        example.speaker,
    )


def save_classifiers(model_name: str, by_slot: dict[str, list[SlotExample]]) -> None:
    by_slot = {
        **by_slot,
        "entry": add_small_vocabulary_examples(add_unknown_word_examples(by_slot["entry"])),
    }
    classifiers = {slot: fit_classifier(examples) for slot, examples in sorted(by_slot.items())}
    assert all(set(TemplateKind) <= classifiers[slot].weights.keys() for slot in ("entry", "word"))
    (MODELS_DIRECTORY / model_name / "combiner.json").write_bytes(
        msgspec.json.encode(classifiers) + b"\n"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path)
    parser.add_argument("systems", choices=["base", "tiny", "cepstra"])
    arguments = parser.parse_args()
    use_model = arguments.systems != "cepstra"
    if use_model:
        os.environ["SIGNBOX_MODEL"] = arguments.systems
    save_classifiers(
        get_model_name(arguments.systems) if use_model else CEPSTRA,
        SlotExampleCollector(Corpus(arguments.speech, "tuning"), use_model).by_slot,
    )


if __name__ == "__main__":
    main()
