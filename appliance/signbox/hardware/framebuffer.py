"""A small LCD behind /dev/fbN, which SDL 2 has no driver for."""

import fcntl
import os
import struct
from pathlib import Path

import numpy as np
import pygame

from signbox.hardware import faults
from signbox.hardware.display import Display, DisplayEvent
from signbox.interface.input_events import DeviceStatus

DEVICE_DIRECTORY = Path("/dev")
# From linux/fb.h: the two ioctl requests, and the leading fields of their structures.
GET_VARIABLE_INFO, GET_FIXED_INFO = 0x4600, 0x4602
_VARIABLE_INFO = struct.Struct("8I9I")
_FIXED_INFO = struct.Struct("16sL4I3HI")
_INFO_BYTES = 160
_PROBE_INTERVAL_S = 1.0


class Framebuffer(Display):
    """A display that writes dirty rows in the device's bit depth, channel order and stride."""

    def __init__(self, device: str, rotation: int) -> None:
        """`device` is a path, or "framebuffer" for the highest-numbered device (HDMI is fb0)."""
        super().__init__(rotation)
        self._device = device
        self._descriptor: int | None = None
        self._layout: tuple[object, ...] = ()
        self._stride_bytes = self._origin_bytes = 0
        self._next_probe_s = 0.0

    def poll(self, now_s: float) -> list[DisplayEvent]:
        if now_s < self._next_probe_s:
            return []
        self._next_probe_s = now_s + _PROBE_INTERVAL_S
        try:
            return self._probe_device()
        except FileNotFoundError:
            fault = faults.NO_SCREEN
        except (OSError, ValueError) as error:
            fault = faults.describe_screen_failure(str(error))
        self.close()
        return [DeviceStatus("screen", fault)]

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
        self._descriptor, self._layout = None, ()
        self._attach_panel(None)

    def _probe_device(self) -> list[DisplayEvent]:
        path = Path(self._device)
        if not path.is_absolute():
            path = max(DEVICE_DIRECTORY.glob("fb[0-9]"), default=DEVICE_DIRECTORY / "fb0")
        with path.open("r+b", buffering=0) as file:
            variable_info, fixed_info = (
                fcntl.ioctl(file, request, bytes(_INFO_BYTES))
                for request in (GET_VARIABLE_INFO, GET_FIXED_INFO)
            )
            if (path, variable_info, fixed_info) == self._layout:
                return []
            self.close()
            self._descriptor = os.dup(file.fileno())
            self._layout = (path, variable_info, fixed_info)
        width, height, _, _, _, y_offset, bits_per_pixel, _, *bitfields = (
            _VARIABLE_INFO.unpack_from(variable_info)
        )
        if bits_per_pixel not in (16, 24, 32):
            raise ValueError(f"{path} has {bits_per_pixel} bits a pixel, not 16, 24 or 32")
        red, green, blue = (
            (1 << bitfields[index + 1]) - 1 << bitfields[index] for index in (0, 3, 6)
        )
        self._stride_bytes = _FIXED_INFO.unpack_from(fixed_info)[-1]
        self._origin_bytes = y_offset * self._stride_bytes
        self._attach_panel(
            pygame.Surface((width, height), 0, bits_per_pixel, (red, green, blue, 0))
        )
        return [DeviceStatus("screen", name=f"{width}x{height}, {path}, {bits_per_pixel} bits")]

    def _flush_rects(self, dirty_rects: list[pygame.Rect]) -> None:
        if not (dirty_rects and self._panel and self._descriptor is not None):
            return
        area = dirty_rects[0].unionall(dirty_rects[1:])
        row_bytes = self._panel.get_width() * self._panel.get_bytesize()
        pixels = np.asarray(self._panel.get_buffer()).reshape(-1, self._panel.get_pitch())
        rows = np.zeros((area.height, self._stride_bytes), np.uint8)
        rows[:, :row_bytes] = pixels[area.top : area.bottom, :row_bytes]
        try:
            os.pwrite(
                self._descriptor, rows.data, self._origin_bytes + area.top * self._stride_bytes
            )
        except OSError:
            self.close()
