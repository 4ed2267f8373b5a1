"""Torso and head capsules, used for both rendering and collision detection."""

import numpy as np

from signbox.avatar.kinematics.arm import SHOULDER_POSITION

SHOULDER_RADIUS_CM = 5.1
_X, _Y, _ = SHOULDER_POSITION

TORSO = np.array(
    [
        [-6.6, -7.5, 0, 9.8, -5.6, -70, 0, 8.9],
        [6.6, -7.5, 0, 9.8, 5.6, -70, 0, 8.9],
        [0, -6.5, 0, 10.2, 0, -70, 0, 9.4],
        [-3.5, 2.4, -1.5, 5.6, _X, _Y, 0, SHOULDER_RADIUS_CM],
        [3.5, 2.4, -1.5, 5.6, -_X, _Y, 0, SHOULDER_RADIUS_CM],
    ]
)
NECK = np.array([[0, 3.0, 0.6, 4.6, 0, 16, 0.6, 4.1]])
FACE = np.array([[0, 25.0, 2, 9.1, 0, 19.4, 2.6, 8.3], [0, 19.4, 2.6, 8.3, 0, 14.6, 5.0, 4.7]])
NOSE = np.array([[0, 21.2, 10.2, 0.8, 0, 19.4, 10.7, 1.25]])
HAIR = np.array([[-0.9, 26.8, -3.0, 10.0, 0.7, 26.9, -3.0, 10.0]])
NECK_PIVOT = np.array([0.0, 15.0, 0.0])

OBSTACLES = np.vstack([TORSO, NECK, FACE, NOSE, HAIR])
