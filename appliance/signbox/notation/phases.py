"""The phases of a sign. They depend only on the notation, so a timeline needs no pose solving."""

import math
from dataclasses import dataclass
from typing import Literal

from signbox.notation.hand_spec import HandSpec
from signbox.notation.sign_parser import Sign

_LINK_S, _TRAVEL_S, _REPEAT_S, _HOLD_S = 0.12, 0.3, 0.19, 0.18
_S_PER_CM = 0.005
_CYCLE_S = {"circle": 0.46, "tap": 0.27, "wiggle": 0.3}
_DEFAULT_CYCLE_S = 0.32


@dataclass(frozen=True)
class Phase:
    """One continuous movement."""

    kind: Literal["link", "travel", "repeat", "hold"]
    """"link" moves to the start of the next phase, "travel" moves from the previous posture to this
    one, and "repeat" oscillates around this posture."""
    posture_index: int
    duration_s: float
    repeat_count: int = 1


def compute_phases(sign: Sign) -> list[Phase]:
    """Return the phases from the first posture of `sign` to the last, at the default speed."""
    phases: list[Phase] = []
    for index, posture in enumerate(sign.postures):
        specs = [spec for spec in posture if spec]
        phases += _compute_posture_phases(index, specs, is_first=not phases)
        if any(spec.hold for spec in specs):
            phases.append(Phase("hold", index, _HOLD_S))
    return phases


def _compute_posture_phases(index: int, specs: list[HandSpec], *, is_first: bool) -> list[Phase]:
    speed = next((spec.speed for spec in specs if spec.speed != 1), 1.0)
    repeat_count = max(spec.repeat_count or 0 for spec in specs)
    kinds = [movement.kind for spec in specs for movement in spec.movements]
    distance_cm = max(math.hypot(*spec.move) for spec in specs)
    travel_s = (_TRAVEL_S + _S_PER_CM * distance_cm) / speed
    transition_phases = [] if is_first else [Phase("link", index, _LINK_S)]
    if kinds:
        repeat_count = repeat_count or 2
        repeat_s = (
            repeat_count * max(_CYCLE_S.get(kind, _DEFAULT_CYCLE_S) for kind in kinds) / speed
        )
        is_placed = any(spec.placement or spec.together for spec in specs)
        if index and distance_cm and not is_placed:
            return [
                *transition_phases,
                Phase("travel", index, max(repeat_s, travel_s), repeat_count),
            ]
        if index and any(spec.changes_posture for spec in specs):
            # The move from the previous posture is part of the sign, so it lasts `travel_s`.
            return [Phase("link", index, travel_s), Phase("repeat", index, repeat_s, repeat_count)]
        return [*transition_phases, Phase("repeat", index, repeat_s, repeat_count)]
    if not index:
        return []
    is_alternating = any(spec.alternating for spec in specs)
    repeat_count = repeat_count or (2 if is_alternating else 1)
    if repeat_count > 1:
        travel_s = (2 * repeat_count - 1) * (_REPEAT_S + _S_PER_CM * distance_cm / 2) / speed
    return [
        *(transition_phases if is_alternating else []),
        Phase("travel", index, travel_s, repeat_count),
    ]
