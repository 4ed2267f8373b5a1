"""Collision resolution: the smallest offset that moves a hand out of the body and other hand."""

import itertools
import math

import numpy as np

from signbox.avatar.kinematics.arm import (
    ARM_BONES,
    compute_arm_points,
    compute_hand_basis,
    solve_ik,
)
from signbox.avatar.kinematics.body import OBSTACLES
from signbox.avatar.kinematics.hand import HAND_SCALE, build_capsules
from signbox.avatar.kinematics.vectors import add_scaled, compute_overlap, dot, to_vector
from signbox.core.arrays import Float64Array, Int64Array
from signbox.core.jit import jit_compile

_POSTURE_TOLERANCE_CM = 0.2  # slight penetration makes contact visible
_STROKE_TOLERANCE_CM = 0.45
# If the best detour still collides at a sample, that sample is corrected individually. The
# correction is limited to avoid a visible discontinuity.
_DETOUR_TOLERANCE_CM, _MAX_CORRECTION_CM = 1.15, 3.5
_BODY_TOLERANCE_CM, _WRIST_TOLERANCE_CM = 1.2, 0.5  # for forearm-body and forearm-hand overlap
_MAX_OFFSET_CM = 30.0
_PROBE_CM, _MIN_DIRECTION_COUNT = 3.0, 3
_ACCEPTABLE_COST = 100.0  # cm², summed over a stroke's samples
_DIRECTIONS = np.array(
    [direction for direction in itertools.product((0, 1.0, -1), repeat=3) if any(direction)]
)
_DIRECTIONS = _DIRECTIONS[np.argsort(np.abs(_DIRECTIONS).sum(1), kind="stable")]
_DIRECTIONS /= np.linalg.norm(_DIRECTIONS, axis=1, keepdims=True)
NO_CAPSULES = np.zeros((0, 8))


@jit_compile
def build_arm_capsules(state: Float64Array, side: float) -> Float64Array:
    """Return the collision capsules of the hand and forearm. `side` is -1 for a left arm."""
    return build_capsules(compute_arm_points(state, side)[0], ARM_BONES, HAND_SCALE)


@jit_compile
def _compute_max_overlap(
    capsules: Float64Array, others: Float64Array, forearm_tolerance: float
) -> float:
    max_depth, forearm = 0.0, len(capsules) - 1
    bounding_sphere = capsules[1].copy()  # centred on a knuckle; encloses any handshape
    (
        bounding_sphere[0],
        bounding_sphere[1],
        bounding_sphere[2],
        bounding_sphere[3],
        bounding_sphere[7],
    ) = bounding_sphere[4], bounding_sphere[5], bounding_sphere[6], 14.0, 14.0
    for other in others:
        max_depth = max(max_depth, compute_overlap(capsules[forearm], other) - forearm_tolerance)
        if compute_overlap(bounding_sphere, other) > 0:
            for index in range(forearm):
                max_depth = max(max_depth, compute_overlap(capsules[index], other))
    return max_depth


@jit_compile
def compute_penetration(state: Float64Array, other_arm: Float64Array, is_mirrored: bool) -> float:
    """Return the arm's penetration into the body and `other_arm` (or its own mirror image)."""
    capsules = build_arm_capsules(state, 1.0)
    others = build_arm_capsules(state, -1.0) if is_mirrored else other_arm
    return max(
        _compute_max_overlap(capsules, OBSTACLES, _BODY_TOLERANCE_CM),
        _compute_max_overlap(capsules, others, _WRIST_TOLERANCE_CM),
    )


@jit_compile
def _translate_hand(state: Float64Array, direction: Float64Array, offset: float) -> Float64Array:
    result = state.copy()
    if offset > 0:
        solve_ik(
            result,
            compute_hand_basis(state),
            (0.0, 0.0, 0.0),
            add_scaled(to_vector(state), to_vector(direction), offset),
        )
    return result


@jit_compile
def _find_clear_offset(
    state: Float64Array,
    other_arm: Float64Array,
    is_mirrored: bool,
    direction: Float64Array,
    tolerance: float,
    max_offset: float,
) -> float:
    offset = 0.0
    while offset < max_offset:
        depth = (
            compute_penetration(_translate_hand(state, direction, offset), other_arm, is_mirrored)
            - tolerance
        )
        if depth <= 0:
            return offset
        offset += max(depth * (0.5 if is_mirrored else 1.0), 0.15 + 0.12 * offset)
    return np.inf


