"""Dynamic time warping of one query against many templates, for frames of any kind.

The recurrence is Sakoe and Chiba's symmetric one: a diagonal step costs twice a straight one, so
every path has the same total weight and the distance is the mean cost of a pair of frames.
"""

from collections.abc import Sequence
from enum import Enum
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from signbox.core.arrays import Float32Array, Float64Array, Int64Array
from signbox.core.jit import jit_compile
from signbox.recognition.tiled_matmul import (
    TILE_COLUMNS,
    TILE_ROWS,
    multiply_tile,
    transpose_and_pad,
)

DEFAULT_BAND = 0.25
"""The maximum deviation of a path from the diagonal, as a fraction of the query length."""
_SKETCH_SEGMENT_COUNT = 4
_MAX_CACHED_VALUES = 1_000_000
"""A larger bank does not cache `rows`: it packs each subset from the shared templates."""
_SKETCH_BATCH_SIZE = 128

FloatArray = NDArray[np.floating[Any]]
Indices = Sequence[int] | NDArray[np.integer[Any]]


class Cost(Enum):
    """The local distance between two frames."""

    EUCLIDEAN = "the distance between them"
    COSINE = "one minus the cosine of their angle"


class Bank:
    """Templates, each of shape (frames, dimensions) with at least one frame, packed for search."""

    def __init__(self, templates: Sequence[FloatArray], cost: Cost) -> None:
        self.cost = cost
        self.lengths: Int64Array = np.array([len(template) for template in templates], np.int64)
        if not self.lengths.all():
            raise ValueError("a template has no frames")
        self.starts = _compute_offsets(self.lengths)
        """The start offset of each template in `rows`, then the total row count."""
        self._templates = templates
        self._dimension_count = templates[0].shape[1] if len(templates) else 0

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def rows(self) -> Float32Array:
        """Each frame, followed by 1 and its squared norm. See `_pack_query`."""
        return self._pack_templates(self._templates)

    @cached_property
    def hubness(self) -> Float32Array:
        """Each template's mean unwarped dot product with the others, minus the bank's mean."""
        sketches, squared_norms = self._sketches
        products = (sketches @ sketches.sum(axis=0) - squared_norms) / max(len(self) - 1, 1)
        return np.asarray((products - products.mean()) / _SKETCH_SEGMENT_COUNT, np.float32)

    def compute_distances(
        self,
        query: Float32Array,
        subset: Indices | None = None,
        *,
        margin: float = np.inf,
        band: float = DEFAULT_BAND,
    ) -> Float32Array:
        """Return the distance from `query` to each template, or to each of `subset` in order.

        Distances within `margin` of the minimum are exact. The others are pruned to infinity.
        """
        selected = np.arange(len(self)) if subset is None else np.asarray(subset, np.int64)
        distances = np.full(len(selected), np.inf, np.float32)
        if len(query) and len(selected):
            # Finding a good match early lets the remaining templates be pruned sooner.
            order = np.arange(len(selected))
            if margin < np.inf:
                order = np.argsort(self.estimate_distances(query, subset))
            if subset is None or self._is_small:
                rows, starts, template_indices = self.rows, self.starts, selected[order]
            else:
                rows = self._pack_subset(subset)
                starts = _compute_offsets(self.lengths[selected])
                template_indices = order
            apply_sqrt = self.cost is Cost.EUCLIDEAN
            columns = transpose_and_pad(self._pack_query(query))
            distances[order] = _warp_templates(
                rows, starts, template_indices, columns, len(query), apply_sqrt, band, margin
            )
            distances[distances > distances.min() + margin] = np.inf
        return distances

    def estimate_distances(
        self, query: Float32Array, subset: Indices | None = None
    ) -> Float32Array:
        """Return squared distances between unwarped per-quarter means, for fast shortlisting."""
        selected = slice(None) if subset is None else np.asarray(subset, np.int64)
        sketches, squared_norms = self._sketches
        sketch = _compute_sketches(self._pack_templates([query]), np.array([0, len(query)]))[0]
        products = np.einsum("ij,j->i", sketches[selected], sketch)
        estimates: Float32Array = squared_norms[selected] - 2 * products + sketch @ sketch
        return estimates

    def compute_frame_costs(
        self, query: Float32Array, subset: Indices | None = None
    ) -> Float32Array:
        """Return the cost of each `query` frame against each frame of the bank or of `subset`."""
        rows = self.rows if subset is None else self._pack_subset(subset)
        if not len(rows):
            return np.empty((len(query), 0), np.float32)
        costs: Float32Array = self._pack_query(query) @ rows.T
        if self.cost is Cost.EUCLIDEAN:
            np.sqrt(np.abs(costs, out=costs), out=costs)
        return costs

    def _pack_query(self, query: Float32Array) -> Float32Array:
        """Pack `query` so that its dot product with a row is a cost (squared, if Euclidean)."""
        extended = self._pack_templates([query])
        if self.cost is Cost.EUCLIDEAN:
            extended[:, :-2] *= -2
            extended[:, -2:] = extended[:, :-3:-1]
        else:
            extended[:, :-2] *= -1
            extended[:, -1] = 0
        return extended

    @property
    def _is_small(self) -> bool:
        return bool(self.starts[-1] * self._dimension_count <= _MAX_CACHED_VALUES)

    @cached_property
    def _sketches(self) -> tuple[Float32Array, Float32Array]:
        """The sketch (per-quarter means) of each template, and the squared norm of each sketch."""
        sketches = np.empty((len(self), _SKETCH_SEGMENT_COUNT * self._dimension_count), np.float32)
        for first in range(0, len(self), _SKETCH_BATCH_SIZE):
            batch = slice(first, first + _SKETCH_BATCH_SIZE)
            sketches[batch] = _compute_sketches(
                self._pack_templates(self._templates[batch]), _compute_offsets(self.lengths[batch])
            )
        return sketches, np.einsum("ij,ij->i", sketches, sketches)

    def _pack_subset(self, subset: Indices) -> Float32Array:
        return self._pack_templates(
            [self._templates[index] for index in np.asarray(subset).tolist()]
        )

    def _pack_templates(self, templates: Sequence[FloatArray]) -> Float32Array:
        if not len(templates):
            return np.empty((0, self._dimension_count + 2), np.float32)
        frames = np.concatenate(templates)
        rows = np.empty((len(frames), frames.shape[1] + 2), np.float32)
        if frames.dtype == np.float16:
            _convert_half_floats(np.ascontiguousarray(frames).view(np.uint16), rows)
        else:
            rows[:, :-2] = frames
        _finalize_rows(rows, self.cost is Cost.COSINE)
        return rows


