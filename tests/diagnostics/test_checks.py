import numpy as np
import pytest

from signbox.diagnostics import checks
from signbox.hardware import board
from signbox.interface.input_events import AudioBlock, DeviceStatus


@pytest.mark.parametrize(
    ("noise_amplitude", "speech_amplitude", "expected_text", "is_problem"),
    [
        (0.001, 0.1, "speech -20 dBFS, noise -60 dBFS, 0.0% clipped", False),
        (0.001, 0.001, "no speech heard", False),
        (0.001, 3.0, "further away", True),
        (0.05, 0.2, "away from the noise", True),
        (0.0001, 0.001, "closer", True),
        (0, 0, "muted", True),
    ],
)
def test_level_meter_classifies_audio(noise_amplitude, speech_amplitude, expected_text, is_problem):
    meter, square_wave = checks.LevelMeter(), np.resize(np.float32([1, -1]), 480)
    for amplitude in [noise_amplitude] * 40 + [speech_amplitude] * 10:
        meter.push(AudioBlock((square_wave * amplitude).clip(-1, 1), 16_000, 0.0))
    assert expected_text in str(meter.check_levels())
    assert meter.check_levels().is_problem == is_problem


@pytest.mark.parametrize(
    ("sensor", "alarm", "expected_text"),
    [
        ("rpi_volt", "1", "PROBLEM. Under-voltage"),
        ("rpi_volt", "0", "no under-voltage"),
        ("cpu_thermal", "0", "cannot be read"),
    ],
)
def test_power_check_reports_sensor_state(tmp_path, monkeypatch, sensor, alarm, expected_text):
    monkeypatch.setattr(board, "HWMON_DIRECTORY", tmp_path)
    (directory := tmp_path / "hwmon1").mkdir()
    (directory / "name").write_text(sensor + "\n")
    (directory / "in0_lcrit_alarm").write_text(alarm + "\n")
    assert expected_text in str(checks.check_power(board.read_under_voltage()))


def test_missing_camera_is_a_problem_only_when_enabled():
    connected, unplugged = DeviceStatus("camera", name="usb-Logitech"), DeviceStatus("camera")
    assert str(checks.check_camera(True, connected)) == "Camera: usb-Logitech"
    assert str(checks.check_camera(False, None)) == "Camera: turned off"
    assert all(checks.check_camera(True, status).is_problem for status in (None, unplugged))
