"""Tests that bundled signs are physically feasible and that solved poses match the notation."""

import itertools
import random

import numpy as np
import pytest

from signbox.avatar.animation.handshape_interpolation import interpolate_handshapes
from signbox.avatar.animation.trajectories import compute_trajectory, compute_transition
from signbox.avatar.kinematics import arm, hand
from signbox.avatar.kinematics.attachment_points import get_arm_attachment
from signbox.avatar.kinematics.vectors import compute_overlap
from signbox.avatar.validation import compute_max_penetration, find_sign_faults
from signbox.core import paths
from signbox.notation.dictionary import load_dictionary
from signbox.notation.entry_parser import NotationEntry, read_entries
from signbox.notation.handshapes import is_handshape_name, parse_handshape
from signbox.notation.keywords import ARM_PARTS, BODY_LOCATIONS, HAND_PARTS
from signbox.notation.sign_parser import parse_sign

SIGNS = load_dictionary().signs
SHAPES = {
    name.strip().lower(): parse_handshape(entry)
    for entry in read_entries(paths.SIGNS_DIRECTORY / "handshapes.txt", is_handshape_name)
    for name in entry.name.split(",")
}


def make_sign(*lines):
    lines = [(1, *line.split(": ")) for line in lines]
    return parse_sign(NotationEntry("number test", paths.SIGNS_DIRECTORY, 1, lines), SHAPES)


def compute_wrist_paths(*lines):
    """Return wrist positions, shape (samples, arms, 3), with the weak arm unmirrored."""
    return compute_trajectory(make_sign(*lines)).states[:, :, :3] * [[1, 1, 1], [-1, 1, 1]]


def test_bundled_signs_have_no_faults():
    assert {
        name: faults for name, sign in SIGNS.items() if (faults := find_sign_faults(sign))
    } == {}


def test_joints_stay_within_human_limits():
    for name, sign in SIGNS.items():
        states = compute_trajectory(sign).states.reshape(-1, arm.FIRST_ANGLE + 22)
        wrist = np.degrees(states[:, arm.TWIST : arm.DEVIATION + 1])
        assert (wrist >= [-101, -73, -46]).all(), name
        assert (wrist <= [101, 81, 26]).all(), name
        reach_cm = np.linalg.norm(states[:, :3] - arm.SHOULDER_POSITION, axis=1)
        assert 12 < reach_cm.min() <= reach_cm.max() < arm.UPPER_ARM_CM + arm.FOREARM_CM, name
        flexions = np.degrees(states[:, arm.FIRST_ANGLE : -6]).reshape(-1, 4)[:, :3]
        assert (flexions >= [-30, -1, -6]).all(), name
        assert (flexions <= [100, 113, 86]).all(), name


def test_transitions_avoid_collisions():
    rng, signs = random.Random(0), [SIGNS[name] for name in sorted(SIGNS)]
    depths = []
    for _ in range(300):
        first, second = (compute_trajectory(sign).states for sign in rng.sample(signs, 2))
        depths.append(
            max(map(compute_max_penetration, compute_transition(first[-1], second[0], 0.4)))
        )
    assert np.mean(np.array(depths) < 1.2) > 0.99


@pytest.mark.parametrize("pair", ["TREE THROUGH", "MAXIMUM SHOWER", "PROOF DIARRHEA"])
def test_detour_avoids_other_hand(pair):
    first, second = (compute_trajectory(SIGNS[name]).states for name in pair.split())
    assert max(map(compute_max_penetration, compute_transition(first[-1], second[0], 0.4))) < 1.2


@pytest.mark.parametrize("name", sorted(SHAPES))
def test_handshape_makes_contact_without_penetration(name):
    shape = SHAPES[name]
    points, _ = hand.compute_hand_points(hand.compute_joint_angles(shape))
    capsules = hand.build_capsules(points, hand.BONES, 1.0)
    for first, second in itertools.combinations(range(hand.FIRST_THUMB_BONE, len(capsules)), 2):
        if hand.BONES[first, 4] != hand.BONES[second, 4]:
            assert compute_overlap(capsules[first], capsules[second]) < 0.75, (first, second)
    if shape.contact_joint:
        assert np.linalg.norm(points[4] - points[shape.contact_joint]) < 2.1


