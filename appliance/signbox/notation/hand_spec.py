"""Parser for one line of a sign, which specifies one hand."""

import math
from collections.abc import Mapping
from functools import cache
from typing import Any

import msgspec

from signbox.notation.entry_parser import (
    NotationError,
    get_term,
    make_unknown_term_error,
    parse_number,
    split_clauses,
)
from signbox.notation.handshapes import Handshape
from signbox.notation.keywords import (
    ARM_PARTS,
    BODY_LOCATIONS,
    DIRECTIONS,
    HAND_PARTS,
    SPACE_LOCATIONS,
    Vector,
)

ZERO: Vector = (0.0, 0.0, 0.0)
NEAR_CM = 5.0
_DEFAULT_AMPLITUDES = {
    "tap": 4.5,
    "shake": 3.0,
    "circle": 4.5,
    "twist": 35,
    "nod": 28,
    "wave": 18,
    "wiggle": 22,
}
"""Default amplitude of each periodic movement, in centimetres or degrees."""
_FLAGS: dict[str, dict[str, Any]] = {
    "once": {"repeat_count": 1},
    "twice": {"repeat_count": 2},
    "3 times": {"repeat_count": 3},
    "4 times": {"repeat_count": 4},
    "alternating": {"alternating": True},
    "parallel": {"parallel": True},
    "together": {"together": "palm"},
    "slow": {"speed": 0.65},
    "fast": {"speed": 1.5},
    "hold": {"hold": True},
}


class Placement(msgspec.Struct, frozen=True):
    """The target location of a hand part."""

    part: str
    name: str
    target_kind: str
    """One of "space", "body" or "hand" (the other hand)."""
    gap_cm: float = 0.0
    is_far_side: bool = False


class Movement(msgspec.Struct, frozen=True):
    """A periodic movement around a posture."""

    kind: str
    amplitude: float
    directions: tuple[Vector, ...]


class HandSpec(msgspec.Struct, frozen=True):
    """A change to one hand. A field that is None retains its previous value."""

    shape: Handshape | None = None
    palm: Vector | None = None
    fingers: Vector | None = None
    placement: Placement | None = None
    together: str | None = None
    """The part that touches the same part of the other hand."""
    move: Vector = ZERO
    arc: Vector = ZERO
    return_arc: Vector | None = None
    elbow_lift: float | None = None
    movements: tuple[Movement, ...] = ()
    repeat_count: int | None = None
    alternating: bool = False
    parallel: bool = False
    speed: float = 1.0
    hold: bool = False

    @property
    def changes_posture(self) -> bool:
        """Whether this sets a handshape, orientation or location, rather than only a movement."""
        return any((self.shape, self.palm, self.fingers, self.placement, self.together))


def parse_hand_spec(text: str, handshapes: Mapping[str, Handshape]) -> HandSpec:
    """Parse the comma-separated clauses of `text`, which may be in any order."""
    fields: dict[str, Any] = {}
    movements = []
    for clause in split_clauses(text.lower()):
        keyword, *words = clause.split()
        if keyword in _DEFAULT_AMPLITUDES:
            movements.append(_parse_movement(keyword, words))
            continue
        if words or clause in _FLAGS:
            values = _parse_clause(clause)
        elif clause in handshapes:
            values = {"shape": handshapes[clause]}
        elif clause in ("move", "arc", "return", "palm", "fingers"):
            raise NotationError(f"'{clause}' needs a direction")
        else:
            raise make_unknown_term_error(
                "handshape", clause, [*handshapes, *_FLAGS, *_DEFAULT_AMPLITUDES]
            )
        for key, value in values.items():
            if key in fields:
                raise NotationError(f"'{clause}' repeats what the line has said already")
            fields[key] = value
    if not fields and not movements:
        raise NotationError("the line is empty")
    return HandSpec(**fields, movements=tuple(movements))


