"""Tests of animation timing, continuity and facial expression."""

import itertools

import numpy as np
import pytest

from signbox.avatar.animation.animator import Animator
from signbox.avatar.animation.expression import CHANNELS
from signbox.avatar.kinematics.pose import REST_POSE
from signbox.notation.dictionary import load_dictionary
from signbox.notation.schedule import Schedule
from signbox.notation.steps import NonmanualMarker, Step

DICTIONARY = load_dictionary()
SENTENCE = [Step(name) for name in ("HELLO", "YOUR", "NAME", "WHAT", "PLEASE", "HELP")]


def make_animator(steps, *speeds):
    return Animator(Schedule(DICTIONARY, steps, *speeds))


def make_letter_steps(word):
    return [Step(f"letter {c}", ends_word=i == len(word) - 1) for i, c in enumerate(word)]


def sample_poses(animator, start_s, end_s, step_s=0.01):
    return [animator.compute_pose(time_s) for time_s in np.arange(start_s, end_s, step_s)]


def get_hold_pose(animator, index):
    return animator.compute_pose(animator.timings[index].hold_s)


def test_timings_are_contiguous_and_include_holds():
    animator = make_animator(SENTENCE + make_letter_steps("JAZZ"))
    assert animator.timings[0].start_s == 0
    for timing, next_timing in itertools.pairwise(animator.timings):
        assert (
            timing.start_s < timing.stroke_s <= timing.hold_s < timing.end_s == next_timing.start_s
        )
    assert animator.compute_pose(-1) is animator.compute_pose(animator.duration_s) is REST_POSE


def test_empty_schedule_has_zero_duration():
    assert make_animator([]).duration_s == 0


def test_sentence_is_continuous_without_rest_pose():
    animator = make_animator(SENTENCE + make_letter_steps("JAZZ"))
    all_poses = sample_poses(animator, -0.05, animator.duration_s + 0.05)
    joints = np.array([[pose.compute_arm_points(hand)[0] for hand in (0, 1)] for pose in all_poses])
    assert np.linalg.norm(np.diff(joints, axis=0), axis=-1).max() < 5
    signing_poses = sample_poses(animator, animator.timings[0].stroke_s, animator.timings[-1].end_s)
    assert min(pose.compute_arm_points(0)[0][0, 1] for pose in signing_poses) > -30


def test_signing_and_spelling_speeds_are_independent():
    def get_duration_s(steps, *speeds):
        return make_animator(steps, *speeds).duration_s

    assert get_duration_s(SENTENCE, 0.5, 4.0) == pytest.approx(
        2 * get_duration_s(SENTENCE, 1.0, 1.0)
    )
    timings = make_animator(make_letter_steps("BOAT"), 0.5, 4.0).timings
    assert timings[2].end_s - timings[1].end_s == pytest.approx(1 / 4)


def test_letter_hold_is_static():
    animator = make_animator(make_letter_steps("AM"))
    timing = animator.timings[0]
    frames = sample_poses(animator, timing.hold_s, timing.end_s)
    assert len(frames) > 20
    assert all(np.array_equal(pose.arms, frames[0].arms) for pose in frames)


def test_double_letter_slides_outward():
    animator = make_animator(make_letter_steps("ANNA"))
    wrists = [get_hold_pose(animator, index).arms[0, 0] for index in range(4)]
    assert wrists[2] < wrists[1] - 4
    assert wrists[3] == wrists[0]


def test_repeated_digit_alternates_position():
    animator = make_animator([Step("digit 0", ends_word=False)] * 6)
    wrists = np.array([get_hold_pose(animator, index).arms[0, 0] for index in range(6)])
    assert np.abs(np.diff(wrists)).min() > 3
    assert np.ptp(wrists) < 7


def test_z_is_traced_from_signer_perspective():
    trail = get_hold_pose(make_animator(make_letter_steps("Z")), 0).trail
    assert trail[-1, 0] < trail[0, 0] - 5  # ends toward the signer's right
    assert trail[-1, 1] < trail[0, 1] - 5


def test_nonmanual_markers_set_face_channels():
    def sample_channel(marker, name):
        animator = make_animator([Step("WANT", marker)] * 2)
        frames = sample_poses(animator, animator.timings[0].stroke_s, animator.timings[1].end_s)
        return np.array([pose.face[CHANNELS.index(name)] for pose in frames])

    assert sample_channel(NonmanualMarker.YES_NO_QUESTION, "lift").min() > 0.9
    assert sample_channel(NonmanualMarker.WH_QUESTION, "frown").min() > 0.9
    assert np.ptp(sample_channel(NonmanualMarker.NEGATION, "yaw")) > 20
    assert not sample_channel(NonmanualMarker.STATEMENT, "yaw").any()


@pytest.mark.parametrize(
    ("name", "expected_sign"),
    [("LEFT-DIRECTION", 1), ("RIGHT-DIRECTION", -1), ("WEST", 1), ("EAST", -1)],
)
@pytest.mark.parametrize("left_handed", [False, True])
def test_direction_is_independent_of_handedness(name, expected_sign, left_handed):
    animator = Animator(Schedule(DICTIONARY, [Step(name)]), left_handed)
    start, end = animator.compute_pose(animator.timings[0].stroke_s), get_hold_pose(animator, 0)
    displacement = sum(
        end.compute_arm_points(hand)[0][9, 0] - start.compute_arm_points(hand)[0][9, 0]
        for hand in (0, 1)
    )
    assert displacement * expected_sign * (-1 if left_handed else 1) > 5  # mirrored if left-handed
