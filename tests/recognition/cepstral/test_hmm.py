import numpy as np
import pytest
from hmmlearn.hmm import GMMHMM, GaussianHMM

from signbox.recognition.cepstral.hmm import Prior, WordModel, compute_moments, train_word_model

STATE_COUNT, VALUE_COUNT = 5, 3
ONE_STREAM = np.ones((1, VALUE_COUNT), np.float32)
NO_PRIOR = Prior(variance_frames=0, transition_frames=0, component_frames=0)


def make_model_and_recordings(component_count, streams=ONE_STREAM):
    rng = np.random.default_rng(component_count)
    shape = (STATE_COUNT, component_count, VALUE_COUNT)
    means, variances = rng.normal(size=shape), rng.uniform(0.5, 2, shape)
    weights = rng.dirichlet([5] * component_count, (STATE_COUNT, len(streams))).swapaxes(1, 2)
    transitions = rng.dirichlet([5, 5, 2], STATE_COUNT)
    transitions[-2:] = (0.6, 0.4, 0), (1, 0, 0)
    recordings = [
        np.float32(means[np.arange(n) * STATE_COUNT // n, 0] + rng.normal(size=(n, VALUE_COUNT)))
        for n in (9, 20, 31)
    ]
    return WordModel(
        streams, *map(np.float32, (means, variances, weights, transitions))
    ), recordings


def score_without_background(model, recording, best_path=False):
    return model.compute_log_likelihood(
        compute_moments(recording), np.full(len(recording), -np.inf, "f"), best_path=best_path
    )


def build_transition_matrix(model):
    transitions = np.exp(np.float64(model.log_transitions))
    matrix = sum(np.diag(transitions[: STATE_COUNT - step, step], step) for step in range(3))
    return matrix / matrix.sum(axis=1, keepdims=True)


def build_reference_model(model, model_class=GMMHMM, **options):
    """Return `model` in hmmlearn, constrained like `WordModel` to end in the last state."""

    class Ending(model_class):
        def _compute_log_likelihood(self, frames):
            emissions = super()._compute_log_likelihood(frames)
            emissions[-1, :-1] = -np.inf
            return emissions

    reference = Ending(STATE_COUNT, covariance_type="diag", init_params="", n_iter=1, **options)
    reference.startprob_ = np.eye(STATE_COUNT)[0]
    reference.transmat_ = build_transition_matrix(model)
    component = slice(None) if model_class is GMMHMM else 0
    reference.means_ = np.float64(model.means[:, component])
    reference.covars_ = np.float64(model.variances[:, component])
    reference.weights_ = np.float64(model.weights[:, :, 0])
    return reference


def test_forward_and_viterbi_agree_with_hmmlearn():
    model, recordings = make_model_and_recordings(2)
    reference = build_reference_model(model, n_mix=2)
    for recording in recordings:
        assert score_without_background(model, recording) == pytest.approx(
            reference.score(recording), rel=1e-5
        )
        best = score_without_background(model, recording, best_path=True)
        assert best == pytest.approx(reference.decode(recording)[0], rel=1e-5)


def test_baum_welch_agrees_with_hmmlearn_on_mixtures():
    model, recordings = make_model_and_recordings(2)
    reference = build_reference_model(model, n_mix=2).fit(
        np.vstack(recordings), [len(recording) for recording in recordings]
    )
    actual = model.run_baum_welch(
        [compute_moments(recording) for recording in recordings], NO_PRIOR
    )
    assert actual.means == pytest.approx(reference.means_, abs=1e-3)
    assert actual.weights[:, :, 0] == pytest.approx(reference.weights_, abs=1e-3)
    assert build_transition_matrix(actual) == pytest.approx(reference.transmat_, abs=1e-3)
    # hmmlearn computes a mixture's variances about the means from before the step.
    assert actual.variances + (actual.means - model.means) ** 2 == pytest.approx(
        reference.covars_, abs=1e-3
    )


def test_baum_welch_agrees_with_hmmlearn_on_variances():
    model, recordings = make_model_and_recordings(1)
    reference = build_reference_model(model, GaussianHMM, covars_prior=0)
    reference.fit(np.vstack(recordings), [len(recording) for recording in recordings])
    actual = model.run_baum_welch(
        [compute_moments(recording) for recording in recordings], NO_PRIOR
    )
    assert actual.variances[:, 0] == pytest.approx(reference.covars_.diagonal(0, 1, 2), abs=1e-3)


def test_streams_are_independent_mixtures():
    streams = np.float32([[1, 0, 0], [0, 1, 1]])
    model, (recording, *_) = make_model_and_recordings(2, streams)
    expected = 0
    for index, values in enumerate(streams > 0):
        stream_model = WordModel(
            ONE_STREAM[:, values],
            model.means[..., values],
            model.variances[..., values],
            model.weights[..., [index]],
            np.exp(model.log_transitions),
        )
        expected += stream_model.compute_emissions(compute_moments(recording[:, values]))
    assert model.compute_emissions(compute_moments(recording)) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("lengths", [[1], [2, 2], [30], [1, 40, 40], [3, 3, 3, 90], [20] * 15])
def test_training_gives_finite_likelihood_for_any_lengths(lengths):
    rng = np.random.default_rng(0)
    recordings = [np.float32(rng.normal(size=(length, VALUE_COUNT))) for length in lengths]
    model = train_word_model(recordings, ONE_STREAM, Prior())
    assert np.isfinite(score_without_background(model, recordings[-1]))


def test_too_few_frames_have_zero_likelihood():
    model, (recording, *_) = make_model_and_recordings(1)
    assert score_without_background(model, recording[:2]) == -np.inf


@pytest.mark.parametrize(("best_path", "combine"), [(True, np.max), (False, np.logaddexp.reduce)])
def test_background_likelihood_combines_all_word_positions(best_path, combine):
    model, (recording, *_) = make_model_and_recordings(2)
    background = np.float32(np.linspace(-6, -3, len(recording)))
    position_scores = [
        background[:start].sum()
        + score_without_background(model, recording[start:end], best_path)
        + background[end:].sum()
        for end in range(1, len(recording) + 1)
        for start in range(end)
    ]
    actual = model.compute_log_likelihood(
        compute_moments(recording), background, best_path=best_path
    )
    assert actual == pytest.approx(combine(position_scores), rel=1e-5)
