import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from signbox.audio.block_size import BLOCK_DURATION_S
from signbox.hardware import faults
from signbox.hardware.capture_process import BUFFER_DURATION_S
from signbox.hardware.microphone import Microphone
from signbox.interface.input_events import AudioBlock, DeviceStatus
from support.event_recorder import EventCollector
from support.fifo_microphone import FifoMicrophone

MONO = {"name": "USB PnP Sound Device (hw:1,0)", "rate": 48_000, "channels": [1]}
STEREO = {"name": "Jabra Speak (hw:2,0)", "rate": 16_000, "channels": [2]}
ARRAY = {"name": "Array (hw:3,0)", "rate": 16_000, "channels": [6]}


@pytest.fixture
def plug_in(tmp_path, monkeypatch):
    devices_path = tmp_path / "microphones.json"
    monkeypatch.setenv("FAKE_MICROPHONES", str(devices_path))
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).with_name("fakes")))
    monkeypatch.setattr(Microphone, "retry_interval_s", 0.05)

    def plug_in(*devices):
        devices_path.with_suffix(".new").write_text(json.dumps(devices))
        devices_path.with_suffix(".new").replace(devices_path)

    return plug_in


@pytest.mark.parametrize("device", [MONO, STEREO, ARRAY], ids=lambda device: device["name"])
def test_fixed_format_device_is_captured(plug_in, device):
    plug_in(device)
    with Microphone((events := EventCollector()).post):
        assert events.receive() == DeviceStatus(
            "microphone", name=f"{device['name']}, {device['rate']} Hz"
        )
        block = events.receive(AudioBlock)
    assert (block.rate_hz, len(block.samples)) == (
        device["rate"],
        round(device["rate"] * BLOCK_DURATION_S),
    )
    assert block.samples == pytest.approx(0.25 / device["channels"][0])


@pytest.mark.parametrize(
    ("preferred_name", "expected_device"), [("", MONO), ("jabra", STEREO), ("gone", MONO)]
)
def test_named_microphone_is_preferred_with_fallback(plug_in, preferred_name, expected_device):
    plug_in(MONO, STEREO)
    with Microphone((events := EventCollector()).post, preferred_name):
        assert events.receive(DeviceStatus).name.startswith(expected_device["name"])


def test_microphone_handles_hotplug(plug_in):
    plug_in()
    with Microphone((events := EventCollector()).post):
        assert events.receive().fault == faults.NO_MICROPHONE
        plug_in(MONO)
        assert events.receive().fault is None
        assert events.receive().rate_hz == 48_000
        plug_in(STEREO)
        assert events.receive(DeviceStatus).fault == faults.NO_MICROPHONE
        assert events.receive().fault is None
        assert events.receive().rate_hz == 16_000


def test_overflow_is_flagged_and_capture_continues(plug_in):
    plug_in({**MONO, "overflow_at": 2})
    with Microphone((events := EventCollector()).post):
        assert [events.receive(AudioBlock).is_after_gap for _ in range(4)] == [
            False,
            True,
            False,
            False,
        ]


def test_delayed_block_has_capture_timestamp(plug_in):
    plug_in({**MONO, "late_s": 0.4})
    ages_s = []

    def post_event(event):
        ages_s.append(time.monotonic() - getattr(event, "time_s", 0))
        events.post(event)

    events = EventCollector()
    with Microphone(post_event):
        events.receive(AudioBlock)
    assert min(ages_s) >= 0.399


def test_real_portaudio_uses_configured_buffer_duration(tmp_path, monkeypatch):
    script = """
import os, pyaudio
from signbox.hardware import capture_process as capture
audio = pyaudio.PyAudio()
device, rate_hz, channels = next(capture._iterate_configurations(audio, "fifomic"))
stream = capture._open_stream(audio, device["index"], rate_hz, channels)
print(stream.get_input_latency(), flush=True)
os._exit(0)
"""
    with FifoMicrophone(tmp_path) as fifo:
        monkeypatch.setenv("ALSA_CONFIG_PATH", fifo.alsa_config_path)
        latency_s = float(subprocess.check_output([sys.executable, "-c", script]))
    assert latency_s == pytest.approx(BUFFER_DURATION_S, abs=BLOCK_DURATION_S)


def test_real_portaudio_delivers_every_sample(tmp_path, monkeypatch):
    played = np.sin(np.arange(24_000) / 7) / 2 + 0.4 * (np.arange(24_000) == 0)
    with FifoMicrophone(tmp_path) as fifo:
        monkeypatch.setenv("ALSA_CONFIG_PATH", fifo.alsa_config_path)
        with Microphone((events := EventCollector()).post, "fifomic"):
            assert events.receive(DeviceStatus).name == "fifomic, 48000 Hz"
            fifo.play(played)
            while (first_block := events.receive(AudioBlock).samples).max() < 0.1:
                pass
            captured = np.concatenate(
                [first_block, *(events.receive(AudioBlock).samples for _ in range(36))]
            )
    start = np.argmax(captured > 0.1)
    assert captured[start : start + len(played)] == pytest.approx(played / 2, abs=0.002)
