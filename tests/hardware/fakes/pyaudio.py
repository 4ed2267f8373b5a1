"""A fake PyAudio for the USB microphones listed in the JSON file at $FAKE_MICROPHONES.

Devices are enumerated only at startup. Each supports one rate and a set of channel counts. After a
disconnection the callbacks stop, and nothing raises.
"""

import json
import os
import struct
import threading
import time
from pathlib import Path

paInt16, paContinue, paInputOverflow = 8, 0, 2  # noqa: N816


def _list_connected_devices():
    return json.loads(Path(os.environ["FAKE_MICROPHONES"]).read_text())


class PyAudio:
    def __init__(self):
        self._devices = [{"name": "vc4-hdmi", "channels": [0]}, *_list_connected_devices()]

    def get_device_count(self):
        return len(self._devices)

    def get_device_info_by_index(self, index):
        device = self._devices[index]
        return {
            "index": index,
            "name": device["name"],
            "maxInputChannels": max(device["channels"]),
            "defaultSampleRate": 44100.0,
        }

    def get_default_input_device_info(self):
        if len(self._devices) == 1:
            raise OSError("No Default Input Device Available")
        return self.get_device_info_by_index(1)

    def open(
        self, rate, channels, input_device_index, frames_per_buffer, stream_callback, **options
    ):
        device = self._devices[input_device_index]
        if options != {"format": paInt16, "input": True, "start": False}:
            raise OSError(-9994, "Sample format not supported")
        if channels not in device["channels"]:
            raise OSError(-9998, "Invalid number of channels")
        if rate != device["rate"]:
            raise OSError(-9997, "Invalid sample rate")
        frame = struct.pack(f"{channels}h", *[0] * (channels - 1), 8192)  # others are silent
        return _Stream(device, frame * frames_per_buffer, frames_per_buffer, stream_callback)

    def terminate(self):
        pass


class _Stream:
    def __init__(self, *arguments):
        self.start_stream = threading.Thread(target=self._run, args=arguments, daemon=True).start

    def _run(self, device, data, frame_count, callback):
        block_count = 0
        while device in _list_connected_devices():
            block_count += 1
            status = paInputOverflow if block_count == device.get("overflow_at") else 0
            delay_s = frame_count / device["rate"] + device.get("late_s", 0)
            times = {"current_time": 50.0, "input_buffer_adc_time": 50.0 - delay_s}
            if callback(data, frame_count, times, status) != (None, paContinue):
                return
            time.sleep(0.01)
