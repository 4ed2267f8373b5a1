"""The widget that shows the avatar or a site's clip, and the close-up of the hand."""

import io
from collections.abc import Hashable
from dataclasses import dataclass

import pygame
from pygame import Rect

from signbox.avatar.animation.animator import Animator
from signbox.avatar.kinematics.pose import REST_POSE, Pose
from signbox.avatar.rendering.renderer import AvatarRenderer
from signbox.notation.schedule import Schedule
from signbox.playback.timeline import Cue, Scene, Timeline
from signbox.screen import shapes, strings, theme
from signbox.screen.layout import Layout
from signbox.screen.painter import Painter
from signbox.settings import Settings


@dataclass(frozen=True)
class AvatarFrame:
    """An avatar pose or clip frame at one instant. Frames with equal keys render identically."""

    key: Hashable = None
    hand_key: Hashable = None
    pose: Pose = REST_POSE
    jpeg: memoryview | None = None


class AvatarView:
    """Source and renderer of `AvatarFrame` objects."""

    def __init__(self, settings: Settings) -> None:
        self.renderer = AvatarRenderer(
            skin_tone=settings.skin_tone,
            left_handed=settings.left_handed,
            background=theme.AVATAR_BACKGROUND,
        )
        self._left_handed = settings.left_handed
        self._animator: Animator | None = None

    def get_frame(self, scene: Scene, position_s: float) -> AvatarFrame:
        source, time_s = scene.source, scene.to_source_time(position_s)
        if not isinstance(source, Schedule):
            self.clear()
            if source is None:
                return AvatarFrame()
            frame_index = source.get_frame_index(time_s)
            return AvatarFrame((source, frame_index), jpeg=source.frames[frame_index])
        pose = self._get_animator(source).compute_pose(time_s)
        # Key by value, so that a held letter is drawn once.
        hand_arrays = pose.arms, pose.focus, pose.trail
        hand_key = tuple(None if array is None else array.tobytes() for array in hand_arrays)
        return AvatarFrame((hand_key, pose.face.tobytes()), hand_key, pose)

    def clear(self) -> None:
        """Release the last sentence's steps, which may spell a person's name."""
        self._animator = None

    def get_keyframe_times(self, timeline: Timeline, cue: Cue) -> list[float]:
        """Return the keyframe times of `cue` in seconds, for a keyframe strip."""
        scene = timeline.find_scene(cue.start_s)
        if isinstance(scene.source, Schedule):
            times_s = self._get_animator(scene.source).get_keyframe_times(cue.step_index)
            return [scene.start_s + time_s for time_s in times_s]
        fractions = (0.2, 0.5, 0.8) if scene.source and len(scene.source.frames) > 1 else (0.5,)
        return [cue.start_s + fraction * (cue.end_s - cue.start_s) for fraction in fractions]

    def draw(
        self,
        surface: pygame.Surface,
        rect: Rect,
        avatar_frame: AvatarFrame,
        *,
        is_incremental: bool = False,
    ) -> Rect:
        """Draw `avatar_frame` and return the dirty rectangle.

        `is_incremental` means that `rect` still contains the avatar's previous frame.
        """
        if avatar_frame.jpeg is None:
            return self.renderer.draw(
                surface, rect, avatar_frame.pose, is_incremental=is_incremental
            )
        frame = pygame.image.load(io.BytesIO(avatar_frame.jpeg), "frame.jpg").convert(surface)
        target_rect = frame.get_rect().fit(rect)  # never cropped: a hand may be at the very edge
        surface.fill(theme.CLIP_BACKGROUND, rect)
        # Scale directly into `surface`: an intermediate surface costs more than the scaling.
        pygame.transform.smoothscale(frame, target_rect.size, surface.subsurface(target_rect))
        return rect

    def _get_animator(self, schedule: Schedule) -> Animator:
        if self._animator is None or self._animator.schedule is not schedule:
            self._animator = Animator(schedule, self._left_handed)
        return self._animator


def get_close_up_rects(layout: Layout) -> tuple[Rect, Rect]:
    """Return the rectangles of the hand close-up, next to the avatar, and of its letter."""
    rect, gap = layout.close_up, layout.to_pixels(12)
    if rect.width > rect.height:
        side = rect.height - gap
        hand = Rect(rect.right - gap - side, rect.top, side, side)
        return hand, Rect(rect.topleft, (hand.left - rect.left, side))
    side = min(rect.width - gap, round(0.72 * rect.height))
    hand = Rect(rect.left, rect.top + gap, side, side)
    return hand, Rect(hand.bottomleft, (side, rect.bottom - hand.bottom))


def draw_symbol(painter: Painter, rect: Rect, symbol: str) -> None:
    """Draw `symbol`, the letter being fingerspelled, as large as `rect` allows."""
    painter.surface.fill(theme.BACKGROUND, rect)
    size = 0.7 * min(rect.size) / painter.layout.unit
    label = painter.render_label(symbol, size, theme.HIGHLIGHT)
    painter.surface.blit(label, label.get_rect(center=rect.center))


def render_replay_badge(painter: Painter) -> pygame.Surface:
    """Render the badge that overlays a corner of the avatar during a replay."""
    to_pixels = painter.layout.to_pixels
    label = painter.render_label(strings.REPLAY, 18, theme.WHITE)
    badge = pygame.Surface(
        (label.get_width() + to_pixels(54), label.get_height() + to_pixels(12)), pygame.SRCALPHA
    )
    rect = badge.get_rect()
    shapes.draw_rounded_rect(badge, rect, theme.BACKGROUND, rect.height)
    icon = shapes.render_icon("again", to_pixels(20), theme.HIGHLIGHT)
    badge.blit(icon, icon.get_rect(midleft=(to_pixels(12), rect.centery)))
    badge.blit(label, label.get_rect(midleft=(to_pixels(40), rect.centery)))
    return badge
