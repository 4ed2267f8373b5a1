"""The solids and decals of the torso and head, including facial expressions."""

import functools
import math

import numpy as np

from signbox.avatar.animation.expression import PITCH, ROLL, YAW
from signbox.avatar.kinematics import body
from signbox.avatar.rendering.palette import EARS, HAIR, HEAD, SHIRT, Palette
from signbox.core.arrays import Float64Array
from signbox.notation.keywords import FACE_CHANNELS, Vector

_WHITE, _LASH, _MOUTH = 0xFFFFFF, 0x1E110C, 0x4A1A1A
_EYE_X, _EYE_Y, _MOUTH_Y = 3.8, 22.2, 15.6
_EARS = np.array([[side * 9.3, 21.8, 0.8, 1.45, side * 8.8, 20.0, 1.0, 1.15] for side in (-1, 1)])


def _build_solids(
    capsules: Float64Array, part: int, blend_radius_cm: float, flatness: float = 0.0
) -> Float64Array:
    columns = [part, blend_radius_cm, 0.0, 0.0, 0.0, flatness]
    return np.hstack([capsules, np.tile(columns, (len(capsules), 1))])


def _make_oval(
    centre: Vector,
    size: tuple[float, float],
    colour: int,
    *,
    tilt: float = 0.0,
    sag: float = 0.0,
    opacity: float = 1.0,
    blur: float = 0.0,
    squareness: float = 0.0,
    clip_offset: int = 0,
    parts: tuple[int, int] = (HEAD, HEAD),
    depth: float = 3.0,
) -> list[float]:
    """Return a decal that faces the viewer, with its ends `sag` centimetres above its centre."""
    cos, sin = math.cos(math.radians(tilt)), math.sin(math.radians(tilt))
    half_width, half_height = size
    axes = [
        half_width * cos,
        half_width * sin,
        0,
        -half_height * sin,
        half_height * cos,
        0,
        0,
        0,
        depth,
    ]
    return [
        *centre,
        *axes,
        sag / half_height,
        squareness,
        colour,
        opacity,
        blur,
        *parts,
        clip_offset,
    ]


def build_torso(palette: Palette) -> tuple[Float64Array, Float64Array]:
    """Return the static solids and decals of the torso and neck."""
    solids = np.vstack(
        [_build_solids(body.TORSO, SHIRT, 7.0, 0.55), _build_solids(body.NECK, SHIRT, 3.0)]
    )
    make_oval = functools.partial(_make_oval, parts=(SHIRT, SHIRT), depth=9.0)
    decals = [
        make_oval((0, 6.4, 4), (6.2, 6.0), palette.trim),
        make_oval((0, 7.4, 4), (5.2, 5.8), palette.skin),
        make_oval((0, 14.5, 4), (7.0, 6.2), palette.skin, squareness=0.6),
        make_oval((0, 11.0, 4), (6.4, 5.6), palette.skin_shadow, blur=0.5, opacity=0.8),
    ]
    return solids, np.array(decals)


_HEAD = np.vstack(
    [
        _build_solids(body.HAIR, HAIR, 0.0),
        _build_solids(body.FACE, HEAD, 2.5, 0.5),
        _build_solids(_EARS, EARS, 0.0, 0.3),
        _build_solids(body.NOSE, HEAD, 1.2, 0.3),
    ]
)


def build_head(palette: Palette, face: Float64Array) -> tuple[Float64Array, Float64Array]:
    """Return the head's solids and decals, rotated by the pitch, yaw and roll in `face`."""
    rotation, shift = _compute_head_transform(face)
    solids = _HEAD.copy()
    for start in (0, 4):
        solids[:, start : start + 3] = solids[:, start : start + 3] @ rotation + shift
    decals = _build_face_decals(palette, *face[: len(FACE_CHANNELS)].tolist()).copy()
    decals[:, :12] = (decals[:, :12].reshape(-1, 3) @ rotation).reshape(-1, 12)
    decals[:, :3] += shift
    return solids, decals


def compute_head_landmarks(face: Float64Array) -> Float64Array:
    """Return the positions of the nose, eyes, ears and mouth corners, in MediaPipe's order."""
    eyes = [(side * (_EYE_X + x), _EYE_Y, 9.8) for side in (1, -1) for x in (-1.7, 0, 1.7)]
    points = [body.NOSE[0, 4:7], *eyes, *_EARS[::-1, :3], (2.8, _MOUTH_Y, 9), (-2.8, _MOUTH_Y, 9)]
    rotation, shift = _compute_head_transform(face)
    return np.asarray(np.array(points) @ rotation + shift)


