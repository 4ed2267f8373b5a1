"""Aggregation of template distances into word distances."""

import numpy as np
from numpy.typing import NDArray

from signbox.core.arrays import Float32Array, Int64Array

_RANK_WEIGHTS = np.array([0.5, 0.3, 0.2], np.float32)


def get_template_indices(
    template_offsets: Int64Array, word_indices: Int64Array
) -> tuple[Int64Array, NDArray[np.bool_]]:
    """Return the template indices of `word_indices`, and a mask with one padded row per word.

    Word w has the templates from `template_offsets[w]` up to `template_offsets[w + 1]`.
    """
    counts = template_offsets[word_indices + 1] - template_offsets[word_indices]
    columns = np.arange(counts.max(initial=1))
    mask = columns < counts[:, None]
    return (template_offsets[word_indices, None] + columns)[mask], mask


def blend_nearest(distances: Float32Array) -> Float32Array:
    """Return a weighted mean of the three smallest `distances` along the last axis.

    The minimum alone may be an outlier. Infinity marks padding. A word with fewer than three
    templates repeats its largest distance.
    """
    last_rank = np.isfinite(distances).sum(axis=-1, keepdims=True) - 1
    ranks = np.minimum(np.arange(len(_RANK_WEIGHTS)), last_rank)
    blended: Float32Array = np.take_along_axis(np.sort(distances), ranks, axis=-1) @ _RANK_WEIGHTS
    return blended
