"""The screen-space outline of a capsule: two circles and their common tangents."""

import math

from signbox.core.arrays import Float64Array
from signbox.core.jit import jit_compile

_Circle = tuple[float, float, float]
_Tangent = tuple[float, float, float, float, float]
Outline = tuple[_Circle, _Circle, _Tangent, _Tangent]
BoundingBox = tuple[int, int, int, int]
"""Left, top, right and bottom, in pixels."""


@jit_compile
def compute_axis(solid: Float64Array) -> tuple[float, float, float, float, float]:
    """Return the projected length, unit direction (x, y), radius slope and depth slope."""
    dx, dy, taper = solid[4] - solid[0], solid[5] - solid[1] + 1e-3, solid[7] - solid[3]
    projected_length = math.hypot(dx, dy)
    length = max(projected_length, 1.1 * abs(taper), 0.25)  # neither end may contain the other
    return (
        length,
        dx / projected_length,
        dy / projected_length,
        taper / length,
        (solid[6] - solid[2]) / length,
    )


@jit_compile
def _compute_tangent(first: _Circle, last: _Circle, nx: float, ny: float) -> _Tangent:
    x0, y0 = first[0] + first[2] * nx, first[1] + first[2] * ny
    x1, y1 = last[0] + last[2] * nx, last[1] + last[2] * ny
    return x0, y0, (x1 - x0) / (y1 - y0 + 1e-9), min(y0, y1), max(y0, y1)


@jit_compile
def compute_outline(solid: Float64Array, margin: float) -> Outline:
    """Return the outline of `solid`, expanded by `margin` pixels."""
    length, ux, uy, taper, _ = compute_axis(solid)
    first = solid[0], solid[1], max(solid[3] + margin, 0.0)
    last = solid[0] + length * ux, solid[1] + length * uy, max(solid[7] + margin, 0.0)
    cosine = math.sqrt(1 - taper * taper)
    first_tangent = _compute_tangent(
        first, last, -taper * ux - cosine * uy, -taper * uy + cosine * ux
    )
    second_tangent = _compute_tangent(
        first, last, -taper * ux + cosine * uy, -taper * uy - cosine * ux
    )
    return first, last, first_tangent, second_tangent


@jit_compile
def compute_bounds(
    solids: Float64Array, margin: float, alignment: int, width: int, height: int
) -> BoundingBox:
    """Return the box of `solids`, with x rounded to `alignment`, excluding the border rows."""
    left, top, right, bottom = 1e6, 1e6, -1e6, -1e6
    for solid in solids:
        for x, y, radius in compute_outline(solid, margin)[:2]:
            left, right = min(left, x - radius), max(right, x + radius)
            top, bottom = min(top, y - radius), max(bottom, y + radius)
    return (
        min(max(int(left) // alignment * alignment, 0), width),
        max(int(top), 1),
        min(max((int(right) // alignment + 1) * alignment, 0), width),
        min(int(bottom) + 1, height - 1),
    )


@jit_compile
def get_row_range(outline: Outline, box: BoundingBox) -> range:
    """Return the rows of `box` that `outline` intersects."""
    (x0, y0, r0), (x1, y1, r1) = outline[:2]
    top, bottom = math.ceil(min(y0 - r0, y1 - r1)), math.floor(max(y0 + r0, y1 + r1)) + 1
    is_outside = min(x0 - r0, x1 - r1) > box[2] or max(x0 + r0, x1 + r1) < box[0]
    return range(max(top, box[1]), 0 if is_outside else min(bottom, box[3]))


@jit_compile
def get_column_range(outline: Outline, y: int, first: int, end: int) -> tuple[int, int]:
    """Return the half-open range of row `y` inside `outline`, clamped to `first` and `end`."""
    left, right = 1e6, -1e6
    for x, centre_y, radius in (outline[0], outline[1]):
        half_chord_sq = radius * radius - (y - centre_y) ** 2
        if half_chord_sq > 0:
            left = min(left, x - math.sqrt(half_chord_sq))
            right = max(right, x + math.sqrt(half_chord_sq))
    for x, start_y, slope, top, bottom in (outline[2], outline[3]):
        if top < y < bottom:
            crossing = x + (y - start_y) * slope
            left, right = min(left, crossing), max(right, crossing)
    start = min(max(int(left + 1), first), end)
    return start, min(max(int(right + 1), start), end)


@jit_compile
def pad_to_simd_width(left: int, right: int, box: BoundingBox) -> tuple[int, int]:
    """Return a start and a multiple-of-8 count: extra pixels cost less than a scalar tail loop."""
    count = (max(right - left, 0) + 7) // 8 * 8
    return min(left, box[2] - count), count
