"""The solids and decals of an arm: sleeve, wrist, hand, nails and creases."""

import numpy as np

from signbox.avatar.kinematics.arm import ELBOW, SHOULDER
from signbox.avatar.kinematics.body import SHOULDER_RADIUS_CM
from signbox.avatar.kinematics.hand import BONES, HAND_SCALE, build_capsules
from signbox.avatar.kinematics.vectors import add_scaled, cross, normalize, store_vector, to_vector
from signbox.avatar.rendering.decals import N_COLUMNS
from signbox.avatar.rendering.rasterizer import N_SOLID_COLUMNS, PARTS_PER_GROUP, PLANE_NORMAL
from signbox.core.arrays import Float64Array
from signbox.core.jit import jit_compile
from signbox.notation.keywords import Vector

_BARE_WRIST_CM = 8.0
_ZERO = (0.0, 0.0, 0.0)


@jit_compile
def _set_solid(
    row: Float64Array, start: Vector, start_radius: float, end: Vector, end_radius: float
) -> None:
    store_vector(row, start)
    store_vector(row[4:], end)
    row[3], row[7] = start_radius, end_radius


@jit_compile
def build_arm_solids(points: Float64Array, pads: Float64Array, arm_part: int) -> Float64Array:
    """Return the arm's solids. The upper arm is row 0, so that a close-up can omit it."""
    solids = np.zeros((4 + len(BONES), N_SOLID_COLUMNS))
    wrist, elbow = to_vector(points[0]), to_vector(points[ELBOW])
    to_elbow = normalize(add_scaled(elbow, wrist, -1.0))
    cuff = add_scaled(wrist, to_elbow, _BARE_WRIST_CM + 1.6)
    _set_solid(solids[0], to_vector(points[SHOULDER]), SHOULDER_RADIUS_CM + 0.05, elbow, 4.1)
    _set_solid(solids[1], elbow, 4.1, cuff, 3.35)
    for index in range(2):
        store_vector(solids[index, 8:], (1.0 * (arm_part - PARTS_PER_GROUP), 1.5, 0.0))
        # Two adjacent capsules approximate the wrist's oval cross-section.
        across = add_scaled(to_vector(points[5]), to_vector(points[17]), -1.0)
        side = add_scaled(wrist, across, 0.13 - 0.26 * index)
        _set_solid(solids[2 + index], side, 2.25, cuff, 2.9)
        store_vector(solids[2 + index, 8:], (1.0 * arm_part, 1.6, 0.0))
        store_vector(solids[2 + index, PLANE_NORMAL:], add_scaled(_ZERO, to_vector(pads[9]), 0.45))
    capsules = build_capsules(points, BONES, HAND_SCALE)
    for index in range(len(BONES)):
        row, finger = solids[4 + index], BONES[index, 4]
        _set_solid(
            row,
            to_vector(capsules[index]),
            capsules[index, 3],
            to_vector(capsules[index, 4:]),
            capsules[index, 7],
        )
        store_vector(row[8:], (arm_part + finger, 0.35 if finger else 1.2, 0.6 if finger else 0.0))
        store_vector(row[PLANE_NORMAL:], add_scaled(_ZERO, to_vector(pads[9]), BONES[index, 5]))
    return solids


@jit_compile
def _set_decal(
    row: Float64Array,
    centre: Vector,
    long_axis: Vector,
    normal: Vector,
    size: Vector,
    style: Vector,
) -> None:
    """Fill `row`: `size` is (half-length, half-width, depth).

    `style` is (squareness, colour, opacity).
    """
    store_vector(row, centre)
    store_vector(row[3:], add_scaled(_ZERO, long_axis, size[0]))
    store_vector(row[6:], add_scaled(_ZERO, cross(normal, long_axis), size[1]))
    store_vector(row[9:], add_scaled(_ZERO, normal, size[2]))
    store_vector(row[13:], style)


@jit_compile
def build_arm_decals(
    points: Float64Array, pads: Float64Array, arm_part: int, colours: Vector
) -> Float64Array:
    """Return the arm's decals. `colours` holds the nail, crease and cuff colours."""
    nail, crease, trim = colours
    decals = np.zeros((21, N_COLUMNS))
    for finger in range(5):
        tip, size = 4 + 4 * finger, (1.16, 1.0, 1.02, 0.98, 0.88)[finger]
        bone = normalize(add_scaled(to_vector(points[tip]), to_vector(points[tip - 1]), -1.0))
        pad = to_vector(pads[tip])
        # Tilt the nail over the tip, so that it is visible when the finger points at the viewer.
        normal = normalize(add_scaled(add_scaled(_ZERO, pad, -1.0), bone, 0.2))
        long_axis = normalize(add_scaled(bone, pad, 0.2))
        centre = add_scaled(add_scaled(to_vector(points[tip]), normal, size), long_axis, -0.12)
        rows = decals[4 * finger : 4 * finger + 4]
        rim, plate = (0.84 * size, 0.72 * size, size), (0.73 * size, 0.61 * size, size)
        _set_decal(rows[0], centre, long_axis, normal, rim, (0.4, crease, 0.85))
        _set_decal(rows[1], centre, long_axis, normal, plate, (0.4, nail, 1.0))
        for joint in range(1, 3):
            joint_index = tip - joint
            normal = normalize(
                add_scaled(to_vector(pads[joint_index]), to_vector(pads[joint_index + 1]), 1.0)
            )
            across = normalize(
                cross(
                    normal,
                    add_scaled(
                        to_vector(points[joint_index + 1]), to_vector(points[joint_index]), -1.0
                    ),
                )
            )
            centre = add_scaled(to_vector(points[joint_index]), normal, 1.1)
            _set_decal(
                rows[1 + joint], centre, across, normal, (0.8, 0.06, 0.7), (0.0, crease, 0.6)
            )
        for row in rows:
            row[17], row[18] = arm_part + finger + 1, arm_part + finger + 1
    to_elbow = normalize(add_scaled(to_vector(points[ELBOW]), to_vector(points[0]), -1.0))
    facing = normalize(add_scaled((0.0, 0.01, 1.0), to_elbow, -to_elbow[2]))
    cuff = add_scaled(to_vector(points[0]), to_elbow, _BARE_WRIST_CM + 0.3)
    _set_decal(decals[20], cuff, to_elbow, facing, (1.1, 9.0, 3.6), (1.0, trim, 1.0))
    decals[20, 17], decals[20, 18] = arm_part - PARTS_PER_GROUP, arm_part
    return decals