def _compute_head_transform(face: Float64Array) -> tuple[Float64Array, Float64Array]:
    pitch, yaw, roll = (math.radians(face[channel]) for channel in (PITCH, YAW, ROLL))
    rotation = _make_rotation(1, 2, pitch) @ _make_rotation(2, 0, yaw) @ _make_rotation(0, 1, roll)
    return rotation, body.NECK_PIVOT - body.NECK_PIVOT @ rotation


def _make_rotation(first_axis: int, second_axis: int, angle: float) -> Float64Array:
    matrix = np.eye(3)
    matrix[first_axis, first_axis] = matrix[second_axis, second_axis] = math.cos(angle)
    matrix[first_axis, second_axis], matrix[second_axis, first_axis] = (
        math.sin(angle),
        -math.sin(angle),
    )
    return matrix


@functools.lru_cache(maxsize=8)
def _build_face_decals(
    palette: Palette, lift: float, frown: float, eyes: float, *mouth: float
) -> Float64Array:
    sheen = functools.partial(
        _make_oval, colour=palette.skin_shadow, opacity=0.22, blur=0.6, parts=(HAIR, HEAD), depth=9
    )
    rows = [
        _make_oval((-3.4, 32.6, 6), (9.6, 4.0), palette.hair, tilt=21, depth=7),
        _make_oval((7.6, 30.0, 5), (7.0, 2.9), palette.hair, tilt=-56, depth=7),
        _make_oval((-9.1, 26.6, 4), (4.0, 1.3), palette.hair, tilt=82, depth=5),
        sheen((-3.6, 33.7, 4), (5.2, 0.5), tilt=24, sag=-1.1),
        sheen((-3.0, 31.6, 6), (4.4, 0.3), tilt=27, sag=0.3),
        sheen((7.0, 31.8, 4), (3.0, 0.36), tilt=-53, sag=-0.5),
        _make_oval((0, 18.25, 11), (1.3, 0.2), palette.skin_shadow, sag=0.5),
    ]
    for side in (-1, 1):
        rows += _build_eye(palette, side, eyes)
        brow = (side * (3.9 - 0.3 * max(frown, 0)), 25.6 + 1.05 * lift, 9.8)
        tilt = side * ((10 if frown > 0 else 16) * frown - 6)
        rows += [
            _make_oval(brow, (2.05, 0.34), palette.hair, tilt=tilt, sag=-0.5 + 0.3 * abs(frown)),
            _make_oval((side * 5.3, 18.6, 8.6), (2.3, 1.8), palette.lips, opacity=0.26, blur=1.0),
        ]
    return np.array(rows + _build_mouth(palette, *mouth))


def _build_eye(palette: Palette, side: int, openness: float) -> list[list[float]]:
    x, y, z, half_height = side * _EYE_X, _EYE_Y, 10.0, max(1.12 * openness, 0.02)
    visibility = min(openness * 5, 1.0)
    sag = 0.35 - 0.55 * min(openness * 2, 1.0)
    iris_x = x + 0.12 - side * 0.1
    return [
        _make_oval(
            (x + side * 0.1, y + 0.24 * visibility, z),
            (1.92, half_height + 0.06),
            _LASH,
            sag=sag * 1.3,
        ),
        _make_oval((x, y, z), (1.68, half_height), _WHITE, sag=sag, opacity=visibility),
        _make_oval(
            (iris_x, y + 0.1, z), (1.12, 1.14), palette.iris, clip_offset=1, opacity=visibility
        ),
        _make_oval((iris_x, y + 0.1, z), (0.64, 0.65), _LASH, clip_offset=2, opacity=visibility),
        _make_oval(
            (iris_x - 0.38, y + 0.5, z), (0.28, 0.28), _WHITE, clip_offset=3, opacity=visibility
        ),
    ]


def _build_mouth(
    palette: Palette, smile: float, opening: float, pucker: float, teeth: float
) -> list[list[float]]:
    half_width, half_height = 2.55 + 0.45 * max(smile, 0) - 1.45 * pucker, 0.11 + 1.15 * opening
    y, sag = _MOUTH_Y - 0.4 * smile - 0.3 * opening, 1.25 * smile
    return [
        _make_oval(
            (0, y - 0.1, 9.8),
            (half_width + 0.25 * pucker, half_height + 0.5),
            palette.lips,
            sag=sag,
        ),
        _make_oval((0, y, 9.8), (half_width, half_height), _MOUTH, sag=sag),
        _make_oval(
            (0, y + half_height * (1 - teeth), 9.8),
            (half_width * 0.9, half_height * 0.8),
            _WHITE,
            sag=sag,
            clip_offset=1,
            opacity=min(opening * 5, teeth * 3, 1.0),
        ),
    ]
