"""Tests of avatar and close-up rendering."""

import itertools

import numpy as np
import pygame
import pytest

from signbox.avatar.animation.animator import Animator
from signbox.avatar.kinematics.pose import REST_POSE
from signbox.avatar.landmark_export import compute_landmarks
from signbox.avatar.rendering.palette import PALETTES
from signbox.avatar.rendering.renderer import BACKGROUND, AvatarRenderer
from signbox.notation.dictionary import load_dictionary
from signbox.notation.schedule import Schedule
from signbox.notation.steps import Step

DICTIONARY = load_dictionary()


def make_animator(steps, *speeds):
    return Animator(Schedule(DICTIONARY, steps, *speeds))


def get_hold_pose(name):
    animator = make_animator([Step(name)])
    return animator.compute_pose(animator.timings[0].hold_s)


def render_pixels(draw, pose, size=(240, 240)):
    surface = pygame.Surface(size)
    draw(surface, surface.get_rect(), pose)
    return pygame.surfarray.array3d(surface).astype(int)


def test_frame_is_independent_of_previous_frame():
    renderer = AvatarRenderer()
    names = ("HELP", "letter Z", "letter A", "SORRY", "NO", "WHAT", "THANK-YOU")
    animator = make_animator([Step(name) for name in names])
    for time_s in np.arange(0, animator.duration_s + 0.2, 0.13):
        pose = animator.compute_pose(time_s)
        assert np.array_equal(
            render_pixels(renderer.draw, pose), render_pixels(AvatarRenderer().draw, pose)
        )
        assert np.array_equal(
            render_pixels(renderer.draw_hand, pose), render_pixels(AvatarRenderer().draw_hand, pose)
        )


@pytest.mark.parametrize("size", [(1, 1), (0, 5), (17, 300), (301, 16), (159, 160)])
def test_draw_fills_exactly_its_rect(size):
    renderer, rect = AvatarRenderer(), pygame.Rect((5, 5), size)
    for draw in (renderer.draw, renderer.draw_hand):
        surface = pygame.Surface((320, 320))
        surface.fill("magenta")
        draw(surface, rect, get_hold_pose("letter J"))
        is_drawn = (pygame.surfarray.array3d(surface) != (255, 0, 255)).any(2)
        assert is_drawn.sum() == is_drawn[5 : rect.right, 5 : rect.bottom].sum() == rect.w * rect.h


def test_letters_are_distinct_at_low_resolution():
    renderer = AvatarRenderer()
    images = {
        letter: render_pixels(renderer.draw_hand, get_hold_pose(f"letter {letter}"))
        for letter in "AEMNSTUVRK"
    }
    for first, second in itertools.combinations(images, 2):
        changed = np.abs(images[first] - images[second]).max(2) > 60
        assert changed.sum() > 1000, (first, second)


def test_close_up_does_not_crop_letters_or_digits():
    renderer = AvatarRenderer()
    for sign in DICTIONARY.signs.values():
        if sign.is_spelled:
            pixels = render_pixels(renderer.draw_hand, get_hold_pose(sign.name))
            # The forearm enters from the bottom or left edge.
            assert (pixels[:, 0] == BACKGROUND).all(), sign.name
            assert (pixels[-1] == BACKGROUND).all(), sign.name


def test_left_handed_avatar_is_mirrored():
    pose = get_hold_pose("letter L")
    right, left = (
        (render_pixels(AvatarRenderer(left_handed=left_handed).draw, pose) != BACKGROUND).any(2)
        for left_handed in (False, True)
    )
    assert (right != left[::-1]).mean() < 0.01
    assert (right != left).mean() > 0.05


@pytest.mark.parametrize("skin_tone", PALETTES)
def test_hand_contrasts_with_shirt(skin_tone):
    renderer = AvatarRenderer(skin_tone=skin_tone)
    shirt, hand = (
        render_pixels(renderer.draw, pose)[112:122, 140:146]
        for pose in (REST_POSE, get_hold_pose("MY"))
    )
    dark, light = sorted(
        ((region / 255) ** 2.2 @ [0.21, 0.72, 0.07]).mean() for region in (shirt, hand)
    )
    assert (light + 0.05) / (dark + 0.05) > 2.0


def test_landmarks_match_rendered_joints():
    animator = make_animator([Step("digit 5")])
    arrays, frame = compute_landmarks(animator), 14
    assert arrays["pose"].shape[1:] == (17, 3)
    assert arrays["pose"][frame, 12, 0] < arrays["pose"][frame, 0, 0] < arrays["pose"][frame, 11, 0]
    pixels = render_pixels(
        AvatarRenderer().draw, animator.compute_pose(frame / 25), tuple(arrays["size"])
    )
    x, y = (arrays["right"][frame, :, :2] * arrays["size"]).astype(int).T
    assert (pixels[x, y, 0] > pixels[x, y, 2] + 30).all()  # skin, not shirt or background
