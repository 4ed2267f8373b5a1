"""Capture from any connected microphone, as mono audio blocks at the device's sample rate."""

import contextlib
import fcntl
import importlib.util
import os
import select
import subprocess
import sys
from collections.abc import Iterator

import numpy as np

from signbox.hardware import capture_process, faults
from signbox.hardware.device import Device, PostEvent
from signbox.interface.input_events import AudioBlock, DeviceStatus

_PIPE_BYTES = 1 << 20  # buffers five seconds of stereo if the daemon is slow to read
_POLL_INTERVAL_S = 0.25


def has_pyaudio() -> bool:
    """Return whether the optional PyAudio library is installed."""
    return importlib.util.find_spec("pyaudio") is not None


class Microphone(Device):
    """A supervisor that runs the capture process and restarts it whenever audio stops."""

    open_timeout_s = 20.0
    stall_timeout_s = 1.5
    """After a disconnection blocks stop, but nothing raises and the stream still reports active."""

    def __init__(self, post: PostEvent, preferred_name: str = "") -> None:
        super().__init__(post)
        self._preferred_name = preferred_name

    def _run_device(self) -> None:
        if not has_pyaudio():
            self._report_status(DeviceStatus("microphone", faults.NO_PYAUDIO))
            return
        with subprocess.Popen(
            [sys.executable, "-P", "-m", capture_process.__name__, self._preferred_name],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # ALSA logs an error for every absent device
        ) as child:
            assert child.stdout
            try:
                self._post_blocks(child.stdout.fileno())
            finally:
                child.kill()
        if not self._closing.is_set():
            self._report_status(DeviceStatus("microphone", faults.NO_MICROPHONE))

    def _post_blocks(self, pipe: int) -> None:
        with contextlib.suppress(PermissionError):
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        ready_status = None
        for (time_s, rate_hz, channel_count, has_overflow, _), data in self._read_messages(pipe):
            if channel_count and ready_status:
                self._report_status(ready_status)
                frames = np.frombuffer(data, np.int16).reshape(-1, channel_count)
                mix_weights = np.full(channel_count, 1 / (32768 * channel_count), np.float32)
                self._post(AudioBlock(frames @ mix_weights, rate_hz, time_s, has_overflow))
            elif data:
                ready_status = DeviceStatus("microphone", name=data.decode())
            else:
                self._report_status(DeviceStatus("microphone", faults.NO_MICROPHONE))

    def _read_messages(
        self, pipe: int
    ) -> Iterator[tuple[tuple[float, int, int, bool, int], bytes]]:
        """Yield (header, payload) from `pipe` until the process exits or a read times out."""
        header_size = capture_process.HEADER.size
        pending = bytearray()
        remaining_s = self.open_timeout_s
        while remaining_s > 0 and not self._closing.is_set():
            if not select.select([pipe], [], [], _POLL_INTERVAL_S)[0]:
                remaining_s -= _POLL_INTERVAL_S
                continue
            if not (chunk := os.read(pipe, 1 << 16)):
                return
            pending += chunk
            while len(pending) >= header_size:
                header = capture_process.HEADER.unpack_from(pending)
                if len(pending) < header_size + header[-1]:
                    break
                yield header, bytes(pending[header_size : header_size + header[-1]])
                del pending[: header_size + header[-1]]
                remaining_s = self.stall_timeout_s if header[2] else self.open_timeout_s
