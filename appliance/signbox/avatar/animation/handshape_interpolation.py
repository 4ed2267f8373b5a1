"""Handshape interpolation that avoids collisions between the thumb and the fingers."""

import math

import numpy as np

from signbox.avatar.kinematics.hand import (
    BONES,
    FIRST_FINGER_BONE,
    FIRST_THUMB_BONE,
    N_ANGLES,
    THUMB_LIMITS,
    build_capsules,
    compute_hand_points,
)
from signbox.avatar.kinematics.vectors import compute_overlap
from signbox.core.arrays import Float64Array
from signbox.core.jit import jit_compile

_TOLERANCE_CM = 0.5
# Candidate detours, smallest first. Columns: finger extension, thumb abduction (radians), and the
# thumb's phase lead over the fingers.
_DETOURS = np.array(
    sorted(
        (
            (opening, swing, fraction_offset)
            for opening in (0.0, 0.3, 0.55)
            for swing in (0.0, 0.4, 0.8)
            for fraction_offset in (0.0, 0.3, -0.3)
        ),
        key=lambda detour: 2 * detour[0] + detour[1] + abs(detour[2]),
    )
)


@jit_compile
def _interpolate_angles(
    start: Float64Array, end: Float64Array, fraction: float, detour: Float64Array
) -> Float64Array:
    angles, envelope = np.empty(N_ANGLES), math.sin(math.pi * fraction)
    for index in range(N_ANGLES):
        fraction_offset = detour[2] * envelope * (1 if index >= 16 else -1)
        angles[index] = start[index] + (fraction + fraction_offset) * (end[index] - start[index])
    for first in range(0, 16, 4):
        # Do not extend a finger that is equal in both shapes: a third shape would appear briefly.
        change = abs(end[first] - start[first]) + abs(end[first + 1] - start[first + 1])
        for index in range(first, first + 3):
            angles[index] *= 1 - detour[0] * envelope * min(change / 0.4, 1.0)
    angles[16] = min(angles[16] + detour[1] * envelope, THUMB_LIMITS[0, 1])
    for index in (19, 21):
        angles[index] *= 1 - detour[1] * envelope
    return angles


@jit_compile
def _compute_thumb_overlap(
    start: Float64Array, end: Float64Array, detour: Float64Array, max_depth: float
) -> float:
    depth = 0.0
    for fraction in (0.5, 0.3, 0.7, 0.4, 0.6, 0.18, 0.82, 0.08, 0.92):
        capsules = build_capsules(
            compute_hand_points(_interpolate_angles(start, end, fraction, detour))[0], BONES, 1.0
        )
        for thumb in range(FIRST_THUMB_BONE, FIRST_FINGER_BONE):
            for finger in range(FIRST_FINGER_BONE, len(capsules)):
                depth = max(depth, compute_overlap(capsules[thumb], capsules[finger]))
        if depth >= max_depth:
            break
    return depth


@jit_compile
def interpolate_handshapes(
    start: Float64Array, end: Float64Array, fractions: Float64Array
) -> Float64Array:
    """Return the joint angles at each of `fractions`, using the smallest collision-free detour."""
    best_depth, best_index = np.inf, 0
    for detour_index in range(len(_DETOURS)):
        depth = _compute_thumb_overlap(start, end, _DETOURS[detour_index], best_depth - 0.1)
        if depth < best_depth - 0.1:
            best_depth, best_index = depth, detour_index
        if best_depth < _TOLERANCE_CM:
            break
    path = np.empty((len(fractions), N_ANGLES))
    for index in range(len(fractions)):
        angles = _interpolate_angles(start, end, fractions[index], _DETOURS[best_index])
        for column in range(N_ANGLES):
            path[index, column] = angles[column]
    return path
