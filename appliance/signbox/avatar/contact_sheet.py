"""Contact sheets for review: one row of keyframes per sign, with the hand trajectories."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pygame

from signbox.avatar.animation.animator import Animator
from signbox.avatar.rendering.projection import make_avatar_camera, project_points
from signbox.avatar.rendering.renderer import BACKGROUND, AvatarRenderer, draw_path
from signbox.notation.keywords import STRONG, WEAK
from signbox.notation.sign_parser import Sign

N_FRAMES = 4
SIGNS_PER_SHEET = 16
_FRAME_PX, _HEADING_PX, _GUTTER_PX = 220, 42, 14
_TEXT_COLOUR, _NOTE_COLOUR = (20, 28, 36), (84, 96, 108)
_MIDDLE_FINGER = 10


def render_keyframes(renderer: AvatarRenderer, sign: Sign, size_px: int) -> pygame.Surface:
    """Return a row of keyframes of `sign`. The last keyframe shows the hand trajectories."""
    animator = Animator.from_sign(sign)
    times = animator.get_keyframe_times(0)
    indices = np.linspace(0, len(times) - 1, min(len(times), N_FRAMES)).round().astype(int)
    row = pygame.Surface((N_FRAMES * size_px, size_px))
    row.fill(BACKGROUND)
    rect = pygame.Rect(0, 0, size_px, size_px)
    for column, index in enumerate(indices):
        rect.x = column * size_px
        renderer.draw(row, rect, animator.compute_pose(times[index]))
    poses = [animator.compute_pose(time_s) for time_s in np.linspace(times[0], times[-1], 60)]
    for hand in () if sign.trace else (STRONG, WEAK):
        path = np.array([pose.compute_arm_points(hand)[0][_MIDDLE_FINGER] for pose in poses])
        path = project_points(make_avatar_camera(size_px, size_px), path)
        draw_path(row.subsurface(rect), path[:, :2], size_px / 125)
    if len(indices) < N_FRAMES:
        renderer.draw_hand(row, rect.move(size_px, 0), replace(poses[-1], focus=None, trail=None))
    return row


def draw_sheet(signs: Sequence[Sign]) -> pygame.Surface:
    """Return a sheet of each sign's name, words, sources and keyframes, in row-major order."""
    pygame.font.init()
    title_font, note_font = pygame.Font(None, 26), pygame.Font(None, 18)
    n_columns = 1 if len(signs) < 6 else 2
    width, height = N_FRAMES * _FRAME_PX + _GUTTER_PX, _FRAME_PX + _HEADING_PX + _GUTTER_PX
    sheet = pygame.Surface((n_columns * width, max(-(-len(signs) // n_columns), 1) * height))
    sheet.fill("white")
    renderer = AvatarRenderer()
    for index, sign in enumerate(signs):
        x, y = index % n_columns * width + _GUTTER_PX // 2, index // n_columns * height + 6
        title = f"{sign.name}    {', '.join(sign.words)}"
        note = "   ".join(filter(None, [sign.meaning, f"{sign.status}: {'; '.join(sign.sources)}"]))
        cell = sheet.subsurface((x, y, N_FRAMES * _FRAME_PX, _HEADING_PX + _FRAME_PX))
        cell.blit(title_font.render(title, True, _TEXT_COLOUR), (0, 2))
        cell.blit(note_font.render(note, True, _NOTE_COLOUR), (0, 24))
        cell.blit(render_keyframes(renderer, sign, _FRAME_PX), (0, _HEADING_PX))
    return sheet
