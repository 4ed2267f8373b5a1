"""Perspective projection from body space in centimetres to pixels."""

import functools
import math

import numpy as np

from signbox.avatar.kinematics.vectors import add_scaled, dot, store_vector, to_vector
from signbox.core.arrays import Float64Array
from signbox.core.jit import jit_compile
from signbox.notation.keywords import Vector

_DISTANCE_CM = 150.0
_YAW_DEGREES, _PITCH_DEGREES = 5.0, 5.0  # off-axis, so that forward movement is visible
_TARGET = (0.0, 4.0, 6.0)
MIN_VIEW_CM = (84, 76)
_BELOW_TARGET_CM = 40.0
_MARGIN_CM = 5.5
_MIN_CLOSE_UP_WIDTH_CM = 21.0  # avoids zoom changes between a fist and an open hand

# Camera rows: target point; right, down and toward-viewer axes; then the viewport (the target's
# pixel x and y, and pixels per centimetre at the target).
_ORIGIN = 4


def _make_camera(
    target: Float64Array, yaw: float, pitch: float, viewport: Vector, *, is_mirrored: bool
) -> Float64Array:
    yaw, pitch = math.radians(yaw), math.radians(pitch)
    sy, cy, sp, cp = math.sin(yaw), math.cos(yaw), math.sin(pitch), math.cos(pitch)
    flip = -1 if is_mirrored else 1
    return np.array(
        [
            target,
            (flip * cy, 0, -flip * sy),
            (sy * sp, -cp, cy * sp),
            (sy * cp, sp, cy * cp),
            viewport,
        ]
    )


@functools.lru_cache(maxsize=4)
def make_avatar_camera(width: int, height: int, *, is_mirrored: bool = False) -> Float64Array:
    """Return a camera that frames the avatar from the waist up, aligned to the bottom edge."""
    scale = min(width / MIN_VIEW_CM[0], height / MIN_VIEW_CM[1])
    # A tall image shows more of the body, down to the hips.
    below_cm = min(_BELOW_TARGET_CM + (height / scale - MIN_VIEW_CM[1]) * 0.7, 50.0)
    viewport = (width / 2, height - below_cm * scale, scale)
    return _make_camera(
        np.array(_TARGET), _YAW_DEGREES, _PITCH_DEGREES, viewport, is_mirrored=is_mirrored
    )


def make_close_up_camera(
    width: int, height: int, focus: Float64Array, *, is_mirrored: bool
) -> Float64Array:
    """Return a frontal camera for one hand. `focus` is the view's centre and width."""
    viewport = (width / 2, height / 2, min(width, height) / focus[3])
    return _make_camera(focus[:3], 0.0, 0.0, viewport, is_mirrored=is_mirrored)


def compute_focus(points: Float64Array) -> Float64Array:
    """Return the centre and width of a close-up that contains `points`."""
    low, high = points.min(0), points.max(0)
    return np.array(
        [*(low + high) / 2, max(*(high - low)[:2] + _MARGIN_CM, _MIN_CLOSE_UP_WIDTH_CM)]
    )


def shift_camera(camera: Float64Array, offset_px: float) -> Float64Array:
    """Return a copy of `camera` with the image shifted right and down by `offset_px`."""
    result = camera.copy()
    result[_ORIGIN, :2] += offset_px
    return result


def get_pixels_per_cm(camera: Float64Array) -> float:
    """Return the scale at the target point of `camera`."""
    return float(camera[_ORIGIN, 2])


@jit_compile
def _rotate_to_view(camera: Float64Array, offset: Vector) -> Vector:
    return (
        dot(offset, to_vector(camera[1])),
        dot(offset, to_vector(camera[2])),
        dot(offset, to_vector(camera[3])),
    )


@jit_compile
def _project_point(camera: Float64Array, values: Float64Array) -> float:
    """Project `values[:3]` in place and return the pixels per centimetre at that point."""
    x, y, z = _rotate_to_view(camera, add_scaled(to_vector(values), to_vector(camera[0]), -1.0))
    magnification = _DISTANCE_CM / (_DISTANCE_CM - z)
    scale = camera[_ORIGIN, 2] * magnification
    # Depth is scaled like width, so that spheres stay spherical.
    depth = camera[_ORIGIN, 2] * _DISTANCE_CM * math.log(magnification)
    store_vector(values, (camera[_ORIGIN, 0] + x * scale, camera[_ORIGIN, 1] + y * scale, depth))
    return float(scale)


@jit_compile
def project_points(camera: Float64Array, points: Float64Array) -> Float64Array:
    """Return `points` as x, y and depth in pixels."""
    result = points.copy()
    for row in result:
        _project_point(camera, row)
    return result


@jit_compile
def project_solids(camera: Float64Array, solids: Float64Array) -> Float64Array:
    """Return a copy of `solids` in pixel coordinates."""
    result = solids.copy()
    for row in result:
        row[3] *= _project_point(camera, row)
        scale = _project_point(camera, row[4:])
        row[7], row[9], row[10] = row[7] * scale, row[9] * scale, row[10] * scale
        store_vector(row[11:], _rotate_to_view(camera, to_vector(row[11:])))
    return result


@jit_compile
def project_decals(camera: Float64Array, decals: Float64Array) -> Float64Array:
    """Return a copy of `decals` in pixel coordinates."""
    result = decals.copy()
    for row in result:
        scale = _project_point(camera, row)
        for start in (3, 6, 9):
            store_vector(
                row[start:],
                add_scaled((0.0, 0.0, 0.0), _rotate_to_view(camera, to_vector(row[start:])), scale),
            )
    return result
