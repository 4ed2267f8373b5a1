"""Animation of a sentence as one continuous movement, with the pose at any time."""

import bisect
import functools
from pathlib import Path
from typing import Self

import numpy as np

from signbox.avatar.animation.expression import NEUTRAL_FACE, animate_face, compute_expression
from signbox.avatar.animation.trajectories import (
    compute_trajectory,
    compute_transition,
    sample_path,
)
from signbox.avatar.kinematics.arm import compute_arm_points
from signbox.avatar.kinematics.attachment_points import get_arm_attachment
from signbox.avatar.kinematics.pose import REST_POSE, Pose
from signbox.avatar.kinematics.pose_solver import REST_SPEC, get_rest_arm_pose
from signbox.avatar.rendering.projection import compute_focus
from signbox.core.arrays import Float64Array
from signbox.notation.dictionary import SignDictionary
from signbox.notation.hand_spec import HandSpec
from signbox.notation.handshapes import FINGER_FLEXIONS, THUMB_TARGETS, Handshape
from signbox.notation.keywords import STRONG
from signbox.notation.schedule import Schedule
from signbox.notation.sign_parser import Sign
from signbox.notation.steps import Step

_SETTLE_FRACTION = 0.15  # of a transition is held in the sign's first posture, for legibility
_SLIDE_CM = 6.0


class Animator:
    """Computes the poses of a schedule. Each step is solved lazily."""

    def __init__(self, schedule: Schedule, left_handed: bool = False) -> None:
        self.schedule = schedule
        self.timings, self.duration_s = schedule.timings, schedule.duration_s
        self._steps, self._signs = schedule.steps, schedule.signs
        self._left_handed = left_handed
        self._ends_s = [timing.end_s for timing in self.timings]
        self._cached_transition: tuple[int, Float64Array] | None = None
        self._slide_flags = [0] * len(self._steps)
        for index in range(1, len(self._steps)):
            if schedule.is_joined(index) and self._signs[index] is self._signs[index - 1]:
                self._slide_flags[index] = (
                    1 - self._slide_flags[index - 1]
                )  # alternate on each repetition

    @classmethod
    def from_sign(cls, sign: Sign) -> Self:
        """Return an animator for `sign` alone, at the default speed."""
        return cls(Schedule(SignDictionary({sign.name: sign}), [Step(sign.name)]))

    def get_keyframe_times(self, index: int) -> list[float]:
        """Return the times of step `index`'s first posture, turning points and last posture."""
        timing = self.timings[index]
        fractions = compute_trajectory(self._signs[index]).key_fractions
        return [
            timing.stroke_s + fraction * (timing.hold_s - timing.stroke_s) for fraction in fractions
        ]

    def compute_pose(self, time_s: float) -> Pose:
        """Return the avatar's pose at `time_s`."""
        if not 0 < time_s < self.duration_s:
            return REST_POSE
        index = bisect.bisect_right(self._ends_s, time_s)
        if index == len(self._steps):
            return self._compute_transition_pose(index, self._ends_s[-1], self.duration_s, time_s)
        timing, sign = self.timings[index], self._signs[index]
        if time_s < timing.stroke_s:
            return self._compute_transition_pose(index, timing.start_s, timing.stroke_s, time_s)
        if time_s > (timing.hold_s + timing.end_s) / 2:
            self._get_transition(index + 1)  # prefetch: a hold needs no redraw
        stroke_s = timing.hold_s - timing.stroke_s
        fraction = min((time_s - timing.stroke_s) / stroke_s, 1.0) if stroke_s else 1.0
        states = self._get_states(index)
        trail = (
            _compute_trail(sign, sign.trace)[: 1 + int(fraction * len(states))]
            if sign.trace
            else None
        )
        face = animate_face(self._get_face(index), time_s)
        return Pose(sample_path(states, fraction), face, self._get_focus(index), trail)

    def _get_transition(self, index: int) -> Float64Array:
        if self._cached_transition is None or self._cached_transition[0] != index:
            path = compute_transition(
                self._get_states(index - 1)[-1], self._get_states(index)[0], 0.4
            )
            self._cached_transition = index, path
        return self._cached_transition[1]

    def _compute_transition_pose(
        self, index: int, start_s: float, end_s: float, time_s: float
    ) -> Pose:
        fraction = (time_s - start_s) / (end_s - start_s)
        if index < len(self._steps) and not self._signs[index].is_spelled:
            fraction = min(fraction / (1 - _SETTLE_FRACTION), 1.0)
        weight = fraction * fraction * (3 - 2 * fraction)
        face = self._get_face(index - 1) * (1 - weight) + self._get_face(index) * weight
        focus = self._get_focus(index - 1) * (1 - weight) + self._get_focus(index) * weight
        blink = max(1 - abs(fraction - 0.5) * 5, 0.0) if index == len(self._steps) else 0.0
        return Pose(
            sample_path(self._get_transition(index), fraction),
            animate_face(face, time_s, blink),
            focus,
        )

    def _get_states(self, index: int) -> Float64Array:
        if not 0 <= index < len(self._steps):
            return np.array([[get_rest_arm_pose().state] * 2])
        states = compute_trajectory(self._signs[index]).states
        if self._left_handed and not self._signs[index].is_mirrored:
            return states[:, ::-1].copy()  # swap hands to cancel the renderer's mirroring
        if self._slide_flags[index]:
            states = states.copy()
            states[:, STRONG, 0] -= _SLIDE_CM
        return states

    def _get_face(self, index: int) -> Float64Array:
        if not 0 <= index < len(self._steps):
            return NEUTRAL_FACE
        return compute_expression(self._signs[index].face, self._steps[index].marker)

    def _get_focus(self, index: int) -> Float64Array:
        index = min(max(index, 0), len(self._steps) - 1)
        focus = _compute_sign_focus(self._signs[index])
        # The close-up tracks a slide only partially, so that the slide stays visible.
        return np.asarray(
            focus + self._slide_flags[index] * _SLIDE_CM * np.array([-0.6, 0, 0, 0.4])
        )


def make_warm_up_pose() -> Pose:
    """Return a pose that exercises every kernel when it is solved and drawn."""
    fist = Handshape(((*FINGER_FLEXIONS["closed"], 0),) * 4, THUMB_TARGETS["over"], 0)
    postures = ((REST_SPEC, REST_SPEC), (HandSpec(fist, move=(0, 20, 10)), None))
    sign = Sign("", Path(), (), (), "", False, postures, (), "index-tip")
    animator = Animator.from_sign(sign)
    return animator.compute_pose(animator.timings[0].hold_s)


@functools.lru_cache(maxsize=64)
def _compute_sign_focus(sign: Sign) -> Float64Array:
    """Return a focus that covers the strong hand throughout `sign`, for a stationary close-up."""
    states = compute_trajectory(sign).states[::-5, STRONG]
    return compute_focus(np.vstack([compute_arm_points(state, 1.0)[0][:21] for state in states]))


@functools.lru_cache(maxsize=8)
def _compute_trail(sign: Sign, part: str) -> Float64Array:
    return np.array(
        [get_arm_attachment(part, arms[STRONG])[0] for arms in compute_trajectory(sign).states]
    )
