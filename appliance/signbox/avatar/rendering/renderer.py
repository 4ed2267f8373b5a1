"""Rendering of the avatar, and of a close-up of its hand, on a pygame surface."""

import functools

import numpy as np
import pygame

from signbox.avatar.animation.animator import make_warm_up_pose
from signbox.avatar.kinematics.pose import Pose
from signbox.avatar.rendering import head_geometry
from signbox.avatar.rendering.arm_geometry import build_arm_decals, build_arm_solids
from signbox.avatar.rendering.canvas import Canvas, Primitive
from signbox.avatar.rendering.palette import PALETTES, STRONG_ARM, WEAK_ARM
from signbox.avatar.rendering.projection import (
    compute_focus,
    get_pixels_per_cm,
    make_avatar_camera,
    make_close_up_camera,
    project_points,
)
from signbox.core.arrays import Float64Array
from signbox.notation.keywords import STRONG, WEAK

BACKGROUND = (222, 232, 238)
_TRAIL_COLOUR = (226, 84, 20)


class AvatarRenderer:
    """Renders one avatar. Not thread-safe: buffers are reused between frames."""

    def __init__(
        self,
        skin_tone: str = "medium",
        left_handed: bool = False,
        background: tuple[int, int, int] = BACKGROUND,
    ) -> None:
        self._palette = PALETTES[skin_tone]
        self._is_mirrored = left_handed
        self._background = background
        self._get_canvas = functools.lru_cache(maxsize=4)(self._create_canvas)
        self._get_head = functools.lru_cache(maxsize=1)(self._build_head)

    def warm_up(self) -> None:
        """Load the compiled kernels, so that they do not delay the first sentence."""
        self.draw(pygame.Surface((32, 32)), pygame.Rect(0, 0, 32, 32), make_warm_up_pose())

    def draw(
        self,
        surface: pygame.Surface,
        rect: pygame.Rect,
        pose: Pose,
        *,
        is_incremental: bool = False,
    ) -> pygame.Rect:
        """Draw `pose` from the waist up in `rect`, and return the region that changed.

        Set `is_incremental` if `rect` still contains the previous frame, to copy only the changes.
        """
        if not rect:
            return rect
        camera = make_avatar_camera(*rect.size, is_mirrored=self._is_mirrored)
        primitives = [
            self._get_head(pose.face.tobytes()),
            self._build_arm(pose, STRONG),
            self._build_arm(pose, WEAK),
        ]
        canvas = self._get_canvas(rect.size, True)
        canvas.draw(camera, primitives)
        return _blit_with_trail(canvas, surface, rect, camera, pose.trail, is_incremental)

    def draw_hand(
        self,
        surface: pygame.Surface,
        rect: pygame.Rect,
        pose: Pose,
        *,
        is_incremental: bool = False,
    ) -> pygame.Rect:
        """Draw a close-up of the strong hand. Parameters and result are as for `draw`."""
        if not rect:
            return rect
        focus = (
            compute_focus(pose.compute_arm_points(STRONG)[0][:21])
            if pose.focus is None
            else pose.focus
        )
        camera = make_close_up_camera(*rect.size, focus, is_mirrored=self._is_mirrored)
        solids, decals = self._build_arm(pose, STRONG)
        canvas = self._get_canvas(rect.size, False)
        canvas.draw(camera, [(solids[1:], decals)])
        return _blit_with_trail(canvas, surface, rect, camera, pose.trail, is_incremental)

    def _build_head(self, face: bytes) -> Primitive:
        return head_geometry.build_head(self._palette, np.frombuffer(face))

    def _build_arm(self, pose: Pose, hand: int) -> Primitive:
        points, pads = pose.compute_arm_points(hand)
        part, palette = WEAK_ARM if hand == WEAK else STRONG_ARM, self._palette
        colours = float(palette.nail), float(palette.skin_shadow), float(palette.trim)
        return build_arm_solids(points, pads, part), build_arm_decals(points, pads, part, colours)

    def _create_canvas(self, size: tuple[int, int], has_torso: bool) -> Canvas:
        canvas = Canvas(size, self._background, self._palette.build_ramps())
        if has_torso:
            canvas.draw(
                make_avatar_camera(*size, is_mirrored=self._is_mirrored),
                [head_geometry.build_torso(self._palette)],
            )
            canvas.save_static_layer()
        return canvas


def _blit_with_trail(
    canvas: Canvas,
    surface: pygame.Surface,
    rect: pygame.Rect,
    camera: Float64Array,
    trail: Float64Array | None,
    is_incremental: bool,
) -> pygame.Rect:
    changed_rect = canvas.blit(surface, rect, is_full_copy=not is_incremental or trail is not None)
    if trail is not None:
        path = project_points(camera, trail)[:, :2]
        clip = surface.get_clip()
        surface.set_clip(rect.clip(clip))
        draw_path(surface, path + rect.topleft, 0.36 * get_pixels_per_cm(camera))
        surface.set_clip(clip)
        canvas.invalidate()
    return changed_rect


def draw_path(surface: pygame.Surface, path: Float64Array, radius_px: float) -> None:
    """Draw `path` as a trail of dots whose radius increases toward the end."""
    distances = np.r_[0, np.linalg.norm(np.diff(path, axis=0), axis=1).cumsum()]
    dots = np.arange(0, distances[-1], 2.7 * radius_px)
    radii = np.maximum(radius_px * np.linspace(0.7, 1.15, len(dots)), 1.0)
    xs, ys = (np.interp(dots, distances, axis).tolist() for axis in path.T)
    for x, y, radius in zip(xs, ys, radii.tolist(), strict=True):
        pygame.draw.aacircle(surface, _TRAIL_COLOUR, (x, y), radius)
