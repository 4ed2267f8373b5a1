"""SDL displays: a desktop window, and HDMI without a desktop. The space bar acts as the button."""

import contextlib
import os
from pathlib import Path

import pygame

from signbox.core.errors import UserError
from signbox.hardware import faults
from signbox.hardware.display import Display, DisplayEvent
from signbox.interface.input_events import ButtonEdge, DeviceStatus, WindowClosed

DRM_DIRECTORY = Path("/sys/class/drm")
WINDOW_SIZE = (1024, 600)
MAX_RESOLUTION = (1920, 1200)
_MIN_WINDOW_SIDE_PX = 120
_PROBE_INTERVAL_S = 1.0
_RETRY_INTERVAL_S = 5.0


def has_desktop() -> bool:
    """Return whether a window would be visible. With no screen, SDL still succeeds offscreen."""
    if not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        return False
    try:
        pygame.display.init()
    except pygame.error:
        return False
    return pygame.display.get_driver() in ("x11", "wayland")


class _SdlDisplay(Display):
    def close(self) -> None:
        self._attach_panel(None)
        pygame.display.quit()

    def _flush_rects(self, dirty_rects: list[pygame.Rect]) -> None:
        pygame.display.update(dirty_rects)

    def _open_display(self, size: tuple[int, int], flags: int) -> DeviceStatus:
        pygame.display.set_caption("Signbox (the space bar is the button)")
        self._attach_panel(pygame.display.set_mode(size, flags))
        pygame.mouse.set_visible(not flags & pygame.FULLSCREEN)
        pygame.key.stop_text_input()  # otherwise an input method would consume the space bar
        width, height = pygame.display.get_window_size()
        return DeviceStatus("screen", name=f"{width}x{height}, {pygame.display.get_driver()}")

    def _read_input(self, now_s: float) -> list[DisplayEvent]:
        events: list[DisplayEvent] = []
        for event in pygame.event.get():
            key = getattr(event, "key", None)
            if key == pygame.K_SPACE:
                events.append(ButtonEdge(event.type == pygame.KEYDOWN, now_s))
            elif event.type == pygame.QUIT or key == pygame.K_ESCAPE:
                events.append(WindowClosed())
            elif event.type == pygame.WINDOWSIZECHANGED:
                if (
                    min(event.x, event.y) >= _MIN_WINDOW_SIDE_PX
                ):  # a smaller window crops the surface
                    self._attach_panel(pygame.display.get_surface())
            elif event.type == pygame.WINDOWEXPOSED:
                pygame.display.flip()
        return events


class Window(_SdlDisplay):
    """A window on a desktop, which Escape closes."""

    def __init__(self, rotation: int = 0, *, fullscreen: bool = False) -> None:
        super().__init__(rotation)
        if not (has_desktop() or os.environ.get("SDL_VIDEODRIVER")):
            raise UserError("there is no desktop to open a window on; `signbox demo` makes a video")
        self._mode = ((0, 0), pygame.FULLSCREEN) if fullscreen else (WINDOW_SIZE, pygame.RESIZABLE)

    def poll(self, now_s: float) -> list[DisplayEvent]:
        if self.surface:
            return self._read_input(now_s)
        try:
            pygame.display.init()
            return [self._open_display(*self._mode)]
        except pygame.error as error:
            raise UserError(f"cannot open a window: {error}") from None


class Kiosk(_SdlDisplay):
    """A fullscreen HDMI display, through KMSDRM. No key closes it."""

    def __init__(self, rotation: int) -> None:
        super().__init__(rotation)
        self._needs_connector = os.environ.setdefault("SDL_VIDEODRIVER", "kmsdrm") == "kmsdrm"
        os.environ.setdefault("SDL_RENDER_DRIVER", "opengles2")  # opengl draws black without libGL
        self._screens: list[str] | None = None
        self._next_probe_s = self._next_retry_s = 0.0

    def poll(self, now_s: float) -> list[DisplayEvent]:
        events: list[DisplayEvent] = []
        if now_s >= self._next_probe_s:
            self._next_probe_s = now_s + _PROBE_INTERVAL_S
            screens = _list_connected_screens()
            # SDL does not detect a screen that is connected late or replaced.
            if screens != self._screens or (not self.surface and now_s >= self._next_retry_s):
                self._screens = screens
                self._next_retry_s = now_s + _RETRY_INTERVAL_S
                events.append(self._restart_display())
        if self.surface:
            events += [
                event for event in self._read_input(now_s) if not isinstance(event, WindowClosed)
            ]
        return events

    def _flush_rects(self, dirty_rects: list[pygame.Rect]) -> None:
        try:
            super()._flush_rects(dirty_rects)
        except pygame.error:
            self.close()

    def _restart_display(self) -> DeviceStatus:
        self.close()
        if self._needs_connector and not self._screens:
            return DeviceStatus("screen", faults.NO_SCREEN)
        try:
            pygame.display.init()
            return self._open_display(_choose_resolution(), pygame.FULLSCREEN)
        except pygame.error as error:
            self.close()
            return DeviceStatus("screen", faults.describe_screen_failure(str(error)))


def _list_connected_screens() -> list[str]:
    """Return each connected screen's connector and modes, which change when it is replaced."""
    screens = []
    for status_path in sorted(DRM_DIRECTORY.glob("card*-*/status")):
        with contextlib.suppress(OSError):
            if status_path.read_text().strip() == "connected":
                screens.append(
                    f"{status_path.parent.name} {status_path.with_name('modes').read_text()}"
                )
    return screens


def _choose_resolution() -> tuple[int, int]:
    """Return the native resolution, or the first mode within `MAX_RESOLUTION`, a Pi's limit."""
    sizes = [pygame.display.get_desktop_sizes()[0], *pygame.display.list_modes()]
    supported_sizes = (
        s for s in sizes if max(s) <= MAX_RESOLUTION[0] and min(s) <= MAX_RESOLUTION[1]
    )
    return next(supported_sizes, sizes[0])
