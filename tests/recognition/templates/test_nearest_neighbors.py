import numpy as np
import pytest

from signbox.recognition.dtw import Bank, Cost
from signbox.recognition.templates.nearest_neighbors import blend_nearest, get_template_indices


def test_template_mask_has_one_row_per_word():
    templates, mask = get_template_indices(np.array([0, 1, 4, 6]), np.array([2, 0, 1]))
    assert templates.tolist() == [4, 5, 0, 1, 2, 3]
    assert mask.sum(axis=1).tolist() == [2, 1, 3]


def test_blend_uses_three_nearest_and_ignores_padding():
    distances = np.array([[9, 3, 1, 2], [2, 1, np.inf, np.inf], [np.inf, 4, np.inf, np.inf]])
    assert blend_nearest(distances) == pytest.approx([1.7, 1.5, 4])
    assert blend_nearest(np.full(2, np.inf)) == np.inf


def test_central_template_has_highest_hubness():
    directions = np.array([[1, 0], [1, 1], [0, 1]], np.float32)
    hubness = Bank([np.tile(each, (8, 1)) for each in directions], Cost.COSINE).hubness
    assert hubness == pytest.approx([-0.118, 0.236, -0.118], abs=1e-3)
