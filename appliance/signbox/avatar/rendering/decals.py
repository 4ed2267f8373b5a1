"""Decal rendering: eyes, lips, nails and creases on rasterized solids.

A decal is an oval that is projected a short distance along its third axis, so it conforms to the
surface and is occluded with it.
"""

import math

import numpy as np

from signbox.avatar.kinematics.vectors import cross, dot, to_vector
from signbox.avatar.rendering.capsule_outline import BoundingBox, pad_to_simd_width
from signbox.avatar.rendering.rasterizer import OUTLINE_COLOUR, UInt8Array, blend_colours
from signbox.core.arrays import Float32Array, Float64Array, Int32Array
from signbox.core.jit import jit_compile
from signbox.notation.keywords import Vector

# After the centre and three half-axes (length, width, depth) come these columns.
CURVE, SQUARENESS, COLOUR, OPACITY, BLUR, FIRST_PART, LAST_PART, CLIP_OFFSET = range(12, 20)
N_COLUMNS = 20
"""BLUR is a fraction of the decal's size. The clipping decal is CLIP_OFFSET rows earlier."""

_F, _I, _U = np.float32, np.int32, np.uint64
_Triple = tuple[np.float32, np.float32, np.float32]
_Shape = tuple[_Triple, _Triple, _Triple, _Triple, _Triple]


@jit_compile
def _to_float32(a: Vector, scale: float) -> _Triple:
    return _F(a[0] * scale), _F(a[1] * scale), _F(a[2] * scale)


@jit_compile
def _compute_shape(decal: Float64Array) -> _Shape:
    """Return the centre, the gradients of local u, v and w, and (curve, squareness, blur)."""
    a, b, c = to_vector(decal[3:]), to_vector(decal[6:]), to_vector(decal[9:])
    scale = 1 / (dot(a, cross(b, c)) + 1e-9)
    du = _to_float32(cross(b, c), scale)
    dv = _to_float32(cross(c, a), scale)
    dw = _to_float32(cross(a, b), scale)
    parameters = _to_float32((decal[CURVE], decal[SQUARENESS], decal[BLUR] + 1e-5), 1.0)
    return _to_float32(to_vector(decal), 1.0), du, dv, dw, parameters


@jit_compile
def _multiply_coverage(
    shape: _Shape, y: int, left: int, count: int, depths: Float32Array, coverages: Float32Array
) -> None:
    """Multiply `coverages` by the decal's coverage of `count` pixels of row `y`, from `left`."""
    centre, du, dv, dw, (curve, squareness, blur) = shape
    zero, one, two = _F(0), _F(1), _F(2)
    dy, roundness = _F(y) - centre[1], one - squareness
    for index in range(count):
        dx, dz = _F(_I(left + index)) - centre[0], depths[_U(y), _U(left + index)] - centre[2]
        dz = max(dz, _F(-1e3))
        u = dx * du[0] + dy * du[1] + dz * du[2]
        v = dx * dv[0] + dy * dv[1] + dz * dv[2] - curve * u * u
        u, v = min(max(u, -two), two), min(max(v, -two), two)
        u_weight, v_weight = roundness + squareness * u * u, roundness + squareness * v * v
        radius = np.sqrt(u * u * u_weight + v * v * v_weight) + _F(1e-5)
        grad_v = v * (v_weight + squareness * v * v)
        grad_u = u * (u_weight + squareness * u * u) - two * curve * u * grad_v
        grad_x, grad_y = grad_u * du[0] + grad_v * dv[0], grad_u * du[1] + grad_v * dv[1]
        pixel_size = _F(1.2) * np.sqrt(grad_x * grad_x + grad_y * grad_y)
        coverage = min(
            max(((one - radius) * radius + pixel_size / two) / (pixel_size + blur * radius), zero),
            one,
        )
        is_near = (abs(dx * dw[0] + dy * dw[1] + dz * dw[2]) < one) & (radius < _F(1.9))
        coverages[index] *= coverage * coverage * (_F(3) - two * coverage) if is_near else zero


@jit_compile
def paint_decals(
    box: BoundingBox,
    decals: Float64Array,
    pixels: Int32Array,
    depths: Float32Array,
    lights: Float32Array,
    parts: Int32Array,
    outline_opacity: UInt8Array,
) -> None:
    """Paint `decals` in order, with the lighting of the underlying surface."""
    coverages = np.empty(pixels.shape[1], np.float32)
    for index in range(len(decals)):
        decal = decals[index]
        is_back_facing = decal[11] < -0.7 * math.hypot(decal[9], decal[10])
        if decal[OPACITY] < 0.02 or is_back_facing:
            continue
        shape = _compute_shape(decal)
        clip_shape = _compute_shape(decals[index - int(decal[CLIP_OFFSET])])
        sag, width_scale = decal[CURVE] / 2, 1 + abs(decal[CURVE]) / 2
        x0, y0 = decal[0] + sag * decal[6], decal[1] + sag * decal[7]
        padding = 1 + 0.2 * decal[SQUARENESS]
        half_width = padding * math.hypot(decal[3], width_scale * decal[6]) + abs(decal[9]) + 1.5
        half_height = padding * math.hypot(decal[4], width_scale * decal[7]) + abs(decal[10]) + 1.5
        colour, first, last = int(decal[COLOUR]), _I(decal[FIRST_PART]), _I(decal[LAST_PART])
        opacity, right = _F(256 * decal[OPACITY]), min(int(x0 + half_width) + 1, box[2])
        left, count = pad_to_simd_width(max(int(x0 - half_width), box[0]), right, box)
        for y in range(
            max(int(y0 - half_height), box[1]),
            min(int(y0 + half_height) + 1, box[3]) if count else 0,
        ):
            for column in range(count):
                part = parts[_U(y), _U(left + column)]
                coverages[column] = opacity if (part >= first) & (part <= last) else _F(0)
            _multiply_coverage(shape, y, left, count, depths, coverages)
            if decal[CLIP_OFFSET]:
                _multiply_coverage(clip_shape, y, left, count, depths, coverages)
            for column in range(count):
                if coverages[column] >= 1:
                    pixel_index = _U(y), _U(left + column)
                    shadow = int(max(_F(0.85) - lights[pixel_index], _F(0)) * _F(80))
                    tint = blend_colours(
                        colour,
                        OUTLINE_COLOUR,
                        shadow + (int(outline_opacity[pixel_index]) * (256 - shadow) >> 8),
                    )
                    pixels[pixel_index] = blend_colours(
                        int(pixels[pixel_index]), tint, int(coverages[column])
                    )
