"""Pose solver: converts a sign's postures into the states of both arms."""

import functools
from dataclasses import dataclass, field, replace

import numpy as np

from signbox.avatar.kinematics.arm import (
    FIRST_ANGLE,
    compute_hand_basis,
    solve_ik,
    solve_ik_with_swivel,
)
from signbox.avatar.kinematics.attachment_points import (
    AttachmentPoint,
    get_arm_attachment,
    get_hand_attachment,
    normalize_array,
)
from signbox.avatar.kinematics.collision import (
    NO_CAPSULES,
    build_arm_capsules,
    resolve_posture_collisions,
)
from signbox.avatar.kinematics.hand import compute_joint_angles
from signbox.core.arrays import Float64Array
from signbox.notation.hand_spec import HandSpec, Placement
from signbox.notation.handshapes import FINGER_FLEXIONS, THUMB_TARGETS, Handshape
from signbox.notation.keywords import BODY_LOCATIONS, SPACE_LOCATIONS, STRONG, WEAK, Vector
from signbox.notation.sign_parser import Posture, Sign

MIRROR = np.array([-1.0, 1, 1])
_RELAXED = Handshape(((*FINGER_FLEXIONS["loose"], 0),) * 4, THUMB_TARGETS["upright"], 0)
REST_SPEC = HandSpec(_RELAXED, (1, 0, -0.5), (0, -1, 0.4), Placement("palm", "rest", "space"))


@dataclass(frozen=True)
class ArmPose:
    """One arm in one posture."""

    state: Float64Array
    target_basis: Float64Array
    """The requested orientation, which the wrist limits may make unreachable."""
    pivot: str | None = None
    """The hand part in contact with a surface, about which the hand rotates."""
    contact_normal: Float64Array = field(default_factory=lambda: np.array([0.0, 1, 0]))
    """The outward normal of the contacted surface."""
    elbow_lift_cm: float = 0.0
    error_cm: float = 0.0
    """The distance from the placed part to its target."""


def to_float_tuple(values: Float64Array) -> Vector:
    """Convert `values` to the tuple of three floats that kernels accept."""
    return float(values[0]), float(values[1]), float(values[2])


@functools.cache
def get_rest_arm_pose() -> ArmPose:
    """Return the pose of an arm at rest beside the body."""
    initial = ArmPose(np.r_[np.zeros(FIRST_ANGLE), compute_joint_angles(_RELAXED)], np.eye(3))
    return _solve_arm(REST_SPEC, initial, initial)


def solve_postures(sign: Sign) -> list[tuple[ArmPose, ArmPose]]:
    """Return the (strong, weak) arm poses for each posture of `sign`."""
    solved = [(get_rest_arm_pose(), get_rest_arm_pose())]
    for posture in sign.postures:
        solved.append(_solve_posture(posture, solved[-1]))
    return solved[1:]


def _solve_posture(posture: Posture, previous: tuple[ArmPose, ArmPose]) -> tuple[ArmPose, ArmPose]:
    arm_poses = list(previous)
    weak = posture[WEAK]
    is_weak_dependent = bool(weak and weak.placement and weak.placement.target_kind == "hand")
    first, second = (STRONG, WEAK) if is_weak_dependent or not posture[STRONG] else (WEAK, STRONG)
    is_mirrored = posture[STRONG] is weak and np.allclose(previous[0].state, previous[1].state)
    for hand in (first, second):
        spec, other = posture[hand], arm_poses[1 - hand]
        if spec is None:
            continue
        if is_mirrored and hand == second:
            arm_poses[hand] = other
            continue
        arm_pose = _solve_arm(spec, arm_poses[hand], other)
        obstacle = build_arm_capsules(other.state, -1.0) if hand == second else NO_CAPSULES
        state = resolve_posture_collisions(
            arm_pose.state, obstacle, is_mirrored, arm_pose.contact_normal
        )
        offset_cm = float(np.linalg.norm(state[:3] - arm_pose.state[:3]))
        arm_poses[hand] = replace(arm_pose, state=state, error_cm=arm_pose.error_cm + offset_cm)
    return arm_poses[0], arm_poses[1]


def _solve_arm(spec: HandSpec, previous: ArmPose, other: ArmPose) -> ArmPose:
    state = previous.state.copy()
    if spec.shape:
        state[FIRST_ANGLE:] = compute_joint_angles(spec.shape)
    basis = _compute_target_basis(spec, previous.target_basis)
    placement, pivot = spec.placement, None
    part = spec.together or (placement.part if placement else None)
    local = get_hand_attachment(part, state[FIRST_ANGLE:])[0] if part else np.zeros(3)
    if placement:
        target, normal = _resolve_placement(placement, other)
        pivot = None if placement.target_kind == "space" else part
    elif part:
        is_raised = previous.state[1] > SPACE_LOCATIONS["waist"][1] - 10
        target = (
            get_arm_attachment(part, previous.state)[0]
            if is_raised
            else np.array(SPACE_LOCATIONS["centre"])
        )
    else:
        target, normal = previous.state[:3], previous.contact_normal
    if spec.together:
        target, normal, pivot = target * [0, 1, 1], np.array([-1.0, 0, 0]), part
    target = target + spec.move
    elbow_lift_cm = previous.elbow_lift_cm if spec.elbow_lift is None else float(spec.elbow_lift)
    if not (part or spec.palm or spec.fingers or any(spec.move)):
        return replace(previous, state=state, pivot=None, error_cm=0.0)  # only the fingers move
    axes = to_float_tuple(basis[0]), to_float_tuple(basis[1]), to_float_tuple(basis[2])
    solve_ik_with_swivel(state, axes, to_float_tuple(local), to_float_tuple(target), elbow_lift_cm)
    if not part and not spec.palm and not spec.fingers:
        # A pure translation preserves orientation, so that touching hands stay in contact.
        solve_ik(
            state, compute_hand_basis(previous.state), to_float_tuple(local), to_float_tuple(target)
        )
    reached = get_arm_attachment(part, state)[0] if part else state[:3]
    return ArmPose(
        state, basis, pivot, normal, elbow_lift_cm, float(np.linalg.norm(reached - target))
    )


def _resolve_placement(placement: Placement, other: ArmPose) -> AttachmentPoint:
    if placement.target_kind == "space":
        return np.array(SPACE_LOCATIONS[placement.name], dtype=float), np.array([0.0, 1, 0])
    if placement.target_kind == "hand":
        position, normal = get_arm_attachment(placement.name, other.state)
    else:
        position, normal = np.array(BODY_LOCATIONS[placement.name], dtype=float)
    if placement.target_kind == "hand" or placement.is_far_side:
        position, normal = position * MIRROR, normal * MIRROR
    normal = normalize_array(normal)
    return position + normal * placement.gap_cm, normal


def _compute_target_basis(spec: HandSpec, previous: Float64Array) -> Float64Array:
    """Return the basis for `spec`. An unspecified axis rotates minimally from `previous`."""
    fingers = normalize_array(np.array(spec.fingers or previous[1], dtype=float))
    palm = normalize_array(np.array(spec.palm or previous[2], dtype=float))
    if spec.fingers and not spec.palm:
        palm = _rotate_between(palm, previous[1], fingers)
    elif spec.palm and not spec.fingers:
        fingers = _rotate_between(fingers, previous[2], palm)
    palm = normalize_array(palm - fingers * (palm @ fingers))
    return np.array([np.cross(fingers, palm), fingers, palm])


def _rotate_between(axis: Float64Array, start: Float64Array, end: Float64Array) -> Float64Array:
    return normalize_array(axis - (start + end) * (axis @ end) / (1.001 + start @ end))
