"""Tests of token models and unit HMMs, on sequences with known statistics."""

import numpy as np
import pytest

from signbox.recognition.language.tokens import TokenModels, fit_codebook, remove_repeats
from signbox.recognition.language.units import train_units
from signbox.recognition.onepass import SearchOptions

CLUSTER_MEANS = 6 * np.eye(4, dtype=np.float32)


def generate_walk(rng, step, length=60):
    """Return cluster indices with uniform frequencies, so that `step` affects only their order."""
    return np.cumsum(rng.choice([step, 2], length, p=[0.8, 0.2])) % 4


def sample_frames(rng, clusters):
    return CLUSTER_MEANS[clusters] + rng.standard_normal((len(clusters), 4), np.float32)


@pytest.mark.parametrize("is_mixture", [False, True])
def test_token_order_distinguishes_languages_unless_shuffled(is_mixture):
    rng, steps = np.random.default_rng(0), {"up": 1, "down": 3}
    recordings = {
        name: [sample_frames(rng, generate_walk(rng, step)) for _ in range(40)]
        for name, step in steps.items()
    }
    codebook = fit_codebook(np.concatenate(recordings["up"]), 12, is_mixture=is_mixture)
    tokens = {
        name: list(map(codebook.tokenize, sequences)) for name, sequences in recordings.items()
    }
    models = TokenModels(
        {name: np.concatenate(sequences[:10]) for name, sequences in tokens.items()}, 12
    )
    unseen = [(name, sequence) for name, sequences in tokens.items() for sequence in sequences[10:]]

    def predict_language(sequence):
        return models.languages[models.score_tokens(sequence).argmax()]

    assert all(predict_language(sequence) == name for name, sequence in unseen)
    assert (
        np.mean([predict_language(rng.permutation(sequence)) == name for name, sequence in unseen])
        < 0.7
    )


def test_mixture_recovers_means_variances_and_weights():
    rng = np.random.default_rng(1)
    frames = np.r_[rng.normal(0, 0.5, (3000, 1)), rng.normal(10, 2, (1000, 1))]
    codebook = fit_codebook(frames, 2, is_mixture=True)
    order = codebook.means[:, 0].argsort()
    assert codebook.means[order, 0] == pytest.approx([0, 10], abs=0.2)
    assert codebook.variances[order, 0] == pytest.approx([0.25, 4], rel=0.15)
    assert codebook.weights[order] == pytest.approx([0.75, 0.25], abs=0.01)


def test_empty_sequence_scores_zero_for_every_language():
    models = TokenModels({"a": np.array([0, 0]), "b": np.array([], np.int64)}, 3)
    assert models.score_tokens(remove_repeats(np.array([], np.int64))).tolist() == [0, 0]


def test_units_trained_without_timestamps_decode_with_correct_times():
    rng = np.random.default_rng(2)
    transcripts = [generate_walk(rng, 1, 8) for _ in range(40)]
    recordings = [sample_frames(rng, units.repeat(rng.integers(3, 9, 8))) for units in transcripts]
    units = train_units(recordings, transcripts, 4, 3)
    frames = sample_frames(rng, np.repeat([2, 0, 3], [10, 5, 8]))
    decoded = units.decode(frames, SearchOptions(0.1, word_cost=6.0, temperature=1.0), start_s=1.0)
    assert [unit.entry for unit in decoded] == [2, 0, 3]
    assert [unit.end_s for unit in decoded] == pytest.approx([2.0, 2.5, 3.3], abs=0.11)
