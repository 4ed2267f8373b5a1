"""Forward and inverse kinematics of a right arm, within human joint limits.

An arm state is a 1-D array: wrist position, elbow swivel about the shoulder-wrist axis, forearm
twist, wrist flexion and deviation, then the hand's joint angles. The left arm is a mirrored right
arm.
"""

import math

import numpy as np

from signbox.avatar.kinematics.hand import BONES, HAND_SCALE, N_HAND_POINTS, compute_hand_points
from signbox.avatar.kinematics.vectors import (
    add_scaled,
    cross,
    dot,
    normalize,
    rotate_axes,
    store_vector,
    to_vector,
)
from signbox.core.arrays import Float64Array
from signbox.core.jit import jit_compile
from signbox.notation.keywords import Vector

SWIVEL, TWIST, FLEXION, DEVIATION, FIRST_ANGLE = 3, 4, 5, 6, 7
ELBOW, SHOULDER = N_HAND_POINTS, N_HAND_POINTS + 1
SHOULDER_POSITION = (-17.5, -0.8, 0.0)
UPPER_ARM_CM, FOREARM_CM = 28.0, 25.0
_REACH_LIMITS_CM = (13.0, 52.5)  # elbow angle from about 30 degrees to nearly straight
WRIST_LIMITS = np.radians([[-100, 100], [-72, 80], [-45, 25]])
"""Ranges of twist (palm up to down), flexion (back to forward) and deviation (ulnar to radial)."""

ARM_BONES = np.vstack([BONES, [0, 2.1, ELBOW, 3.2, 0, 0]])
"""The hand and forearm bones that take part in collision detection."""

Basis = tuple[Vector, Vector, Vector]
"""The hand's axes: thumb side, finger direction and palm normal."""


@jit_compile
def _compute_elbow(wrist: Vector, swivel: float) -> Vector:
    offset = add_scaled(wrist, SHOULDER_POSITION, -1.0)
    distance, axis = math.sqrt(dot(offset, offset)), normalize(offset)
    down = normalize(cross((1.0, 0.0, 0.0), axis))
    outward, _ = rotate_axes(down, cross(down, axis), swivel)
    axial_distance = (UPPER_ARM_CM**2 - FOREARM_CM**2 + distance**2) / (2 * distance)
    radial_distance = math.sqrt(max(UPPER_ARM_CM**2 - axial_distance**2, 0.0))
    return add_scaled(add_scaled(SHOULDER_POSITION, axis, axial_distance), outward, radial_distance)


@jit_compile
def _compute_neutral_basis(wrist: Vector, elbow: Vector) -> Basis:
    """Return the hand's basis at zero twist, flexion and deviation."""
    fingers = normalize(add_scaled(wrist, elbow, -1.0))
    palm = normalize(cross(add_scaled(SHOULDER_POSITION, elbow, -1.0), fingers))
    return cross(fingers, palm), fingers, palm


@jit_compile
def _rotate_between(vector: Vector, start: Vector, end: Vector) -> Vector:
    """Rotate `vector`, perpendicular to `start`, by the shortest rotation from `start` to `end`."""
    return add_scaled(
        vector, add_scaled(start, end, 1.0), -dot(vector, end) / (1.000001 + dot(start, end))
    )


@jit_compile
def compute_hand_basis(state: Float64Array) -> Basis:
    """Return the hand's orientation for the arm `state`."""
    thumb, forearm, palm = _compute_neutral_basis(
        to_vector(state), _compute_elbow(to_vector(state), state[SWIVEL])
    )
    thumb, palm = rotate_axes(thumb, palm, state[TWIST])
    bend_direction = normalize(
        add_scaled(add_scaled((0.0, 0.0, 0.0), palm, state[FLEXION]), thumb, state[DEVIATION])
    )
    fingers, _ = rotate_axes(forearm, bend_direction, math.hypot(state[FLEXION], state[DEVIATION]))
    palm = _rotate_between(palm, forearm, fingers)
    return cross(fingers, palm), fingers, palm


@jit_compile
def _compute_wrist_angles(wrist: Vector, elbow: Vector, basis: Basis) -> Vector:
    thumb, forearm, palm = _compute_neutral_basis(wrist, elbow)
    target_thumb = _rotate_between(basis[0], basis[1], forearm)
    twist = math.atan2(dot(target_thumb, palm), dot(target_thumb, thumb))
    thumb, palm = rotate_axes(thumb, palm, twist)
    flexion, deviation = dot(basis[1], palm), dot(basis[1], thumb)
    scale = math.acos(min(max(dot(basis[1], forearm), -1.0), 1.0)) / (
        math.hypot(flexion, deviation) + 1e-9
    )
    return twist, flexion * scale, deviation * scale