def _compute_offsets(lengths: Int64Array) -> Int64Array:
    return np.concatenate([[0], np.cumsum(lengths)])


@jit_compile
def _convert_half_floats(halves: NDArray[np.uint16], rows: Float32Array) -> None:
    """Convert finite float16 `halves` to float32 `rows`, several times faster than numpy on x86."""
    bits = rows.view(np.uint32)
    for row in range(len(halves)):
        for column in range(halves.shape[1]):
            half = np.uint32(halves[row, column])
            bits[row, column] = (half & 0x7FFF) << 13 | (half & 0x8000) << 16
        for column in range(halves.shape[1]):
            rows[row, column] *= np.float32(2.0**112)  # the difference between exponent biases


@jit_compile
def _finalize_rows(rows: Float32Array, should_normalize: bool) -> None:
    dimension_count = rows.shape[1] - 2
    for row in range(len(rows)):
        squared_norm = np.float32(0)
        for column in range(dimension_count):
            squared_norm += rows[row, column] * rows[row, column]
        rows[row, dimension_count], rows[row, dimension_count + 1] = 1, squared_norm
        if should_normalize:
            scale = np.float32(1 / (np.sqrt(squared_norm) + 1e-12))
            for column in range(dimension_count):
                rows[row, column] *= scale


@jit_compile
def _compute_sketches(rows: Float32Array, starts: Int64Array) -> Float32Array:
    dimension_count = rows.shape[1] - 2
    means = np.zeros((len(starts) - 1, _SKETCH_SEGMENT_COUNT * dimension_count), np.float32)
    for template in range(len(means)):
        start, frame_count = starts[template], starts[template + 1] - starts[template]
        for segment in range(_SKETCH_SEGMENT_COUNT):
            first = segment * frame_count // _SKETCH_SEGMENT_COUNT
            stop = min(
                frame_count, max(first + 1, (segment + 1) * frame_count // _SKETCH_SEGMENT_COUNT)
            )
            mean = means[template, segment * dimension_count :]
            for row in range(start + first, start + stop):
                for dimension in range(dimension_count):
                    mean[dimension] += rows[row, dimension] / np.float32(stop - first)
    return means


@jit_compile
def _warp_templates(
    rows: Float32Array,
    starts: Int64Array,
    template_indices: Int64Array,
    columns: Float32Array,
    width: int,
    apply_sqrt: bool,
    band: float,
    margin: float,
) -> Float64Array:
    """Return the DTW distance of each template, pruning those that cannot be within `margin`."""
    distances = np.full(len(template_indices), np.inf)
    costs = np.empty((TILE_ROWS, columns.shape[1]), np.float32)
    # totals[1 + j] is the minimum path cost to query frame j; totals[0] is the grid boundary.
    totals = np.empty(width + 1, np.float32)
    infinity = np.float32(np.inf)
    best = np.inf
    for index, template in enumerate(template_indices):
        first, height = starts[template], starts[template + 1] - starts[template]
        # The tolerance keeps rounding error from pruning a template exactly at the margin.
        limit = (best + margin) * (width + height) * 1.0001
        slope = (width - 1) / max(height - 1, 1)
        band_radius = max(band * width, slope, 1.0)
        totals[:] = infinity
        totals[0], low = 0, 0
        for row in range(0, height, TILE_ROWS):
            # Skip leading cells that exceed the limit: every path through them does too.
            while low < width and totals[low] > limit and totals[low + 1] > limit:
                low += 1
            low = max(low, int(row * slope - band_radius))
            high = min(width, int((row + TILE_ROWS - 1) * slope + band_radius) + 1)
            if low >= high:
                break
            for column in range(low, high, TILE_COLUMNS):
                multiply_tile(rows, first + row, columns, column, apply_sqrt, costs)
            # Interleave four rows to hide the latency of the dependency between cells.
            a = b = c = d = infinity
            corner, totals[low] = totals[low], infinity
            # Unsigned indices avoid numba's check for negative indices.
            for cell in range(np.uint64(low), np.uint64(high)):
                above = totals[cell + np.uint64(1)]
                new_a = _compute_cell(corner, above, a, costs[0, cell])
                new_b = _compute_cell(a, new_a, b, costs[1, cell])
                new_c = _compute_cell(b, new_b, c, costs[2, cell])
                a, b, c, d = new_a, new_b, new_c, _compute_cell(c, new_c, d, costs[3, cell])
                corner, totals[cell + np.uint64(1)] = above, d
            if row + TILE_ROWS >= height:
                distances[index] = (a, b, c, d)[height - 1 - row] / (width + height)
                best = min(best, distances[index])
    return distances


@jit_compile
def _compute_cell(
    corner: np.float32, above: np.float32, left: np.float32, cost: np.float32
) -> np.float32:
    total = corner + cost
    total = above if above < total else total
    return (left if left < total else total) + cost
