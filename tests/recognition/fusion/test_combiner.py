import math
import random

import pytest

from signbox.recognition.fusion.ambiguity import detect_ambiguity
from signbox.recognition.fusion.combiner import Candidate, ScoredCandidate, SlotClassifier, TreeNode
from signbox.recognition.fusion.rover import WordHypothesis, align_hypotheses, select_by_vote
from signbox.recognition.result import RejectionReason
from signbox.recognition.templates.spelling_variants import make_comparison_key

WEIGHTS = {"typed": {"bias": 2.0, "cost": -1.0}}


def make_candidate(key, cost=0.0):
    return Candidate(key, "typed", {"cost": cost}, form_index=0)


def compute_probabilities(classifier, *candidates):
    return {
        scored.candidate.key: scored.probability
        for scored in classifier.score_candidates(candidates)
    }


def test_probabilities_include_no_word_class_and_sum_by_key():
    probabilities = compute_probabilities(
        SlotClassifier(WEIGHTS),
        make_candidate("a", 2),
        make_candidate("b", 2),
        make_candidate("a", 2),
    )
    assert probabilities == pytest.approx({"a": 0.5, "b": 0.25}, abs=1e-3)


def test_trees_adjust_odds_by_margin_over_runner_up():
    classifier = SlotClassifier(WEIGHTS, [TreeNode("cost margin", 0.0, -math.log(9), 0.0)])
    probabilities = compute_probabilities(
        classifier, make_candidate("a", 2 - math.log(2)), make_candidate("b", 2)
    )
    assert list(probabilities) == ["b", "a"]
    assert probabilities == pytest.approx({"a": 0.1, "b": 0.25}, abs=1e-3)


def make_hypothesis(form_index, start_s, end_s, posterior=0.9):
    return WordHypothesis(form_index, start_s, end_s, {form_index: posterior})


def test_voting_corrects_substitution_deletion_and_insertion():
    slots = align_hypotheses(
        {
            "a": [make_hypothesis(1, 0, 1), make_hypothesis(9, 1, 2), make_hypothesis(3, 2, 3)],
            "b": [make_hypothesis(2, 1.1, 2), make_hypothesis(3, 2, 3.1)],
            "c": [
                make_hypothesis(1, 0, 0.9),
                make_hypothesis(2, 0.9, 2),
                make_hypothesis(3, 2, 3),
                make_hypothesis(7, 3.2, 4),
            ],
        }
    )
    assert [select_by_vote(slot, 3) for slot in slots] == [1, 2, 3, None]


def test_same_word_without_time_overlap_gets_separate_slots():
    slots = align_hypotheses({"a": [make_hypothesis(1, 2, 3)], "b": [make_hypothesis(1, 0, 1)]})
    assert [slot.span for slot in slots] == [(0, 1), (2, 3)]


@pytest.mark.parametrize("seed", range(30))
def test_alignment_keeps_every_word_in_order(seed):
    rng, system_words = random.Random(seed), {}
    for system in "abcd":
        times = sorted(rng.uniform(0, 5) for _ in range(2 * rng.randrange(6)))
        system_words[system] = [
            make_hypothesis(rng.randrange(3), *times[n : n + 2]) for n in range(0, len(times), 2)
        ]
    slots = align_hypotheses(system_words)
    for system, hypotheses in system_words.items():
        assert [
            slot.hypotheses[system] for slot in slots if system in slot.hypotheses
        ] == hypotheses


@pytest.mark.parametrize(
    ("best", "runner_up", "probability", "expected_reason"),
    [
        ("fifteen", "50.", 0.3, RejectionReason.NUMBER),
        ("fifteen", "fifty", 0.05, None),
        ("can", "Can't", 0.3, RejectionReason.NEGATION),
        ("boat", "both", 0.3, None),
    ],
)
def test_close_number_or_negation_runner_up_is_ambiguous(
    best, runner_up, probability, expected_reason
):
    pairs = (best, 0.65), (runner_up, probability)
    assert (
        detect_ambiguity(
            [ScoredCandidate(make_candidate(make_comparison_key(text)), p) for text, p in pairs]
        )
        is expected_reason
    )


def test_unknown_feature_is_refused():
    classifier = SlotClassifier({"free": {"bias": 0.0, "duration": 1.0}})
    assert classifier.score_candidates([Candidate("a", "free", {"duration": 1.0})])
    with pytest.raises(ValueError, match="length"):
        classifier.score_candidates([Candidate("a", "free", {"length": 1.0})])
