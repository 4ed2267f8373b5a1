import ctypes
import errno
import fcntl

import numpy as np
import pygame
import pytest

from signbox.hardware import faults, framebuffer
from signbox.hardware.framebuffer import Framebuffer

WIDTH, HEIGHT, PADDING_BYTES = 15, 9, 14
# Bits per pixel, then the offset and length of red, green and blue.
RGB565 = (16, 11, 5, 5, 6, 0, 5)
XRGB8888 = (32, 16, 8, 8, 8, 0, 8)
XBGR8888 = (32, 0, 8, 8, 8, 16, 8)


class FixedInfo(ctypes.Structure):
    _fields_ = (
        ("id", ctypes.c_char * 16),
        ("smem_start", ctypes.c_ulong),
        ("smem_len_type_aux_visual", ctypes.c_uint32 * 4),
        ("pan_steps", ctypes.c_uint16 * 3),
        ("line_length", ctypes.c_uint32),
    )


@pytest.fixture
def plug_in(tmp_path, monkeypatch):
    """A function that creates a fake framebuffer file and returns a reader of its pixels."""
    monkeypatch.setattr(framebuffer, "DEVICE_DIRECTORY", tmp_path)

    def plug_in(layout, name="fb1"):
        bits_per_pixel, *fields = layout
        bitfields = list(zip(fields[::2], fields[1::2], strict=True))
        stride = WIDTH * bits_per_pixel // 8 + PADDING_BYTES
        path = tmp_path / name
        path.write_bytes(bytes(stride * HEIGHT * 2))
        variable_info = [WIDTH, HEIGHT, WIDTH, HEIGHT * 2, 0, 0, bits_per_pixel, 0]
        variable_info += [number for bitfield in bitfields for number in (*bitfield, 0)]
        responses = {
            0x4600: np.uint32(variable_info).tobytes(),
            0x4602: FixedInfo(line_length=stride),
        }

        def handle_ioctl(_file, request, buffer):
            if len(buffer) < {0x4600: 160, 0x4602: 80}[request]:
                raise OSError(errno.EFAULT, "Bad address")
            return bytes(responses[request]).ljust(len(buffer), b"\0")

        def read_pixels():
            rows = np.fromfile(path, np.uint8).reshape(HEIGHT * 2, stride)
            assert not rows[HEIGHT:].any()
            assert not rows[:, -PADDING_BYTES:].any()
            pixels = rows[:HEIGHT, :-PADDING_BYTES].copy().view(f"u{bits_per_pixel // 8}")
            return np.dstack(
                [(pixels >> offset) % (1 << length) << 8 - length for offset, length in bitfields]
            )

        monkeypatch.setattr(fcntl, "ioctl", handle_ioctl)
        return read_pixels

    return plug_in


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
@pytest.mark.parametrize("layout", [RGB565, XRGB8888, XBGR8888])
def test_pixels_match_with_rotation_and_row_padding(plug_in, layout, rotation):
    read_pixels = plug_in(layout)
    display = Framebuffer("framebuffer", rotation)
    assert display.poll(0)[0].fault is None
    surface = display.surface
    colours = np.random.default_rng(0).integers(0, 32, (*surface.get_size(), 3)) * 8
    pygame.surfarray.blit_array(surface, colours)
    display.show([surface.get_rect()])
    rects = [pygame.Rect(1, 2, 3, 2), pygame.Rect(6, 7, 50, 50)]
    display.show([surface.fill((248, 0, 64), rect) and rect for rect in rects])
    unrotated = pygame.surfarray.array3d(surface).swapaxes(0, 1)
    assert (read_pixels() == np.rot90(unrotated, -rotation // 90)).all()
    display.close()


def test_framebuffer_handles_hotplug(plug_in, tmp_path):
    display = Framebuffer("framebuffer", 0)
    assert (display.poll(0)[0].fault, display.surface) == (faults.NO_SCREEN, None)
    plug_in(XRGB8888, "fb0")
    assert display.poll(1)[0].name == f"15x9, {tmp_path}/fb0, 32 bits"
    assert display.poll(2) == []
    first_surface = display.surface
    plug_in(RGB565, "fb1")
    assert display.poll(3)[0].name == f"15x9, {tmp_path}/fb1, 16 bits"
    assert display.surface is not first_surface
    for path in tmp_path.iterdir():
        path.unlink()
    assert (display.poll(4)[0].fault, display.surface) == (faults.NO_SCREEN, None)


def test_palette_framebuffer_reports_fault(plug_in):
    plug_in((8, 0, 8, 0, 8, 0, 8))
    assert "8 bits a pixel" in Framebuffer("framebuffer", 0).poll(0)[0].fault.remedy
