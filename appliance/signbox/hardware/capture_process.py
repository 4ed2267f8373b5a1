"""A PyAudio capture process, which writes each audio block to standard output.

In a separate process the callback never waits for the daemon's GIL, a PortAudio that hangs after a
disconnection can be killed, and a restart detects new devices. The process exits when standard
input closes. Imports are minimal, to reduce startup time and memory use.
"""

import contextlib
import ctypes
import os
import select
import struct
import sys
import time
from collections.abc import Iterator, Mapping
from typing import Any

from signbox.audio.block_size import BLOCK_DURATION_S

BUFFER_DURATION_S = 0.48
"""The longest scheduling delay, on a busy Pi, that loses no audio."""
SCAN_INTERVAL_S = 1.5
HEADER = struct.Struct("dIH?I")
"""Header of each block of 16-bit samples: time, rate, channel count, overflow, byte count.

If the channel count is 0, the payload is the device name, or empty while there is no device.
"""
_FALLBACK_RATES_HZ = (48_000, 44_100, 16_000)


class _DeviceInfo(ctypes.Structure):
    """The leading fields of portaudio.h's PaDeviceInfo."""

    _fields_ = (
        ("version", ctypes.c_int),
        ("name", ctypes.c_char_p),
        ("host_api", ctypes.c_int),
        ("input_channels", ctypes.c_int),
        ("output_channels", ctypes.c_int),
        ("low_input_latency_s", ctypes.c_double),
    )


def main(preferred_name: str) -> None:
    """Capture from a device whose name contains `preferred_name`, otherwise from any device."""
    import pyaudio

    while True:
        audio = pyaudio.PyAudio()
        for device, rate_hz, channel_count in _iterate_configurations(audio, preferred_name):
            try:
                stream = _open_stream(audio, device["index"], rate_hz, channel_count)
            except (OSError, ValueError):
                continue
            _send_message(0, 0, False, f"{device['name']}, {rate_hz} Hz".encode())
            stream.start_stream()
            sys.stdin.read()
            os._exit(0)  # closing a stream can hang
        audio.terminate()  # PortAudio lists devices only when it starts
        _send_message(0, 0, False, b"")
        if select.select([sys.stdin], [], [], SCAN_INTERVAL_S)[0]:
            return


def _iterate_configurations(
    audio: Any, preferred_name: str
) -> Iterator[tuple[Mapping[str, Any], int, int]]:
    devices = [audio.get_device_info_by_index(index) for index in range(audio.get_device_count())]
    default_index = None
    with contextlib.suppress(OSError):
        default_index = audio.get_default_input_device_info()["index"]
    devices.sort(
        key=lambda d: (preferred_name.lower() not in d["name"].lower(), d["index"] != default_index)
    )
    for device in devices:
        max_channels = device["maxInputChannels"]
        # Prefer stereo where available, since either channel may be silent.
        for channel_count in (
            dict.fromkeys((min(max_channels, 2), 1, max_channels)) if max_channels else ()
        ):
            for rate_hz in dict.fromkeys((round(device["defaultSampleRate"]), *_FALLBACK_RATES_HZ)):
                yield device, rate_hz, channel_count


def _open_stream(audio: Any, index: int, rate_hz: int, channel_count: int) -> Any:
    import pyaudio

    def on_block(data: bytes, _: int, times: Mapping[str, float], status: int) -> tuple[None, int]:
        # Delayed blocks arrive in a burst, so each timestamp is corrected to the capture time.
        age_s = times["current_time"] - times["input_buffer_adc_time"] - BLOCK_DURATION_S
        age_s = min(max(age_s, 0.0), BUFFER_DURATION_S) if times["input_buffer_adc_time"] else 0.0
        _send_message(rate_hz, channel_count, bool(status & pyaudio.paInputOverflow), data, age_s)
        return None, pyaudio.paContinue

    _set_buffer_duration(index)
    return audio.open(
        rate=rate_hz,
        channels=channel_count,
        format=pyaudio.paInt16,
        input=True,
        input_device_index=index,
        frames_per_buffer=round(rate_hz * BLOCK_DURATION_S),
        stream_callback=on_block,
        start=False,
    )


def _set_buffer_duration(index: int) -> None:
    """Enlarge the buffer of device `index` to `BUFFER_DURATION_S`.

    PyAudio has no such option and requests the device's low input latency, so that field is
    overwritten. The period count is raised too, because longer periods would delay each block.
    """
    import pyaudio

    with contextlib.suppress(AttributeError):  # a non-ALSA PortAudio keeps its default buffer
        portaudio = ctypes.CDLL(pyaudio.pa.__file__)  # type: ignore[attr-defined]
        portaudio.PaAlsa_SetNumPeriods(2 * round(BUFFER_DURATION_S / BLOCK_DURATION_S))
        portaudio.Pa_GetDeviceInfo.restype = ctypes.POINTER(_DeviceInfo)
        portaudio.Pa_GetDeviceInfo(index).contents.low_input_latency_s = BUFFER_DURATION_S


def _send_message(
    rate_hz: int, channel_count: int, has_overflow: bool, data: bytes, age_s: float = 0.0
) -> None:
    header = HEADER.pack(time.monotonic() - age_s, rate_hz, channel_count, has_overflow, len(data))
    sys.stdout.buffer.write(header + data)
    sys.stdout.buffer.flush()


if __name__ == "__main__":
    main(sys.argv[1])
