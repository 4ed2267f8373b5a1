"""Depth-buffered rasterizer for capsules, with outlines and shadows.

A solid is a capsule in pixel coordinates: the surface swept by a sphere of varying radius. Only the
runs of pixels that a frame modifies are shaded, and restored before the next frame.
"""

import math

import numpy as np
from numpy.typing import NDArray

from signbox.avatar.rendering.capsule_outline import (
    BoundingBox,
    compute_axis,
    compute_outline,
    get_column_range,
    get_row_range,
    pad_to_simd_width,
)
from signbox.core.arrays import Float32Array, Float64Array, Int32Array
from signbox.core.jit import jit_compile

UInt8Array = NDArray[np.uint8]

# After a solid's two ends (x, y, depth, radius) come these columns.
PART, BLEND_RADIUS, SHADOW, PLANE_NORMAL = 8, 9, 10, 11
N_SOLID_COLUMNS = 14
"""PLANE_NORMAL is the normal of the flat surface that a solid is part of, scaled by flatness."""
PARTS_PER_GROUP = 8
"""A group's solids share one material and blend together. Parts after the first are fingers."""
N_PARTS = 9 * PARTS_PER_GROUP
RUN_PX = 16
N_SHADES = 256
_INNER_PX = 0.7  # a pixel this close to an edge has a neighbour outside the solid
OUTLINE_COLOUR = 0x24140F
_F, _U = np.float32, np.uint64  # signed indices and doubles would stop loops from vectorizing
_LIGHT = (_F(-0.33), _F(-0.42), _F(0.845))


@jit_compile
def rasterize_solids(
    box: BoundingBox,
    solids: Float64Array,
    depths: Float32Array,
    lights: Float32Array,
    heights: Float32Array,
    parts: Int32Array,
) -> None:
    """Write the nearest surface at each pixel, blending light between solids of the same group."""
    zero, half, one = _F(0), _F(0.5), _F(1)
    width_px = depths.shape[1]
    depth = depths.ravel()
    light = lights.ravel()
    heights_1d = heights.ravel()
    part_ids = parts.ravel()
    for solid in solids:
        span, ax, ay, radius_slope, depth_slope = compute_axis(solid)
        cos_sq = 1 - radius_slope * radius_slope
        length, ux, uy, taper, z_slope = _F(span), _F(ax), _F(ay), _F(radius_slope), _F(depth_slope)
        x0, z0, r0, blend_radius = _F(solid[0]), _F(solid[2]), _F(solid[3]), _F(solid[BLEND_RADIUS])
        inv_cos_sq = _F(1 / cos_sq)
        shift = _F(depth_slope / math.sqrt(cos_sq * (cos_sq + depth_slope * depth_slope)))
        part = np.int32(solid[PART])
        nx, ny, nz = solid[PLANE_NORMAL], solid[PLANE_NORMAL + 1], solid[PLANE_NORMAL + 2]
        facing = math.copysign(1 / (math.sqrt(nx * nx + ny * ny + nz * nz) + 1e-6), nz)
        plane_light = _F((nx * _LIGHT[0] + ny * _LIGHT[1] + nz * _LIGHT[2]) * facing)
        flatness, outline = _F(abs(nz)), compute_outline(solid, 0.0)
        for y in get_row_range(outline, box):
            left, right = get_column_range(outline, y, box[0], box[2])
            left, count = pad_to_simd_width(left, right, box)
            py, start = _F(y - solid[1]), _U(y * width_px + left)
            for column in range(count):
                x, px = start + _U(column), _F(np.int32(left + column)) - x0
                axial = px * ux + py * uy + taper * r0
                discriminant = r0 * r0 - px * px - py * py + axial * axial * inv_cos_sq
                s = min(
                    max(axial * inv_cos_sq + shift * np.sqrt(max(discriminant, zero)), zero), length
                )
                dx, dy, radius = px - s * ux, py - s * uy, r0 + s * taper
                height_sq = radius * radius - dx * dx - dy * dy
                height, inv_radius = np.sqrt(max(height_sq, zero)), one / radius
                new_light = (dx * _LIGHT[0] + dy * _LIGHT[1] + height * _LIGHT[2]) * inv_radius
                new_light += (
                    flatness
                    * min(_F(2.4) * flatness * height * inv_radius, one)
                    * (plane_light - new_light)
                )
                z = z0 + s * z_slope + height
                old_z = depth[x]
                old_light = light[x]
                old_height = heights_1d[x]
                old_part = part_ids[x]
                is_same_group = np.int32(old_part ^ part) < np.int32(PARTS_PER_GROUP)
                blend_depth = min(blend_radius, min(height, old_height)) if is_same_group else zero
                weight = min(max(half + half * (z - old_z) / (blend_depth + _F(1e-3)), zero), one)
                is_nearer = (z > old_z) & (height_sq > zero)
                weight = weight if is_same_group & (height_sq > zero) else zero
                if is_nearer & (not is_same_group):  # the old value is stale or from another group
                    old_light, old_height = new_light, height
                light[x] = old_light + weight * weight * (_F(3) - weight - weight) * (
                    new_light - old_light
                )
                heights_1d[x] = old_height + weight * (height - old_height)
                depth[x] = z if is_nearer else old_z
                part_ids[x] = part if is_nearer else old_part


