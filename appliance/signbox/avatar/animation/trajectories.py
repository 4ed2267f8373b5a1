"""Trajectories between and around postures, as densely sampled states of both arms."""

import functools
from dataclasses import dataclass

import numpy as np

from signbox.avatar.animation.handshape_interpolation import interpolate_handshapes
from signbox.avatar.kinematics.arm import (
    DEVIATION,
    FIRST_ANGLE,
    FLEXION,
    TWIST,
    compute_hand_basis,
    solve_ik,
    to_body_space,
)
from signbox.avatar.kinematics.attachment_points import get_hand_attachment
from signbox.avatar.kinematics.collision import resolve_stroke_collisions
from signbox.avatar.kinematics.hand import HAND_SCALE
from signbox.avatar.kinematics.pose_solver import ArmPose, solve_postures
from signbox.avatar.kinematics.vectors import add_scaled, to_vector
from signbox.core.arrays import Float64Array
from signbox.core.jit import jit_compile
from signbox.notation.hand_spec import HandSpec, Movement
from signbox.notation.keywords import STRONG, WEAK
from signbox.notation.phases import Phase, compute_phases
from signbox.notation.sign_parser import Sign

_SAMPLES_PER_S = 50
_WRIST_JOINTS = {"twist": TWIST, "nod": FLEXION, "wave": DEVIATION}
_NO_MOVEMENT = HandSpec()


@dataclass(frozen=True)
class Trajectory:
    """The sampled movement of one sign, without transitions to other signs."""

    states: Float64Array
    """Shape (samples, arms, state values), evenly spaced in time."""
    key_fractions: tuple[float, ...]
    """The keyframe times, as fractions of the duration."""


def apply_smoothstep(fraction: Float64Array) -> Float64Array:
    """Return `fraction` eased so that velocity is zero at 0 and 1."""
    return fraction * fraction * (3 - 2 * fraction)


def sample_path(states: Float64Array, fraction: float) -> Float64Array:
    """Return the state at `fraction` of the path `states`, by linear interpolation."""
    position = min(max(fraction, 0.0), 1.0) * (len(states) - 1)
    index = int(position)
    next_state = states[min(index + 1, len(states) - 1)]
    return np.asarray(states[index] + (position - index) * (next_state - states[index]))


@jit_compile
def _align_pivot(
    states: Float64Array,
    ends: Float64Array,
    pivots: Float64Array,
    fractions: Float64Array,
    offsets: Float64Array,
) -> None:
    """Keep the pivot on the line between `ends` plus `offsets`; interpolated angles would arc."""
    first = to_body_space(
        to_vector(ends[0]), compute_hand_basis(ends[0]), to_vector(pivots[0]), HAND_SCALE
    )
    last = to_body_space(
        to_vector(ends[1]), compute_hand_basis(ends[1]), to_vector(pivots[1]), HAND_SCALE
    )
    displacement = add_scaled(last, first, -1.0)
    pivot_shift = add_scaled(to_vector(pivots[1]), to_vector(pivots[0]), -1.0)
    for index in range(len(states)):
        target = add_scaled(
            add_scaled(first, displacement, fractions[index]), to_vector(offsets[index]), 1.0
        )
        local = add_scaled(to_vector(pivots[0]), pivot_shift, fractions[index])
        solve_ik(states[index], compute_hand_basis(states[index]), local, target)


def _make_time_fractions(duration_s: float) -> Float64Array:
    return np.linspace(0, 1, max(round(duration_s * _SAMPLES_PER_S), 6) + 1)


def _interpolate_states(
    start: Float64Array, end: Float64Array, fractions: Float64Array
) -> Float64Array:
    states = start + fractions[:, None] * (end - start)
    if not np.array_equal(start[FIRST_ANGLE:], end[FIRST_ANGLE:]):
        states[:, FIRST_ANGLE:] = interpolate_handshapes(
            start[FIRST_ANGLE:], end[FIRST_ANGLE:], fractions
        )
    return states


def _resolve_collisions(arms: list[Float64Array]) -> Float64Array:
    resolve_stroke_collisions(arms[WEAK], arms[STRONG], False)
    resolve_stroke_collisions(arms[STRONG], arms[WEAK], True)
    return np.stack(arms, axis=1)


def compute_transition(start: Float64Array, end: Float64Array, duration_s: float) -> Float64Array:
    """Return a collision-resolved path of both arms from state `start` to state `end`."""
    fractions = apply_smoothstep(_make_time_fractions(duration_s))
    arms = [_interpolate_states(start[hand], end[hand], fractions) for hand in (STRONG, WEAK)]
    for hand, states in enumerate(arms):
        ends = np.array([start[hand], end[hand]])
        if np.array_equal(*ends):
            continue  # a bit-identical arm state avoids a redraw
        _align_pivot(
            states, ends, np.array([[0, 4.0, 0]] * 2), fractions, np.zeros((len(fractions), 3))
        )
    return _resolve_collisions(arms)


