"""Export of a sign's projected joints in the layout of MediaPipe's landmarks."""

import numpy as np

from signbox.avatar.animation.animator import Animator
from signbox.avatar.kinematics.arm import ELBOW, SHOULDER
from signbox.avatar.rendering.head_geometry import compute_head_landmarks
from signbox.avatar.rendering.projection import make_avatar_camera, project_points
from signbox.core.arrays import Float64Array
from signbox.notation.keywords import STRONG, WEAK

_IMAGE_SIZE = (640, 480)
_FRAMES_PER_S = 25


def compute_landmarks(animator: Animator) -> dict[str, Float64Array]:
    """Return the arrays `pose`, `left`, `right` and `size`, projected by the avatar camera."""
    camera, frames = make_avatar_camera(*_IMAGE_SIZE), []
    for time_s in np.arange(0, animator.duration_s, 1 / _FRAMES_PER_S):
        pose = animator.compute_pose(float(time_s))
        right, left = pose.compute_arm_points(STRONG)[0], pose.compute_arm_points(WEAK)[0]
        arms = [side[joint] for joint in (SHOULDER, ELBOW, 0) for side in (left, right)]
        points = np.vstack([compute_head_landmarks(pose.face), arms, left[:21], right[:21]])
        frames.append(project_points(camera, points) / [*_IMAGE_SIZE, -_IMAGE_SIZE[0]])
    body, left, right = np.split(np.array(frames), [17, 38], axis=1)
    return {"pose": body, "left": left, "right": right, "size": np.array(_IMAGE_SIZE)}