@pytest.mark.parametrize("pair", ["sm", "ta", "sb", "en", "vl", "ao"])
def test_thumb_avoids_fingers_during_interpolation(pair):
    start, end = (hand.compute_joint_angles(SHAPES[letter]) for letter in pair)
    for angles in interpolate_handshapes(start, end, np.linspace(0, 1, 15)):
        capsules = hand.build_capsules(hand.compute_hand_points(angles)[0], hand.BONES, 1.0)
        thumb, fingers = np.split(capsules, [hand.FIRST_THUMB_BONE, hand.FIRST_FINGER_BONE])[1:]
        assert max(compute_overlap(a, b) for a in thumb for b in fingers) < 1.2  # of a 2 cm finger


@pytest.mark.parametrize("location", ["chin", "forehead", "cheek", "nose", "chest", "shoulder"])
def test_fingertip_reaches_body_location(location):
    sign = make_sign(f"strong: 1, palm in-down, fingers up-left-in, index-tip on {location}")
    tip, _ = get_arm_attachment("index-tip", compute_trajectory(sign).states[0, 0])
    assert np.linalg.norm(tip - BODY_LOCATIONS[location][0]) < 1.5


def test_attachment_points_are_near_joints():
    state = compute_trajectory(SIGNS["digit 5"]).states[0, 0]
    joints = arm.compute_arm_points(state, 1.0)[0]
    for name in HAND_PARTS | ARM_PARTS:
        position, normal = get_arm_attachment(name, state)
        assert np.linalg.norm(joints - position, axis=1).min() < (
            5.5 if name in HAND_PARTS else 15
        ), name
        assert np.linalg.norm(normal) == pytest.approx(1), name


def test_left_and_right_use_signer_perspective():
    start = "both: S, palm down, fingers out, at neutral"
    for line, expected in [
        ("then: move right 8", [-8, 8]),
        ("then: move right 8, parallel", [-8, -8]),
        ("then weak: move left 8", [0, 8]),
    ]:
        path = compute_wrist_paths(start, line)
        assert (path[-1] - path[0])[:, 0] == pytest.approx(expected, abs=0.5)


def test_circle_follows_direction_order():
    path = compute_wrist_paths(
        "strong: S, palm down, fingers out, at neutral, circle out down 5, once"
    )[:, 0]
    assert np.ptp(path, axis=0) == pytest.approx([0, 10, 10], abs=0.6)
    assert path[:, 2].argmax() < path[:, 1].argmin() < path[:, 2].argmin()


def test_alternating_hands_move_in_antiphase():
    path = compute_wrist_paths(
        "both: S, palm left, fingers out, at neutral, shake up 4, alternating"
    )
    assert np.corrcoef(path[:, 0, 1], path[:, 1, 1])[0, 1] < -0.99


@pytest.mark.parametrize(
    ("clause", "contact_count"), [("tap", 2), ("tap, 3 times", 3), ("tap, once", 1)]
)
def test_tap_count_equals_contact_count(clause, contact_count):
    path = compute_wrist_paths(f"strong: flat, palm in, fingers left, palm on chest, {clause}")[
        :, 0, 2
    ]
    assert np.count_nonzero(np.diff((path < path.min() + 0.5).astype(int)) == 1) == contact_count


@pytest.mark.parametrize(
    ("line", "expected_fault"),
    [
        ("strong: flat, palm down, fingers out, at neutral, move out 50", "out of reach"),
        ("strong: flat, palm up, fingers in, at neutral", "no wrist turns that way"),
        ("strong: flat, palm out, fingers up, at side, move right 20", "leaves the picture"),
    ],
)
def test_validation_reports_infeasible_signs(line, expected_fault):
    assert expected_fault in " ".join(find_sign_faults(make_sign(line)))
