"""The skeleton of a right hand, and the joint angles of each handshape.

Hand space has its origin at the wrist: x toward the thumb side, y along the fingers, z out of the
palm. Lengths are those of a real hand; the avatar's are `HAND_SCALE` times larger.
"""

import functools

import numpy as np

from signbox.avatar.kinematics.vectors import (
    add_scaled,
    compute_overlap,
    dot,
    rotate_axes,
    store_vector,
    to_vector,
)
from signbox.core.arrays import Float64Array
from signbox.core.jit import jit_compile
from signbox.notation.handshapes import Handshape

HAND_SCALE = 1.2
N_ANGLES = 22
"""Four for each finger, as in Handshape, then six for the thumb."""
N_HAND_POINTS = 27
"""MediaPipe's 21 joints, then six extra points for the palm geometry."""

_KNUCKLES = np.array([[2.95, 8.9, 0], [0.88, 9.3, -0.2], [-1.14, 8.85, 0], [-3.0, 8.0, 0.25]])
_PHALANX_LENGTHS = np.array([[4.1, 2.4, 1.6], [4.5, 2.7, 1.7], [4.2, 2.55, 1.65], [3.3, 1.9, 1.5]])
_THUMB_BASE = (1.7, 2.1, 0.7)
_THUMB_LENGTHS = (4.4, 3.2, 2.15)
_PALM_POINTS = np.array(
    [[1.2, 1.8, 0], [-0.5, 1.8, -0.1], [-1.55, 2.0, 0.3], [2.75, 9.5, 0.2], [-2.8, 8.7, 0.35]]
)
_RADII = [[1.1, 1.02, 0.92, 0.84], [1.1, 1.03, 0.93, 0.85], [1.05, 0.98, 0.89, 0.82]]
_RADII.append([0.98, 0.89, 0.81, 0.75])

# Columns: start point index, start radius, end point index, end radius, finger (0 for the palm),
# and the weight of the palm's plane normal in shading.
BONES = np.array(
    [
        [21, 1.75, 5, 1.25, 0, 0.85],
        [22, 1.75, 9, 1.3, 0, 1.0],
        [22, 1.7, 13, 1.25, 0, 1.0],
        [23, 1.65, 17, 1.16, 0, 0.65],
        [24, 1.15, 25, 1.05, 0, 0.85],
        [26, 1.2, 2, 1.15, 0, 0.8],
        [1, 1.85, 2, 1.33, 0, 0.4],
        [2, 1.3, 3, 1.1, 1, 0],
        [3, 1.1, 4, 0.98, 1, 0],
    ]
    + [
        [5 + 4 * finger + bone, radii[bone], 6 + 4 * finger + bone, radii[bone + 1], finger + 2, 0]
        for finger, radii in enumerate(_RADII)
        for bone in range(3)
    ]
)
FIRST_THUMB_BONE, FIRST_FINGER_BONE = 7, 9

# Rows: radial abduction, palmar abduction, roll, first joint's flexion and abduction, last joint's
# flexion.
THUMB_LIMITS = np.radians([[-22, 62], [0, 62], [-75, 50], [-12, 65], [-22, 22], [-22, 80]])


@jit_compile
def _compute_thumb_points(angles: Float64Array, points: Float64Array, pads: Float64Array) -> None:
    bone, side = rotate_axes((0.0, 1.0, 0.0), (1.0, 0.0, 0.0), angles[0])
    bone, normal = rotate_axes(bone, (0.0, 0.0, 1.0), angles[1])
    pad, normal = rotate_axes(add_scaled((0.0, 0.0, 0.0), side, -1.0), normal, angles[2])
    joint = _THUMB_BASE
    store_vector(points[1], joint)
    for index in range(3):
        if index == 1:
            bone, pad = rotate_axes(bone, pad, angles[3])
            bone, normal = rotate_axes(bone, normal, angles[4])
        elif index == 2:
            bone, pad = rotate_axes(bone, pad, angles[5])
        joint = add_scaled(joint, bone, _THUMB_LENGTHS[index])
        store_vector(points[2 + index], joint)
        store_vector(pads[2 + index], pad)


