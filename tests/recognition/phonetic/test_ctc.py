import itertools

import numpy as np
import pytest

from signbox.recognition.phonetic.ctc import (
    align_slots,
    decode_greedily,
    encode_phones,
    score_phone_strings,
)
from signbox.recognition.phonetic.distance import compute_phone_distance
from signbox.recognition.phonetic.pronunciation import PHONES


def make_posteriors(frames):
    """Return log posteriors that peak at each of `frames`: a phone, or "_" for the blank."""
    log_posteriors = np.full((len(frames), 1 + len(PHONES)), -10, np.float32)
    labels = [0 if phone == "_" else encode_phones(phone)[0] for phone in frames]
    log_posteriors[range(len(frames)), labels] = 0
    return log_posteriors


@pytest.mark.parametrize("seed", range(10))
def test_scores_match_exhaustive_search(seed):
    log_posteriors = np.random.default_rng(seed).normal(size=(5, 1 + len(PHONES))).astype("f4")
    relative = log_posteriors - log_posteriors.max(axis=1, keepdims=True)
    expected = {}
    for path in itertools.product("_nt", repeat=5):
        phones = "".join(phone for phone, _ in itertools.groupby(path)).replace("_", "")
        score = relative[range(5), make_posteriors(path).argmax(axis=1)].sum()
        expected[phones] = max(score, expected.get(phones, -np.inf))
    scores = score_phone_strings(log_posteriors, list(expected))
    assert scores == pytest.approx(list(expected.values()), abs=1e-4)


def test_greedy_decoding_merges_repeats_unless_a_blank_separates_them():
    phones, frames = decode_greedily(make_posteriors("_nnY_n_n"))
    assert (phones, frames.tolist()) == ("nYnn", [1, 3, 5, 7])


def test_alignment_chooses_an_alternative_for_each_slot():
    alignment = align_slots(make_posteriors("_o__tu_"), [["zɪɹo", "o"], ["ænd", ""], ["tu"]])
    assert alignment.choices == [1, 1, 0]
    assert alignment.phone_frames == [[1], [], [4, 5]]
    assert not alignment.frame_costs.any()


def test_omitted_speech_falls_between_words_and_not_inside_one():
    alignment = align_slots(make_posteriors("si___θɹi_"), [["si"]])
    assert alignment.phone_frames == [[0, 1]]
    assert alignment.frame_costs[5:8].tolist() == [10, 10, 10]


def test_alignment_fails_when_phones_outnumber_frames():
    assert align_slots(make_posteriors("nY"), [["nYn"]]) is None


def test_dissimilar_consonant_costs_more_than_reduced_vowel():
    assert compute_phone_distance("mɛɹi", "mɛɹi") == 0
    assert compute_phone_distance("ɹozəz", "ɹozɪz") < compute_phone_distance("mɛɹi", "bɛɹi") == 1
    assert compute_phone_distance("", "nɑt") == 3