@jit_compile
def draw_outlines(
    box: BoundingBox,
    solids: Float64Array,
    depths: Float32Array,
    parts: Int32Array,
    darkness: UInt8Array,
    dirty_runs: UInt8Array,
    outline_px: float,
    px_per_cm: float,
) -> None:
    """Outline each solid where it occludes another surface, and cast a contact shadow."""
    zero, one = _F(0), _F(1)
    width_px = depths.shape[1]
    depth = depths.ravel()
    part_ids = parts.ravel()
    dark = darkness.ravel()
    dirty = dirty_runs.ravel()
    outer, cm_per_px = _F(outline_px + 0.3), _F(1 / px_per_cm)
    for solid in solids:
        span, ax, ay, radius_slope, depth_slope = compute_axis(solid)
        length, ux, uy, taper, z_slope = _F(span), _F(ax), _F(ay), _F(radius_slope), _F(depth_slope)
        x0, z0, r0, part = _F(solid[0]), _F(solid[2]), _F(solid[3]), int(solid[PART])
        inv_cos_sq = _F(1 / (1 - radius_slope * radius_slope))
        inv_shadow = _F(1 / max(solid[SHADOW], 1e-3))
        # Per part: how far in front of the edge, in centimetres, it can be and still be outlined.
        depth_biases = np.full(N_PARTS, _F(0.7))
        for other in range(part - part % PARTS_PER_GROUP, (part | (PARTS_PER_GROUP - 1)) + 1):
            are_fingers = other % PARTS_PER_GROUP and part % PARTS_PER_GROUP and other != part
            is_same_base_part = other == part and not part % PARTS_PER_GROUP
            depth_biases[other] = 0.9 if are_fingers else -0.6 if is_same_base_part else -0.15
        outside = compute_outline(solid, max(outline_px + 0.3, solid[SHADOW]))
        inside = compute_outline(solid, -_INNER_PX)
        for y in get_row_range(outside, box):
            left, right = get_column_range(outside, y, box[0], box[2])
            hole_left, hole_right = get_column_range(inside, y, left, right)
            if hole_left >= hole_right:
                hole_left = hole_right = right
            py, row = _F(y - solid[1]), y * width_px
            for run in range((row + left) // RUN_PX, (row + right + RUN_PX - 1) // RUN_PX):
                dirty[_U(run)] = 1
            for step in range(right - left - (hole_right - hole_left)):
                x = left + step + (hole_right - hole_left) * (left + step >= hole_left)
                px = _F(x) - x0
                s = min(max((px * ux + py * uy + taper * r0) * inv_cos_sq, zero), length)
                dx, dy = px - s * ux, py - s * uy
                edge = np.sqrt(dx * dx + dy * dy) - r0 - s * taper
                outer_index = row + x
                if edge < _F(0.05):
                    is_horizontal = abs(dx) > abs(dy)
                    outer_index += (1 if is_horizontal else width_px) * (
                        1 if (dx if is_horizontal else dy) > 0 else -1
                    )
                other = part_ids[_U(outer_index)]
                gap = (z0 + s * z_slope - depth[_U(outer_index)]) * cm_per_px + depth_biases[
                    _U(other)
                ]
                if gap > zero:
                    coverage = min(min(one + edge * _F(1 / _INNER_PX), outer - edge), one) * min(
                        gap * _F(2.5), one
                    )
                    fade = max(one - edge * inv_shadow, zero) if edge > zero and other else zero
                    level = max(_F(240) * coverage, _F(110) * fade * fade * min(gap * _F(0.5), one))
                    dark[_U(row + x)] = max(dark[_U(row + x)], np.uint8(level))


@jit_compile
def blend_colours(colour: int, other: int, weight: int) -> int:
    """Blend the packed RGB `colour` toward `other` by `weight` / 256."""
    complement = 256 - weight
    red_blue = ((colour & 0xFF00FF) * complement + (other & 0xFF00FF) * weight) >> 8 & 0xFF00FF
    return red_blue | ((colour & 0xFF00) * complement + (other & 0xFF00) * weight) >> 8 & 0xFF00


@jit_compile
def shade_pixels(
    box: BoundingBox,
    pixels: Int32Array,
    lights: Float32Array,
    parts: Int32Array,
    darkness: UInt8Array,
    dirty_runs: UInt8Array,
    ramps: Int32Array,
    first_dynamic_part: int,
) -> None:
    """Colour the dirty runs. Parts below `first_dynamic_part` are only darkened."""
    for y in range(box[1], box[3]):
        pixel, light, part, dark = pixels[y], lights[y], parts[y], darkness[y]
        for run in range(box[0] // RUN_PX, box[2] // RUN_PX):
            if not dirty_runs[y, run]:
                continue
            for column in range(RUN_PX):
                x = _U(run * RUN_PX + column)
                if part[x] >= first_dynamic_part:
                    level = np.int32((light[x] + _F(1)) * _F(N_SHADES / 2 - 0.6))
                    pixel[x] = ramps[_U(part[x] >> 3), _U(level & (N_SHADES - 1))]
                if dark[x]:
                    pixel[x] = blend_colours(pixel[x], OUTLINE_COLOUR, int(dark[x]))


@jit_compile
def restore_static_layer(
    box: BoundingBox,
    layers: tuple[Int32Array, Float32Array, Int32Array],
    static: tuple[Int32Array, Float32Array, Int32Array],
    darkness: UInt8Array,
    dirty_runs: UInt8Array,
) -> None:
    """Copy the `static` pixels, depths and parts into the dirty runs of `layers`."""
    end = box[2] // RUN_PX
    for y in range(box[1], box[3]):
        run = box[0] // RUN_PX
        while run < end:
            start = run
            while run < end and dirty_runs[y, run]:
                dirty_runs[y, run] = 0
                run += 1
            if run > start:
                left, right = start * RUN_PX, run * RUN_PX
                _copy_row(layers[0][y, left:right], static[0][y, left:right])
                _copy_row(layers[2][y, left:right], static[2][y, left:right])
                _copy_row(
                    layers[1][y, left:right].view(np.int32), static[1][y, left:right].view(np.int32)
                )
                darkness[y, left:right] = 0
            run += 1


@jit_compile
def _copy_row(target: Int32Array, source: Int32Array) -> None:
    for index in range(len(target)):
        target[index] = source[index]
