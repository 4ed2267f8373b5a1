"""Checks that signs are physically feasible, for sign authors and for tests."""

import numpy as np

from signbox.avatar.animation.trajectories import compute_trajectory
from signbox.avatar.kinematics.arm import compute_arm_points, compute_hand_basis
from signbox.avatar.kinematics.collision import build_arm_capsules, compute_penetration
from signbox.avatar.kinematics.pose_solver import solve_postures
from signbox.avatar.rendering.projection import MIN_VIEW_CM, make_avatar_camera, project_points
from signbox.core.arrays import Float64Array
from signbox.notation.keywords import STRONG, WEAK
from signbox.notation.sign_parser import Sign

MAX_PENETRATION_CM = 1.2
_MAX_POSITION_ERROR_CM = 5.0
_MAX_ANGLE_ERROR_DEGREES = 42.0
_MAX_STEP_CM = 6.0  # between samples: 3 m/s
_HAND_NAMES = ("strong", "weak")


def compute_max_penetration(arms: Float64Array) -> float:
    """Return the maximum penetration of either arm into the body or the other arm, in cm."""
    return max(
        compute_penetration(arms[hand], build_arm_capsules(arms[1 - hand], -1.0), False)
        for hand in (STRONG, WEAK)
    )


def _is_in_view(state: Float64Array, hand: int) -> bool:
    joints = compute_arm_points(state, -1.0 if hand == WEAK else 1.0)[0][:21]
    x, y, _ = project_points(make_avatar_camera(*MIN_VIEW_CM), joints).T
    return bool(x.min() > 0 and x.max() < MIN_VIEW_CM[0] and y.min() > 0)


def find_sign_faults(sign: Sign) -> list[str]:
    """Return a message for each way in which the avatar cannot perform `sign` as specified."""
    faults = []
    for number, (posture, arm_poses) in enumerate(
        zip(sign.postures, solve_postures(sign), strict=True), 1
    ):
        for name, spec, arm_pose in zip(_HAND_NAMES, posture, arm_poses, strict=True):
            if spec is None:
                continue
            prefix = f"posture {number}, {name} hand"
            if arm_pose.error_cm > _MAX_POSITION_ERROR_CM:
                cause = "it is out of reach, or something is in the way"
                faults.append(f"{prefix}: ends {arm_pose.error_cm:.0f} cm from its place; {cause}")
            min_cosine = (
                (np.array(compute_hand_basis(arm_pose.state)) * arm_pose.target_basis)
                .sum(1)[1:]
                .min()
            )
            angle_error = np.degrees(np.arccos(min(min_cosine, 1.0)))
            if angle_error > _MAX_ANGLE_ERROR_DEGREES:
                cause = "no wrist turns that way there"
                faults.append(
                    f"{prefix}: {angle_error:.0f} degrees off its palm or fingers; {cause}"
                )
    states = compute_trajectory(sign).states
    depth = max(compute_max_penetration(arms) for arms in states)
    if depth > MAX_PENETRATION_CM:
        faults.append(f"a hand passes {depth:.1f} cm into the body or the other arm")
    if not all(_is_in_view(arms[hand], hand) for arms in states[::3] for hand in (STRONG, WEAK)):
        faults.append("a hand leaves the picture at the side or the top")
    if np.linalg.norm(np.diff(states[:, :, :3], axis=0), axis=2).max(initial=0) > _MAX_STEP_CM:
        faults.append("a hand jerks; give it an arc round what is in its way, or more time")
    return faults
