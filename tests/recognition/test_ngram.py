import math

import numpy as np
import pytest

from signbox.recognition.ngram import NGram

PHRASES = [
    p.split() for p in ("wait here", "wait here please", "sign here", "hear", "please", "go")
]
WORDS = sorted({word for phrase in PHRASES for word in phrase})


@pytest.mark.parametrize("history", ["", "wait", "wait here", "go", "never seen", "a b sign here"])
def test_probabilities_sum_to_one_including_unknown_word(history):
    model = NGram(PHRASES)
    total = sum(
        math.exp(-model.compute_cost(history.split(), word)) for word in [*WORDS, "unknown"]
    )
    assert total == pytest.approx(1)


def test_history_lowers_cost_of_observed_continuation():
    model = NGram(PHRASES)
    assert model.compute_cost(["wait"], "here") + 2 < model.compute_cost(["wait"], "hear")
    assert model.compute_cost(["wait", "here"], "please") < model.compute_cost(
        ["sign", "here"], "please"
    )


def test_bigram_table_matches_model_costs():
    model = NGram(PHRASES)
    costs, row_after = model.build_bigrams()
    for v, previous_phrase in enumerate(PHRASES):
        for w, phrase in enumerate(PHRASES):
            internal_cost = sum(
                model.compute_cost(phrase[:n], phrase[n]) for n in range(1, len(phrase))
            )
            expected = model.compute_cost(previous_phrase[-1:], phrase[0]) + internal_cost
            assert costs[row_after[v], w] == pytest.approx(expected, rel=1e-5)
    subset = model.build_bigrams().select_entries(np.array([4, 2]))
    assert subset.costs[subset.row_after[1], 0] == costs[row_after[2], 4]


def test_empty_model_has_zero_cost():
    assert NGram([]).compute_cost(["a"], "b") == 0
    assert NGram([]).build_bigrams().costs.shape == (1, 0)
