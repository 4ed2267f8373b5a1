import numpy as np
import pytest
from scipy.spatial.distance import cdist

from signbox.recognition.dtw import Bank, Cost


def compute_reference_distance(query, template, cost):
    costs = cdist(template, query, cost.name.lower())
    totals = np.full(np.add(costs.shape, 1), np.inf)
    totals[0, 0] = 0
    for (i, j), c in np.ndenumerate(costs):
        totals[i + 1, j + 1] = c + min(totals[i, j] + c, totals[i, j + 1], totals[i + 1, j])
    return totals[-1, -1] / sum(costs.shape)


def make_random_walks(seed, lengths, dimension_count=7):
    rng = np.random.default_rng(seed)
    return [rng.normal(size=(n, dimension_count)).cumsum(0).astype(np.float32) for n in lengths]


@pytest.mark.parametrize("cost", Cost)
@pytest.mark.parametrize("length", [1, 2, 16, 17, 45])
def test_full_band_matches_reference_distance(cost, length):
    query, *templates = make_random_walks(length, [length, 1, 2, 3, 5, 16, 33, 70])
    expected = [compute_reference_distance(query, template, cost) for template in templates]
    assert Bank(templates, cost).compute_distances(query, band=1) == pytest.approx(
        expected, rel=1e-3
    )


@pytest.mark.parametrize("length", [1, 3, 40, 200])
def test_narrow_band_distance_is_finite_and_not_lower(length):
    query, *templates = make_random_walks(length, [length, *range(1, 120, 3)])
    bank = Bank(templates, Cost.EUCLIDEAN)
    narrow, wide = bank.compute_distances(query, band=0), bank.compute_distances(query, band=1)
    assert np.isfinite(narrow).all()
    assert (narrow >= wide * 0.9999).all()


def test_band_excludes_path_far_from_diagonal():
    early, late = (np.float32(np.arange(40) > step_index)[:, None] for step_index in (3, 35))
    bank = Bank([late], Cost.EUCLIDEAN)
    assert bank.compute_distances(early, band=1)[0] == 0
    assert bank.compute_distances(early)[0] > 0.1


@pytest.mark.parametrize("cost", Cost)
@pytest.mark.parametrize("seed", range(10))
def test_pruning_keeps_exact_distances_within_margin(cost, seed):
    query, *templates = make_random_walks(seed, np.random.default_rng(seed).integers(1, 60, 80))
    bank = Bank(templates, cost)
    unpruned = bank.compute_distances(query)
    margin = np.sort(unpruned)[9:11].mean() - unpruned.min()
    expected = np.where(unpruned <= unpruned.min() + margin, unpruned, np.inf)
    assert bank.compute_distances(query, margin=margin) == pytest.approx(expected)
    assert bank.compute_distances(query, margin=0).argmin() == unpruned.argmin()


def test_subset_distances_follow_subset_order():
    query, *templates = make_random_walks(0, [20, 10, 30, 25, 18])
    bank = Bank(templates, Cost.COSINE)
    assert list(bank.compute_distances(query, [3, 0])) == list(
        bank.compute_distances(query)[[3, 0]]
    )


def test_slowed_copy_is_nearest_by_exact_and_estimated_distance():
    templates = make_random_walks(1, [30] * 20)
    bank, query = Bank(templates, Cost.EUCLIDEAN), templates[7].repeat(2, axis=0)
    assert bank.compute_distances(query)[7] == pytest.approx(0, abs=0.01)
    assert bank.estimate_distances(query).argmin() == 7


def test_bank_handles_empty_inputs():
    (query,) = make_random_walks(0, [5])
    assert len(Bank([], Cost.COSINE).compute_distances(query)) == 0
    assert Bank([query], Cost.COSINE).compute_distances(query[:0])[0] == np.inf
    with pytest.raises(ValueError, match="no frames"):
        Bank([query[:0]], Cost.COSINE)


@pytest.mark.parametrize("cost", Cost)
@pytest.mark.parametrize("margin", [0.1, np.inf])
def test_large_float16_bank_subset_matches_small_bank(cost, margin):
    query, *templates = make_random_walks(
        0, np.random.default_rng(0).integers(20, 60, 300), dimension_count=96
    )
    half_templates = [
        (template * 10.0 ** -(n % 7)).astype(np.float16) for n, template in enumerate(templates)
    ]
    subset = [298, 3, 140, 6, 77]
    large = Bank(half_templates, cost)
    small = Bank([half_templates[n].astype(np.float32) for n in subset], cost)
    assert large.compute_distances(query, subset, margin=margin) == pytest.approx(
        small.compute_distances(query, margin=margin)
    )
    assert large.estimate_distances(query)[subset] == pytest.approx(small.estimate_distances(query))
    assert large.compute_frame_costs(query, subset) == pytest.approx(
        small.compute_frame_costs(query)
    )
    assert "rows" not in vars(large)