@jit_compile
def resolve_posture_collisions(
    state: Float64Array, other_arm: Float64Array, is_mirrored: bool, preferred: Float64Array
) -> Float64Array:
    """Return `state` moved out of collision, along `preferred` unless another is much shorter."""
    best_cost, result = _MAX_OFFSET_CM, state
    for index in range(-1, len(_DIRECTIONS)):
        direction, weight = (preferred, 1.0) if index < 0 else (_DIRECTIONS[index], 1.8)
        offset = _find_clear_offset(
            state, other_arm, is_mirrored, direction, _POSTURE_TOLERANCE_CM, best_cost / weight
        )
        if offset * weight < best_cost:
            best_cost, result = offset * weight, _translate_hand(state, direction, offset)
    return result


@jit_compile
def _smooth_offsets(required: Float64Array) -> Float64Array:
    """Return a smooth envelope of the `required` offsets that does not extend to the endpoints."""
    last = len(required) - 1
    smoothed = required.copy()
    for peak in range(last + 1):
        for index in range(last + 1):
            width = min(peak if index < peak else last - peak, 9)
            if abs(index - peak) < width:
                height = required[peak] * math.cos(math.pi / 2 * (index - peak) / width) ** 2
                smoothed[index] = max(smoothed[index], height)
    return smoothed


@jit_compile
def _rank_directions(state: Float64Array, other_arm: Float64Array) -> Int64Array:
    """Return indices into `_DIRECTIONS`, by increasing penetration after a `_PROBE_CM` offset."""
    depths = [
        compute_penetration(_translate_hand(state, direction, _PROBE_CM), other_arm, False)
        for direction in _DIRECTIONS
    ]
    return np.argsort(np.array(depths), kind="mergesort")


@jit_compile
def resolve_stroke_collisions(
    states: Float64Array, other_states: Float64Array, avoids_other: bool
) -> None:
    """Offset the path `states` in place, along a single direction, to avoid collisions."""
    sample_count = len(states)
    others = [
        build_arm_capsules(other_states[index], -1.0)[: len(ARM_BONES) if avoids_other else 0]
        for index in range(sample_count)
    ]
    depths = [
        compute_penetration(states[index], others[index], False) for index in range(sample_count)
    ]
    colliding = [index for index in range(sample_count) if depths[index] > _STROKE_TOLERANCE_CM]
    if not colliding:
        return
    best_cost, best_direction, best_offsets = np.inf, 0, np.zeros(sample_count)
    middle = colliding[len(colliding) // 2]
    for rank, direction_index in enumerate(_rank_directions(states[middle], others[middle])):
        if rank >= _MIN_DIRECTION_COUNT and best_cost < rank * _ACCEPTABLE_COST:
            break
        direction, required, cost = _DIRECTIONS[direction_index], np.zeros(sample_count), 0.0
        for index in colliding:
            # Penalize offsets near either endpoint, where they would cause a discontinuity.
            weight = 1.0 + 4.0 / max(min(index, sample_count - 1 - index), 0.5)
            max_offset = min(math.sqrt(max(best_cost - cost, 0.0) / weight), _MAX_OFFSET_CM)
            required[index] = _find_clear_offset(
                states[index], others[index], False, direction, _STROKE_TOLERANCE_CM, max_offset
            )
            cost += weight * required[index] ** 2
            if cost >= best_cost:
                break
        if cost >= best_cost:
            continue
        smoothed = _smooth_offsets(required)
        for index in range(sample_count):
            if smoothed[index] > required[index]:  # smoothing may cause a new collision
                depth = compute_penetration(
                    _translate_hand(states[index], direction, smoothed[index]), others[index], False
                )
                cost += 400 * max(depth - _STROKE_TOLERANCE_CM, 0.0) ** 2
        if cost < best_cost:
            best_cost, best_direction, best_offsets = cost, direction_index, smoothed
    for index in range(sample_count):
        moved = _translate_hand(states[index], _DIRECTIONS[best_direction], best_offsets[index])
        if (
            best_offsets[index]
            and compute_penetration(moved, others[index], False) > _DETOUR_TOLERANCE_CM
        ):
            resolved_state = resolve_posture_collisions(
                moved, others[index], False, _DIRECTIONS[best_direction]
            )
            correction = add_scaled(to_vector(resolved_state), to_vector(moved), -1.0)
            moved = resolved_state if dot(correction, correction) < _MAX_CORRECTION_CM**2 else moved
        for column in range(len(moved)):
            states[index, column] = moved[column]