@cache
def _parse_clause(clause: str) -> Mapping[str, Any]:
    if clause in _FLAGS:
        return _FLAGS[clause]
    match clause.split():
        case ["at", name]:
            return {"placement": _parse_placement("palm", "at", [name])}
        case [part, "at" | "on" | "near" as relation, *words] if words:
            return {"placement": _parse_placement(part, relation, words)}
        case [part, "together"]:
            return {"together": _validate_part(part)}
        case ["palm" | "fingers" as key, direction]:
            return {key: _parse_direction(direction)}
        case ["elbow", height]:
            return {
                "elbow_lift": get_term("elbow height", height, {"down": 0, "out": 14, "up": 26})
            }
        case ["move", *words]:
            return {"move": _parse_offset(words)}
        case ["arc", *words]:
            return {"arc": _parse_offset(words, 6.0)}
        case ["return", *words]:
            return {"return_arc": _parse_offset(words, 4.0)}
    raise NotationError(f"cannot read '{clause}'; is a comma missing?")


def _validate_part(name: str) -> str:
    if name not in HAND_PARTS:
        raise make_unknown_term_error("part of the hand", name, HAND_PARTS)
    return name


def _parse_placement(part: str, relation: str, words: list[str]) -> Placement:
    gap_cm = NEAR_CM if relation == "near" else 0.0
    name = words[-1]
    if relation == "at":
        get_term("space", " ".join(words), SPACE_LOCATIONS)
        return Placement(_validate_part(part), name, "space")
    if words[:-1] in (["weak"], ["strong"]):
        return Placement(
            _validate_part(part),
            name if name in ARM_PARTS else _validate_part(name),
            "hand",
            gap_cm,
        )
    is_far_side = words[:-1] == ["far"]
    get_term("place", name if is_far_side else " ".join(words), BODY_LOCATIONS)
    return Placement(_validate_part(part), name, "body", gap_cm, is_far_side)


def _parse_direction(word: str) -> Vector:
    parts = [get_term("direction", part, DIRECTIONS) for part in word.split("-")]
    x, y, z = (sum(axis) for axis in zip(*parts, strict=True))
    length = math.hypot(x, y, z)
    if not length:
        raise NotationError(f"'{word}' points nowhere")
    return x / length, y / length, z / length


def _parse_offset(words: list[str], default_cm: float = 10.0) -> Vector:
    """Return the sum of the directions in `words`, each scaled by its length or `default_cm`."""
    x = y = z = 0.0
    while words:
        direction, words = _parse_direction(words[0]), words[1:]
        length = default_cm
        if words and not words[0][0].isalpha():
            length, words = parse_number(words[0], 0, 70), words[1:]
        x, y, z = x + direction[0] * length, y + direction[1] * length, z + direction[2] * length
    return x, y, z


def _parse_movement(kind: str, words: list[str]) -> Movement:
    amplitude = _DEFAULT_AMPLITUDES[kind]
    if words and not words[-1][0].isalpha():
        amplitude, words = parse_number(words[-1], 0, 90 if amplitude > 10 else 25), words[:-1]
    if words and words[-1] in _FLAGS:
        raise NotationError(f"'{words[-1]}' needs a comma before it")
    allowed_counts = {"circle": (2,), "shake": (1,), "tap": (0, 1)}.get(kind, (0,))
    if len(words) not in allowed_counts:
        raise NotationError(
            f"'{kind}' takes {('no', 'one', 'two')[allowed_counts[-1]]} direction(s)"
        )
    directions = tuple(_parse_direction(word) for word in words)
    if len(directions) == 2 and is_collinear(*directions):
        raise NotationError("a circle's two directions must be square to each other")
    return Movement(kind, amplitude, directions)


def is_collinear(first: Vector, second: Vector) -> bool:
    """Return whether unit vectors `first` and `second` are nearly parallel or antiparallel."""
    return abs(sum(a * b for a, b in zip(first, second, strict=True))) > 0.9
