"""Real SDL, with the dummy driver replacing KMSDRM and a directory replacing /sys/class/drm."""

import os

import pygame
import pytest

from signbox.core.errors import UserError
from signbox.hardware import faults, sdl
from signbox.hardware.sdl import Kiosk, Window
from signbox.interface.input_events import ButtonEdge, WindowClosed


@pytest.fixture(autouse=True)
def no_desktop(tmp_path, monkeypatch):
    variable_names = ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER", "SDL_RENDER_DRIVER")
    for name in variable_names:
        monkeypatch.setenv(name, "")  # so that monkeypatch also undoes the values set by `Kiosk`
        monkeypatch.delenv(name)
    monkeypatch.setattr(sdl, "DRM_DIRECTORY", tmp_path)
    pygame.display.quit()
    yield
    pygame.display.quit()


@pytest.fixture
def set_hdmi_modes(tmp_path):
    def set_modes(modes):
        port = tmp_path / "card1-HDMI-A-1"
        port.mkdir(exist_ok=True)
        (port / "status").write_text("connected\n" if modes else "disconnected\n")
        (port / "modes").write_text(modes)

    return set_modes


@pytest.fixture
def kiosk(monkeypatch):
    kiosk = Kiosk(0)
    assert os.environ["SDL_VIDEODRIVER"] == "kmsdrm", "other drivers may render offscreen"
    assert os.environ["SDL_RENDER_DRIVER"] == "opengles2", "other renderers may draw only black"
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    return kiosk


def press_key(key, mod=0):
    for event_type in (pygame.KEYDOWN, pygame.KEYUP):
        pygame.event.post(pygame.Event(event_type, key=key, mod=mod))


def test_kiosk_handles_hotplug(kiosk, set_hdmi_modes):
    set_hdmi_modes("")
    assert (kiosk.poll(0)[0].fault, kiosk.surface) == (faults.NO_SCREEN, None)
    set_hdmi_modes("800x480\n")
    assert kiosk.poll(1)[0].fault is None
    kiosk.show([kiosk.surface.fill("red")])
    assert pygame.display.get_surface().get_at((5, 5)) == pygame.Color("red")
    first_surface = kiosk.surface
    assert (kiosk.poll(20), kiosk.surface) == ([], first_surface)
    set_hdmi_modes("1920x1080\n")
    assert kiosk.poll(21)[0].fault is None
    assert kiosk.surface is not first_surface
    set_hdmi_modes("")
    assert (kiosk.poll(22)[0].fault, kiosk.surface) == (faults.NO_SCREEN, None)


def test_driver_failure_is_reported_and_retried(kiosk, set_hdmi_modes, monkeypatch):
    set_hdmi_modes("800x480\n")
    monkeypatch.setenv("SDL_VIDEODRIVER", "absent")
    assert "absent not available" in kiosk.poll(0)[0].fault.remedy
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    assert kiosk.poll(10)[0].fault is None


def test_no_key_closes_kiosk(kiosk, set_hdmi_modes):
    set_hdmi_modes("800x480\n")
    kiosk.poll(0)
    for key in (getattr(pygame, name) for name in dir(pygame) if name.startswith("K_")):
        press_key(key, pygame.KMOD_CTRL | pygame.KMOD_ALT)
    pygame.event.post(pygame.Event(pygame.QUIT))
    assert kiosk.poll(0.5) == [ButtonEdge(True, 0.5), ButtonEdge(False, 0.5)]  # the space bar


def test_window_maps_space_to_button_and_escape_to_close(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    window = Window()
    window.poll(0)
    for key in (pygame.K_a, pygame.K_SPACE, pygame.K_ESCAPE):
        press_key(key)
    assert window.poll(1)[:3] == [ButtonEdge(True, 1), ButtonEdge(False, 1), WindowClosed()]


def test_window_without_desktop_raises():
    with pytest.raises(UserError, match="no desktop"):
        Window()
