"""The display base class, which copies dirty regions of an unrotated surface to the panel."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import pygame

from signbox.interface.input_events import ButtonEdge, DeviceStatus, WindowClosed

DisplayEvent = ButtonEdge | DeviceStatus | WindowClosed


class Display(ABC):
    """A hot-pluggable panel with optional rotation."""

    def __init__(self, rotation: int) -> None:
        self.surface: pygame.Surface | None = None
        """The render target, or None with no screen. A new object requires a full redraw."""
        self._rotation = rotation
        self._panel: pygame.Surface | None = None

    @abstractmethod
    def poll(self, now_s: float) -> list[DisplayEvent]:
        """Detect screen changes and read the keyboard. Call before each frame."""

    @abstractmethod
    def close(self) -> None:
        """Release the screen."""

    def show(self, dirty_rects: Sequence[pygame.Rect]) -> None:
        """Copy `dirty_rects` of `surface` to the screen."""
        if not (dirty_rects and self.surface and self._panel):
            return
        rects = [rect.clip(self.surface.get_rect()) for rect in dirty_rects]
        self._flush_rects(
            [_blit_rotated(self.surface, r, self._panel, self._rotation) for r in rects if r]
        )

    @abstractmethod
    def _flush_rects(self, dirty_rects: list[pygame.Rect]) -> None:
        """Write `dirty_rects` of the panel surface to the device."""

    def _attach_panel(self, panel: pygame.Surface | None) -> None:
        self._panel = panel
        self.surface = None
        if panel:
            width, height = panel.get_size()
            size = (height, width) if self._rotation % 180 else (width, height)
            self.surface = pygame.Surface(size, depth=32)


def _blit_rotated(
    source: pygame.Surface, rect: pygame.Rect, panel: pygame.Surface, rotation: int
) -> pygame.Rect:
    """Copy `rect` of `source` to `panel`, rotated clockwise, and return the destination rect."""
    if not rotation:
        return panel.blit(source, rect, rect)
    from_right, from_bottom = source.get_width() - rect.right, source.get_height() - rect.bottom
    corner = {
        90: (from_bottom, rect.left),
        180: (from_right, from_bottom),
        270: (rect.top, from_right),
    }[rotation]
    return panel.blit(pygame.transform.rotate(source.subsurface(rect), -rotation), corner)
