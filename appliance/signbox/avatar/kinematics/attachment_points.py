"""Positions and normals of the named parts of the hand and arm."""

import numpy as np

from signbox.avatar.kinematics.arm import (
    ELBOW,
    FIRST_ANGLE,
    SHOULDER,
    compute_arm_points,
    compute_hand_basis,
)
from signbox.avatar.kinematics.hand import HAND_SCALE, compute_hand_points
from signbox.core.arrays import Float64Array
from signbox.notation.keywords import FINGERS, HAND_PARTS

AttachmentPoint = tuple[Float64Array, Float64Array]
"""A position on the skin and its outward normal."""

_FIXED_POINTS = {
    "palm": ((0, 6.2, 1.4), (0, 0, 1)),
    "back": ((0, 6.2, -1.5), (0, 0, -1)),
    "heel": ((0, 1.8, 2.0), (0, 0, 1)),
    "wrist": ((0, -1, 2.1), (0, 0, 1)),
    "wrist-back": ((0, -1, -2.1), (0, 0, -1)),
}
_FINGER_RADIUS_CM = 0.9


def normalize_array(vector: Float64Array) -> Float64Array:
    """Return `vector` scaled to unit length."""
    return np.asarray(vector / (np.sqrt(vector @ vector) + 1e-9))


def get_hand_attachment(name: str, angles: Float64Array) -> AttachmentPoint:
    """Return the attachment point of the hand part `name`, in hand space."""
    if name in _FIXED_POINTS:
        return np.array(_FIXED_POINTS[name][0], dtype=float), np.array(
            _FIXED_POINTS[name][1], dtype=float
        )
    points, pads = compute_hand_points(angles)
    thumb_axis = np.array([1.0, 0, 0])
    finger, _, part = name.partition("-")
    if name in ("thumb-edge", "little-edge"):
        # The edge's centre: along the extended finger when open, inside the curl in a fist.
        knuckle, normal = (5, thumb_axis) if name == "thumb-edge" else (17, -thumb_axis)
        centre = (
            points[knuckle] * [1, 0.8, 1] + points[knuckle + 1] + points[knuckle + 3] / 2
        ) / 2.5
        return centre + normal * 1.1, normal
    if name == "web":
        return (points[3] + points[5]) / 2, normalize_array(points[4] + points[8] - 2 * points[26])
    if part == "gap":
        joint = 4 * FINGERS.index(finger) + 2
        middle = (points[joint] + points[joint + 4]) / 2
        return middle, normalize_array(middle - (points[joint - 1] + points[joint + 3]) / 2)
    if part == "side":
        joint, normal = (7, thumb_axis) if finger == "index" else (19, -thumb_axis)
        return (points[joint - 1] + points[joint]) / 2 + normal * _FINGER_RADIUS_CM, normal
    if finger in FINGERS:
        tips = np.array([4 * FINGERS.index(finger) + 4])
    else:
        part = {"fingertips": "tip", "fingers": "", "finger-backs": "back"}.get(name, "knuckle")
        tips = _select_fingertips(angles)
    if part == "tip":
        centre, normal = points[tips], points[tips] - points[tips - 1]
    elif part == "pad":
        centre, normal = points[tips], pads[tips]
    elif part == "knuckle":
        joints = tips - (1 if finger == "thumb" else 2)
        centre, normal = points[joints], -pads[joints] - pads[joints + 1]
    else:
        centre = (points[tips - 1] + points[tips - 2]) / 2
        normal = pads[tips - 1] * (-1 if part == "back" else 1)
    normal = normalize_array(normal.mean(0))
    return centre.mean(0) + normal * _FINGER_RADIUS_CM, normal


def _select_fingertips(angles: Float64Array) -> Float64Array:
    """Return the tip indices of the least flexed fingers, omitting the little one if all tie."""
    flexions = angles[:16].reshape(4, 4)[:, :3].sum(1)
    return np.asarray(8 + 4 * np.flatnonzero(flexions < flexions.min() + 0.7)[:3])


def get_arm_attachment(name: str, state: Float64Array) -> AttachmentPoint:
    """Return the attachment point of the right hand or arm part `name`, in body space."""
    basis = np.array(compute_hand_basis(state))
    if name in HAND_PARTS:
        local, normal = get_hand_attachment(name, state[FIRST_ANGLE:])
        return state[:3] + HAND_SCALE * local @ basis, normal @ basis
    points, _ = compute_arm_points(state, 1.0)
    elbow, up = points[ELBOW], np.array([0.0, 1, 0])
    forearm = normalize_array(points[0] - elbow)
    upper_arm = normalize_array(points[SHOULDER] - elbow)
    if name == "elbow":
        normal = -normalize_array(forearm + upper_arm)
        return elbow + 4 * normal, normal
    if name == "crook":
        normal = normalize_array(forearm + upper_arm)
        return elbow + 5.5 * normal, normal
    if name == "upper-arm":
        normal = normalize_array(np.array([-0.3, 0, 1]))
        return (elbow + points[SHOULDER]) / 2 + 5 * normal, normal
    normal = {"forearm": basis[2], "forearm-back": -basis[2], "forearm-top": up}.get(name, -up)
    normal = normalize_array(normal - forearm * (normal @ forearm))
    return 0.45 * elbow + 0.55 * points[0] + 3.1 * normal, normal
