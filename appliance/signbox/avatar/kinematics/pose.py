"""The avatar's state at one point in time."""

from dataclasses import dataclass

from signbox.avatar.animation.expression import NEUTRAL_FACE
from signbox.avatar.kinematics.arm import compute_arm_points
from signbox.avatar.kinematics.pose_solver import get_rest_arm_pose
from signbox.core.arrays import Float64Array


@dataclass(frozen=True, eq=False)
class Pose:
    """The arms and face of a right-handed avatar."""

    arms: Float64Array | None
    """The states of the strong and the weak arm, or None at rest."""
    face: Float64Array
    focus: Float64Array | None = None
    """The centre and width of a close-up."""
    trail: Float64Array | None = None
    """The points that a finger has traced so far."""

    def compute_arm_points(self, hand: int) -> tuple[Float64Array, Float64Array]:
        """Return the points and pad normals of the arm for `hand` (`STRONG` or `WEAK`)."""
        state = get_rest_arm_pose().state if self.arms is None else self.arms[hand]
        return compute_arm_points(state, -1.0 if hand else 1.0)


REST_POSE = Pose(None, NEUTRAL_FACE)