def _add_oscillation(
    movement: Movement,
    cycles: Float64Array,
    normal: Float64Array,
    states: Float64Array,
    offsets: Float64Array,
) -> None:
    """Add `movement` to `states` or `offsets`. `cycles` is the elapsed cycle count per sample."""
    angle, amplitude = 2 * np.pi * cycles, movement.amplitude
    directions = np.array(movement.directions or [normal])
    if movement.kind == "circle":
        offsets += amplitude * (
            np.outer(np.sin(angle), directions[0]) - np.outer(np.cos(angle), directions[1])
        )
    elif movement.kind == "shake":
        offsets -= amplitude * np.outer(np.cos(angle), directions[0])
    elif movement.kind == "tap":
        lift_direction = -directions[0] if movement.directions else normal
        offsets += amplitude * np.outer((1 + np.cos(angle)) / 2, lift_direction)
    elif movement.kind == "wiggle":
        for finger in range(4):
            knuckle = FIRST_ANGLE + 4 * finger
            if states[0, knuckle : knuckle + 2].sum() < 2.4:  # skip flexed fingers
                states[:, knuckle] += np.radians(amplitude) * (0.5 + np.sin(angle + 2.1 * finger))
    else:
        states[:, _WRIST_JOINTS[movement.kind]] -= np.radians(amplitude) * np.cos(angle)


def _compute_arm_path(
    phase: Phase, spec: HandSpec, start: Float64Array, arm_pose: ArmPose, *, is_antiphase: bool
) -> Float64Array:
    progress = _make_time_fractions(phase.duration_s)
    is_reversing = (spec.repeat_count or spec.alternating) and not spec.movements
    segment_count = 2 * phase.repeat_count - 1 if is_reversing else 1
    position = progress * segment_count + (is_antiphase and not spec.movements)
    fractions = apply_smoothstep(1 - np.abs(position % 2 - 1))
    is_returning = (position % 2 > 1)[:, None]
    arcs = np.where(is_returning, spec.return_arc or spec.arc, spec.arc)
    offsets = arcs * np.sin(np.pi * fractions)[:, None]
    if any(spec.arc):
        fractions = (
            fractions + apply_smoothstep(fractions)
        ) / 2  # makes the arc round, not pointed
    states = _interpolate_states(start, arm_pose.state, fractions)
    for movement in spec.movements:
        # Reciprocating movements end on their stroke, half a cycle early.
        is_circular = movement.kind in ("circle", "wiggle")
        cycles = (
            (progress + apply_smoothstep(progress)) / 2 * phase.repeat_count
            if is_circular
            else progress * (phase.repeat_count - 0.5)
        )
        _add_oscillation(
            movement, cycles + 0.5 * is_antiphase, arm_pose.contact_normal, states, offsets
        )
    ends = np.array([start, arm_pose.state])
    pivots = np.zeros((2, 3))
    if arm_pose.pivot:
        pivots = np.array(
            [get_hand_attachment(arm_pose.pivot, end[FIRST_ANGLE:])[0] for end in ends]
        )
    if spec is not _NO_MOVEMENT:
        _align_pivot(states, ends, pivots, fractions, offsets)
    return states


def _compute_phase_path(
    sign: Sign, phase: Phase, start: Float64Array, arm_poses: tuple[ArmPose, ArmPose]
) -> Float64Array:
    arms = []
    for hand, arm_pose in enumerate(arm_poses):
        spec = sign.postures[phase.posture_index][hand] or _NO_MOVEMENT
        origin = start[hand] if phase.kind == "travel" else arm_pose.state
        is_antiphase = hand == WEAK and spec.alternating
        arms.append(_compute_arm_path(phase, spec, origin, arm_pose, is_antiphase=is_antiphase))
    return _resolve_collisions(arms)


@functools.lru_cache(maxsize=1024)
def compute_trajectory(sign: Sign) -> Trajectory:
    """Return the trajectory of `sign` from its first posture to its last."""
    postures, phases = solve_postures(sign), compute_phases(sign)
    key_states = [np.array([arm_pose.state for arm_pose in arm_poses]) for arm_poses in postures]
    paths: list[Float64Array] = []
    link: Phase | None = None
    for phase in phases:
        current = paths[-1][-1] if paths else key_states[0]
        if phase.kind == "link":
            link = phase
        elif phase.kind == "hold":
            paths.append(np.array([current] * len(_make_time_fractions(phase.duration_s))))
        else:
            start = key_states[phase.posture_index - 1] if link else current
            path = _compute_phase_path(sign, phase, start, postures[phase.posture_index])
            paths += (
                [compute_transition(current, path[0], link.duration_s), path] if link else [path]
            )
            link = None
    if not paths:
        return Trajectory(key_states[0][None], (1.0,))
    states = np.concatenate([paths[0][:1], *(path[1:] for path in paths)])
    return Trajectory(states, _compute_key_fractions(phases, [len(path) - 1 for path in paths]))


def _compute_key_fractions(phases: list[Phase], lengths: list[int]) -> tuple[float, ...]:
    fractions, start_index = [0.0], 0
    for phase, length in zip(phases, lengths, strict=True):
        inner_fractions: list[float] = []
        if phase.repeat_count > 1:
            inner_fractions = [1 / (4 * phase.repeat_count - 2), 1 / (2 * phase.repeat_count - 1)]
        elif phase.kind == "repeat":
            inner_fractions = [0.35, 0.65]
        elif len(phases) == 1:
            inner_fractions = [0.5]
        if phase.kind != "hold":
            fractions += [
                (start_index + length * fraction) / sum(lengths)
                for fraction in (*inner_fractions, 1.0)
            ]
        start_index += length
    return tuple(fractions)
