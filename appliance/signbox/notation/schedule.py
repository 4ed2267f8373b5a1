"""The timing of a sentence's steps. It depends only on the notation and solves no poses."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from signbox.notation.dictionary import SignDictionary
from signbox.notation.phases import compute_phases
from signbox.notation.steps import Step

_RAISE_S, _TRANSITION_S, _HOLD_S, _STATIC_HOLD_S, _LOWER_S = 0.6, 0.34, 0.14, 0.36, 0.6
_SECOND_HAND_S = 0.08  # extra time to raise or lower the weak hand
_LETTER_TRANSITION_FRACTION = 0.38  # of a letter's duration; the remainder is the hold
_WORD_PAUSE_FRACTION = 0.6  # of a letter's duration


@dataclass(frozen=True)
class Timing:
    """The phase boundaries of one step, in seconds."""

    start_s: float
    """Start of the transition from the previous step."""
    stroke_s: float
    """End of the transition and start of the stroke."""
    hold_s: float
    """End of the stroke and start of the final hold."""
    end_s: float


class Schedule:
    """A timed sequence of steps that starts and ends in the rest pose."""

    def __init__(
        self,
        dictionary: SignDictionary,
        steps: Sequence[Step],
        signing_speed: float = 1.0,
        spelling_speed: float = 2.2,
    ) -> None:
        self.steps = tuple(steps)
        self.signs = tuple(dictionary.signs[step.name] for step in steps)
        self.timings = tuple(self._compute_timings(signing_speed, 1 / spelling_speed))
        self.duration_s = self.timings[-1].end_s + _LOWER_S / signing_speed if steps else 0.0

    def is_joined(self, index: int) -> bool:
        """Return whether step `index` continues the previous step's spelled word or digits."""
        pair = self.signs[index - 1], self.signs[index]
        return index > 0 and not self.steps[index - 1].ends_word and all(s.is_spelled for s in pair)

    def _compute_timings(self, speed: float, letter_s: float) -> list[Timing]:
        timings, now_s = [], 0.0
        for index, (step, sign) in enumerate(zip(self.steps, self.signs, strict=True)):
            changes_hands = sign.is_two_handed != self.signs[index - 1].is_two_handed
            transition_s = _TRANSITION_S + _SECOND_HAND_S * changes_hands
            approach_s = (transition_s if index else _RAISE_S) / speed
            stroke_s = sum(phase.duration_s for phase in compute_phases(sign))
            if sign.is_spelled:
                approach_s = (
                    _LETTER_TRANSITION_FRACTION * letter_s if self.is_joined(index) else approach_s
                )
                stroke_s *= math.sqrt(2.2 * letter_s)  # J and Z stay legible at any speed
                hold_s = (
                    1 - _LETTER_TRANSITION_FRACTION + _WORD_PAUSE_FRACTION * step.ends_word
                ) * letter_s
            else:
                hold_s = (_HOLD_S if stroke_s else _STATIC_HOLD_S) / speed
                stroke_s /= speed
            arrival_s = now_s + approach_s
            end_s = arrival_s + stroke_s + hold_s
            timings.append(Timing(now_s, arrival_s, arrival_s + stroke_s, end_s))
            now_s = end_s
        return timings
