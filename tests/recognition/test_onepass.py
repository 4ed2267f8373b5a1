import numpy as np
import pytest

from signbox.recognition.dtw import Bank, Cost
from signbox.recognition.ngram import NGram
from signbox.recognition.onepass import SearchOptions, build_template_chains, decode

SEARCH_OPTIONS = SearchOptions(step_s=0.1)


def make_templates(seed, count=6):
    rng = np.random.default_rng(seed)
    return [np.float32(rng.normal(size=(n, 30))) for n in rng.integers(5, 12, count)]


def decode_query(
    templates,
    query,
    *,
    entries=None,
    subset=None,
    cost=Cost.COSINE,
    options=SEARCH_OPTIONS,
    **decode_arguments,
):
    entries = range(len(templates)) if entries is None else entries
    silence_costs = np.where(query.any(axis=1), 0.9 if cost is Cost.COSINE else 7, 0.1)
    chains = build_template_chains(Bank(templates, cost), entries, query, options, subset)
    return decode(chains, silence_costs, options, **decode_arguments)


@pytest.mark.parametrize("cost", Cost)
@pytest.mark.parametrize("seed", range(5))
def test_decode_recovers_word_sequence_and_times(seed, cost):
    templates, rng = make_templates(seed), np.random.default_rng(seed)
    parts, expected = [], []
    for entry in rng.integers(0, len(templates), 20):
        parts.append(np.zeros((rng.choice([0, 0, 4]), 30)))
        start = sum(map(len, parts))
        word_frames = templates[entry].repeat(rng.integers(1, 3, len(templates[entry])), axis=0)
        parts.append(word_frames + rng.normal(0, 0.3, word_frames.shape))
        expected.append((entry, 2 + start / 10, 2 + (start + len(word_frames)) / 10))
    decoded_words = decode_query(templates, np.vstack(parts), cost=cost, start_s=2).words
    assert np.array([(w.entry, w.start_s, w.end_s) for w in decoded_words]) == pytest.approx(
        np.array(expected)
    )
    assert min(word.posterior for word in decoded_words) > 0.99


def test_silence_and_unknown_sounds_yield_no_words():
    *templates, unknown_word = make_templates(0)
    query = np.vstack([np.zeros((9, 30)), unknown_word, templates[2]])
    assert [word.entry for word in decode_query(templates, query).words] == [2]
    assert decode_query(templates, np.zeros((20, 30))).words == ()
    assert decode_query(templates, np.zeros((0, 30))).words == ()
    assert decode_query([], query).words == ()


def test_path_does_not_cross_template_boundary():
    first, second = make_templates(1, 2)
    chains = [first, second]
    query = np.vstack([first, second])
    lattice = decode_query(chains, query, options=SearchOptions(0.1, word_cost=3))
    assert lattice.cost == pytest.approx(6, abs=0.01)


def test_subset_with_shared_entries_keeps_entry_indices():
    templates = make_templates(2)
    query = np.vstack([templates[5], templates[0], templates[3]])
    lattice = decode_query(templates, query, entries=[7, 7, 1, 1, 9, 9], subset=[5, 3, 1])
    assert [word.entry for word in lattice.words] == [9, 1]


def test_bigrams_disambiguate_homophones():
    wait, here, sign = make_templates(3, 3)
    templates, query = [wait, here, here, sign], np.vstack([wait, here])
    assert decode_query(templates, query).words[1].posteriors[2] == pytest.approx(0.5, abs=0.01)
    for expected_entry, phrase in ((1, ["wait", "hear"]), (2, ["wait", "here"])):
        bigrams = NGram([["wait"], ["hear"], ["here"], ["sign"], phrase]).build_bigrams()
        word = decode_query(templates, query, bigrams=bigrams).words[1]
        assert word.entry == expected_entry
        assert word.posterior > 0.8


def test_posteriors_match_exhaustive_enumeration():
    rng = np.random.default_rng(4)
    templates = [np.float32(rng.normal(size=(n, 3))) for n in (1, 2, 3)]
    model = NGram([["a"], ["b"], ["c"], ["a", "b"], ["c", "c"]])
    lattice = decode_query(
        templates, np.float32(rng.normal(size=(6, 3))), bigrams=model.build_bigrams()
    )
    arcs = lattice.arcs

    def iter_paths(frame, history):
        if frame == 6:
            yield 0, []
            return
        yield from ((0.9 + cost, rest) for cost, rest in iter_paths(frame + 1, history))
        for arc in np.flatnonzero(arcs.starts == frame):
            word = "abc"[arcs.entries[arc]]
            arc_cost = (
                arcs.costs[arc] + 1 + SEARCH_OPTIONS.temperature * model.compute_cost(history, word)
            )
            yield from (
                (arc_cost + cost, [arc, *rest]) for cost, rest in iter_paths(arcs.ends[arc], [word])
            )

    expected, all_paths = np.zeros(len(arcs.costs)), list(iter_paths(0, []))
    for cost, path in all_paths:
        expected[path] += np.exp(-cost / SEARCH_OPTIONS.temperature)
    expected /= sum(np.exp(-cost / SEARCH_OPTIONS.temperature) for cost, _ in all_paths)
    assert len(all_paths) > 50
    assert lattice.posteriors == pytest.approx(expected, abs=1e-5)
    assert lattice.cost == pytest.approx(min(cost for cost, _ in all_paths))
