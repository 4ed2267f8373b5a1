import functools
import shutil

import numpy as np
import onnxruntime
import pytest
import tokenizers
from hypothesis import given, settings, strategies

from signbox.backends.moonshine import conversion
from signbox.backends.moonshine.decoder_layer import compute_negative_exp
from signbox.backends.moonshine.quantized_matmul import multiply_quantized, pack_matrix
from signbox.backends.registry import load_model
from signbox.core.cancellation import CancellationToken, CancelledError
from signbox.core.errors import UserError
from signbox.core.memory_profile import select_model_size
from signbox.inference import model_files
from support import audio_fixtures


def make_scorer(samples):
    model = load_model("base")
    return model.create_scorer(model.encode(samples))


def test_quantized_model_matches_reference_model():
    samples = audio_fixtures.make_speech(
        audio_fixtures.load_word("seventeen"), audio_fixtures.load_word("dusk")
    ).samples_16khz
    scorer, files = make_scorer(samples), conversion.download_published_files("base")
    sequence = scorer.tokenizer.encode("Seventeen, dusk.")
    encoder = onnxruntime.InferenceSession(files["onnx/encoder_model.onnx"])
    decoder = onnxruntime.InferenceSession(files["onnx/decoder_model_merged.onnx"])
    inputs = {each.name: np.zeros((1, 8, 0, 52), np.float32) for each in decoder.get_inputs()}
    inputs["encoder_hidden_states"] = encoder.run(None, {"input_values": samples[None]})[0]
    inputs |= {"input_ids": np.array([[1, *sequence]]), "use_cache_branch": np.array([False])}
    logits = decoder.run(None, inputs)[0][0]
    reference_scores = logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)
    divergences = []
    for length, expected in enumerate(reference_scores):
        (actual,) = scorer.predict_next_tokens([sequence[:length]])
        tokens = np.argsort(-expected)[:200]
        assert next(iter(actual.top_tokens)) == tokens[0]
        divergences.append(
            sum(np.exp(expected[t]) * (expected[t] - actual.score(t)) for t in tokens)
        )
        assert [actual.score(t) for t in tokens[30:]] == pytest.approx(expected[tokens[30:]], abs=2)
    assert np.mean(np.abs(divergences)) < 0.03


def test_batched_sequences_score_independently():
    samples = audio_fixtures.load_sentence("2-name")
    batch_scorer = make_scorer(samples)
    sequences = [
        batch_scorer.tokenizer.encode(text)
        for text in ("What is your name", "What is my game", "Why")
    ]
    separate_scores = [make_scorer(samples).score_sequences([tokens])[0] for tokens in sequences]
    assert batch_scorer.score_sequences(sequences) == pytest.approx(separate_scores, abs=1e-3)
    assert separate_scores[0] > -1.5 > -8 > max(separate_scores[1:])


def test_prior_is_higher_for_common_word_than_for_name():
    model = load_model("base")
    assert (
        model.compute_prior_log_probability(["Yes"])
        > model.compute_prior_log_probability(["Szymanski"]) + 5
    )


def test_cancellation_interrupts_running_encoder(monkeypatch):
    cancellation, run, errors = CancellationToken(), onnxruntime.InferenceSession.run, []

    def cancel_and_run(*arguments):
        cancellation.cancel()
        try:
            return run(*arguments)
        except Exception as error:
            errors.append(error)
            raise

    monkeypatch.setattr(onnxruntime.InferenceSession, "run", cancel_and_run)
    with pytest.raises(CancelledError):
        load_model("base").encode(audio_fixtures.load_sentence("2-name"), cancellation)
    assert "terminate" in str(errors[0])


@functools.cache
def load_reference_tokenizer():
    path = conversion.download_published_files("base")["tokenizer.json"]
    return tokenizers.Tokenizer.from_file(str(path)).compile()


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    strategies.lists(strategies.text("abeinorst'.-ASé15पानी🙂", min_size=1), min_size=1, max_size=4)
)
def test_tokenizer_matches_reference_tokenizer(words):
    text, tokenizer = " ".join(words), load_model("base").tokenizer
    assert (
        list(tokenizer.encode(text))
        == load_reference_tokenizer().encode(text, add_special_tokens=False).ids
    )
    assert tokenizer.decode(tokenizer.encode(text)) == f" {text}"


@pytest.mark.parametrize("seed", range(20))
def test_quantized_matmul_approximates_float_matmul(seed):
    rng = np.random.default_rng(seed)
    row_count, width, column_count = rng.integers(1, [10, 70, 70])
    rows, weights = (
        rng.standard_normal(s, np.float32) for s in [(row_count, width), (width, column_count)]
    )
    assert multiply_quantized(rows, pack_matrix(weights)) == pytest.approx(
        rows @ weights, abs=0.03 * width**0.5
    )
    assert pack_matrix(weights).get_column(column_count - 1)[:width] == pytest.approx(
        weights[:, -1], abs=0.02
    )


def test_quantized_matmul_does_not_overflow_at_max_width():
    ones = np.ones((1664, 16), np.float32)
    assert multiply_quantized(-ones.T.copy(), pack_matrix(ones)) == pytest.approx(-1664)


def test_decay_approximates_negative_exponential():
    for x in np.r_[np.linspace(0, 40, 200), 1e9].astype(np.float32):
        assert compute_negative_exp(x) == pytest.approx(np.exp(-x), abs=2e-6)


def test_download_with_wrong_checksum_is_rejected(tmp_path, monkeypatch):
    wrong_file = shutil.copyfile(
        audio_fixtures.get_recording_path("boat"), tmp_path / "encoder.onnx"
    )
    monkeypatch.setattr(model_files, "hf_hub_download", lambda *_, **__: wrong_file)
    with pytest.raises(UserError, match="not the pinned file"):
        conversion.prepare_model("base", tmp_path / "model")
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize(("megabytes", "size"), [(430, "tiny"), (900, "base")])
def test_model_size_depends_on_physical_memory(monkeypatch, megabytes, size):
    monkeypatch.delenv("SIGNBOX_MODEL", raising=False)
    monkeypatch.setattr("os.sysconf", {"SC_PAGE_SIZE": 4096, "SC_PHYS_PAGES": megabytes * 256}.get)
    assert select_model_size() == size