@jit_compile
def _clamp_wrist_angles(angles: Vector) -> Vector:
    return (
        min(max(angles[0], WRIST_LIMITS[0, 0]), WRIST_LIMITS[0, 1]),
        min(max(angles[1], WRIST_LIMITS[1, 0]), WRIST_LIMITS[1, 1]),
        min(max(angles[2], WRIST_LIMITS[2, 0]), WRIST_LIMITS[2, 1]),
    )


@jit_compile
def to_body_space(origin: Vector, basis: Basis, local: Vector, scale: float) -> Vector:
    """Transform the point or direction `local` from hand space to body space."""
    result = add_scaled(origin, basis[0], local[0] * scale)
    return add_scaled(add_scaled(result, basis[1], local[1] * scale), basis[2], local[2] * scale)


@jit_compile
def _clamp_reach(wrist: Vector) -> Vector:
    offset = add_scaled(wrist, SHOULDER_POSITION, -1.0)
    distance = min(max(math.sqrt(dot(offset, offset)), _REACH_LIMITS_CM[0]), _REACH_LIMITS_CM[1])
    return add_scaled(SHOULDER_POSITION, normalize(offset), distance)


@jit_compile
def solve_ik(state: Float64Array, basis: Basis, local: Vector, target: Vector) -> None:
    """Update `state` so that the hand-space point `local` is at `target`.

    The orientation deviates from `basis` where the wrist limits require it.
    """
    wrist = _clamp_reach(to_body_space(target, basis, local, -HAND_SCALE))
    for _ in range(12):
        store_vector(state, wrist)
        angles = _compute_wrist_angles(wrist, _compute_elbow(wrist, state[SWIVEL]), basis)
        store_vector(state[TWIST:], _clamp_wrist_angles(angles))
        corrected = _clamp_reach(
            to_body_space(target, compute_hand_basis(state), local, -HAND_SCALE)
        )
        error = add_scaled(corrected, wrist, -1.0)
        if dot(error, error) < 1e-4:
            break
        wrist = _clamp_reach(add_scaled(wrist, error, 0.6))


@jit_compile
def solve_ik_with_swivel(
    state: Float64Array, basis: Basis, local: Vector, target: Vector, elbow_lift_cm: float
) -> None:
    """Run `solve_ik` with the elbow swivel of least effort. `elbow_lift_cm` raises the elbow."""
    best_cost, best_swivel = np.inf, 0.0
    for degrees in range(-30, 120, 4):
        state[SWIVEL] = math.radians(degrees)
        solve_ik(state, basis, local, target)
        elbow = _compute_elbow(to_vector(state), state[SWIVEL])
        actual_basis = compute_hand_basis(state)
        cost = 4.0 * (2 - dot(actual_basis[1], basis[1]) - dot(actual_basis[2], basis[2]))
        cost += 0.06 * state[TWIST] ** 2 + 0.14 * state[FLEXION] ** 2 + 0.4 * state[DEVIATION] ** 2
        cost += ((elbow[1] + UPPER_ARM_CM - elbow_lift_cm) / (10 if elbow_lift_cm else 20)) ** 2
        cost += ((elbow[0] + 23) / 26) ** 2
        cost += 12 * max(1 - math.hypot(elbow[0] / 22, elbow[2] / 15.5), 0.0)  # inside the torso
        if cost < best_cost:
            best_cost, best_swivel = cost, state[SWIVEL]
    state[SWIVEL] = best_swivel
    solve_ik(state, basis, local, target)


@jit_compile
def compute_arm_points(state: Float64Array, side: float) -> tuple[Float64Array, Float64Array]:
    """Return hand, elbow and shoulder points, and pad normals. `side` is -1 for a left arm."""
    local, local_pads = compute_hand_points(state[FIRST_ANGLE:])
    wrist, basis = to_vector(state), compute_hand_basis(state)
    points, pads = np.zeros((SHOULDER + 1, 3)), np.zeros((SHOULDER + 1, 3))
    for index in range(N_HAND_POINTS):
        store_vector(
            points[index], to_body_space(wrist, basis, to_vector(local[index]), HAND_SCALE)
        )
        store_vector(
            pads[index], to_body_space((0.0, 0.0, 0.0), basis, to_vector(local_pads[index]), 1.0)
        )
    store_vector(points[ELBOW], _compute_elbow(wrist, state[SWIVEL]))
    store_vector(points[SHOULDER], SHOULDER_POSITION)
    for index in range(SHOULDER + 1):
        points[index, 0] *= side
        pads[index, 0] *= side
    return points, pads
