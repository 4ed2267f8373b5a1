"""Facial expression and head movement for a sign and its nonmanual marker."""

import functools
import math

import numpy as np

from signbox.core.arrays import Float64Array
from signbox.notation.keywords import EXPRESSIONS, FACE_CHANNELS, HEAD_CHANNELS
from signbox.notation.steps import NonmanualMarker

CHANNELS = (*FACE_CHANNELS, *HEAD_CHANNELS)
EYES, PITCH, YAW, ROLL, NOD, SHAKE = (CHANNELS.index(name) for name in ("eyes", *HEAD_CHANNELS))

_NEUTRAL_VALUES = {"eyes": 1.0, "smile": 0.65}
_MARKER_VALUES: dict[NonmanualMarker, dict[str, float]] = {
    NonmanualMarker.STATEMENT: {},
    NonmanualMarker.YES_NO_QUESTION: {**EXPRESSIONS["brows up"], "pitch": 5, "roll": 3},
    NonmanualMarker.WH_QUESTION: {**EXPRESSIONS["brows down"], "pitch": 3, "roll": -4},
    NonmanualMarker.NEGATION: {
        "shake": 1,
        "nod": 0,
        "frown": 0.6,
        "lift": -0.3,
        "smile": -0.4,
        "open": 0,
    },
}


@functools.cache
def compute_expression(face: tuple[str, ...], marker: NonmanualMarker) -> Float64Array:
    """Return one value per channel. `marker` overrides the sign's expressions in `face`."""
    values = dict(_NEUTRAL_VALUES)
    for name in face:
        values |= EXPRESSIONS[name]
    values |= _MARKER_VALUES[marker]
    return np.array([values.get(channel, 0.0) for channel in CHANNELS], dtype=float)


NEUTRAL_FACE = compute_expression((), NonmanualMarker.STATEMENT)


def animate_face(face: Float64Array, time_s: float, blink: float = 0.0) -> Float64Array:
    """Return `face` with the nod and shake at `time_s`, and `blink`, applied."""
    result = face.copy()
    oscillation = math.sin(2 * math.pi * 2.0 * time_s)
    result[PITCH] += 6 * face[NOD] * (oscillation + 0.5)
    result[YAW] += 12 * face[SHAKE] * oscillation
    result[EYES] *= 1 - blink
    return result