@jit_compile
def compute_hand_points(angles: Float64Array) -> tuple[Float64Array, Float64Array]:
    """Return the hand-space points and, per joint, the pad normal of the preceding bone."""
    points, pads = np.zeros((N_HAND_POINTS, 3)), np.zeros((N_HAND_POINTS, 3))
    for finger in range(4):
        bone, pad = rotate_axes((0.0, 1.0, 0.0), (0.0, 0.0, 1.0), angles[4 * finger])
        bone, _ = rotate_axes(bone, (1.0, 0.0, 0.0), angles[4 * finger + 3])
        joint = to_vector(_KNUCKLES[finger])
        store_vector(points[5 + 4 * finger], joint)
        store_vector(pads[5 + 4 * finger], (0.0, 0.0, 1.0))
        for index in range(3):
            if index:
                bone, pad = rotate_axes(bone, pad, angles[4 * finger + index])
            joint = add_scaled(joint, bone, _PHALANX_LENGTHS[finger, index])
            store_vector(points[6 + 4 * finger + index], joint)
            store_vector(pads[6 + 4 * finger + index], pad)
    _compute_thumb_points(angles[16:], points, pads)
    for index in range(5):
        store_vector(points[21 + index], to_vector(_PALM_POINTS[index]))
    store_vector(points[26], (2.45, 6.0, 0.15))
    return points, pads


@jit_compile
def build_capsules(points: Float64Array, bones: Float64Array, scale: float) -> Float64Array:
    """Return one collision capsule per row of `bones`, with radii multiplied by `scale`."""
    result = np.empty((len(bones), 8))
    for index in range(len(bones)):
        for end in range(2):
            store_vector(result[index, 4 * end :], to_vector(points[int(bones[index, 2 * end])]))
            result[index, 4 * end + 3] = bones[index, 2 * end + 1] * scale
    return result


@jit_compile
def _compute_thumb_cost(
    angles: Float64Array, targets: Float64Array, contact_joint: int, collision_weight: float
) -> float:
    points, _ = compute_hand_points(angles)
    joint_error = add_scaled(to_vector(points[3]), to_vector(targets[0]), -1.0)
    tip_error = add_scaled(to_vector(points[4]), to_vector(targets[1]), -1.0)
    cost = dot(joint_error, joint_error) + dot(tip_error, tip_error)
    if contact_joint:
        contact_offset = add_scaled(to_vector(points[4]), to_vector(points[contact_joint]), -1.0)
        cost = 0.15 * cost + 8 * (dot(contact_offset, contact_offset) ** 0.5 - 1.7) ** 2
    # Couple the thumb's roll to its abduction from the palm, and penalize sideways bending.
    cost += 1.5 * (angles[18] + 0.3 + 0.8 * angles[17] - 0.9 * angles[16]) ** 2 + angles[20] ** 2
    capsules = build_capsules(points, BONES, 1.0)
    for thumb in range(FIRST_THUMB_BONE, FIRST_FINGER_BONE):
        for other in range(FIRST_FINGER_BONE, len(capsules)):
            cost += (
                collision_weight
                * max(compute_overlap(capsules[thumb], capsules[other]) - 0.12, 0.0) ** 2
            )
    return float(cost)


@jit_compile
def _solve_thumb(angles: Float64Array, targets: Float64Array, contact_joint: int) -> None:
    """Fit the thumb's `angles` to `targets` by pattern search: without collisions, then with."""
    for collision_weight in (0.0, 25.0):
        step = 0.1 if collision_weight else 0.4
        best_cost = _compute_thumb_cost(angles, targets, contact_joint, collision_weight)
        while step > 0.01:
            previous_cost = best_cost
            for trial in range(12):
                index = trial // 2
                previous_angle = angles[16 + index]
                low, high = THUMB_LIMITS[index, 0], THUMB_LIMITS[index, 1]
                angles[16 + index] = min(
                    max(previous_angle + (step if trial % 2 else -step), low), high
                )
                cost = _compute_thumb_cost(angles, targets, contact_joint, collision_weight)
                if cost < best_cost:
                    best_cost = cost
                else:
                    angles[16 + index] = previous_angle
            if best_cost > previous_cost - 1e-3:
                step /= 2


@functools.cache
def compute_joint_angles(shape: Handshape) -> Float64Array:
    """Return the joint angles of `shape`, in radians."""
    angles = np.radians([*np.ravel(shape.fingers), 20, 30, 0, 20, 0, 10])
    _solve_thumb(angles, np.array(shape.thumb, dtype=float), shape.contact_joint)
    return np.asarray(angles)
