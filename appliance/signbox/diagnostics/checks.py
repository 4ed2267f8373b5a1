"""The self-test's checks, which convert measurements into report lines."""

import importlib.metadata
import math
import platform
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from signbox.hardware.board import read_board_name
from signbox.interface.input_events import AudioBlock, DeviceStatus

CLIPPING_THRESHOLD = 0.98
MAX_CLIPPED_FRACTION = 0.001
MAX_NOISE_DB = -35
MIN_SPEECH_DB = -50
MIN_SNR_DB = 12
MAX_CAPTION_LATENCY_S = 3.0
MAX_FRAME_DURATION_S = 0.125
_SILENCE_DB = -100


@dataclass(frozen=True)
class CheckResult:
    """One line of the report."""

    subject: str
    text: str
    is_problem: bool = False

    def __str__(self) -> str:
        return f"{self.subject}: {'PROBLEM. ' * self.is_problem}{self.text}"


class LevelMeter:
    """An accumulator of level and clipping statistics. Stores no audio."""

    def __init__(self) -> None:
        self._levels_db: list[float] = []
        self._sample_count = self._clipped_count = self._gap_count = 0

    def push(self, block: AudioBlock) -> None:
        self._levels_db.append(10 * math.log10(block.samples.var() + 10 ** (_SILENCE_DB / 10)))
        self._sample_count += len(block.samples)
        self._clipped_count += int(np.count_nonzero(np.abs(block.samples) >= CLIPPING_THRESHOLD))
        self._gap_count += block.is_after_gap

    def check_levels(self) -> CheckResult:
        """Check the audio levels. The noise level is the 10th percentile of the block levels."""
        if not self._levels_db:
            return CheckResult("Sound", "none has come", is_problem=True)
        noise_db, peak_db = np.percentile(self._levels_db, (10, 100))
        clipped_fraction = self._clipped_count / self._sample_count
        has_speech = peak_db - noise_db >= MIN_SNR_DB
        checks = {
            "Is the microphone muted?": peak_db < _SILENCE_DB + 1,
            "Move the microphone further away.": clipped_fraction > MAX_CLIPPED_FRACTION,
            "Move the microphone away from the noise.": noise_db > MAX_NOISE_DB,
            "Move the microphone closer.": has_speech and peak_db < MIN_SPEECH_DB,
            "Sound is being lost; try another USB socket.": self._gap_count > 1,
        }
        remedy = next((remedy for remedy, has_failed in checks.items() if has_failed), "")
        speech_text = f"speech {peak_db:.0f} dBFS" if has_speech else "no speech heard"
        text = f"{speech_text}, noise {noise_db:.0f} dBFS, {clipped_fraction:.1%} clipped. {remedy}"
        return CheckResult("Sound", text.rstrip(". ") if not remedy else text, bool(remedy))


def check_device(subject: str, status: DeviceStatus | None, note: str = "") -> CheckResult:
    """Check a device from `status`, its last report. `note` follows a working device's name."""
    if status is None:
        return CheckResult(subject, "no answer yet", is_problem=True)
    if status.fault:
        return CheckResult(subject, str(status.fault), is_problem=True)
    return CheckResult(subject, status.name + note)


def check_camera(is_enabled: bool, status: DeviceStatus | None) -> CheckResult:
    """Check the optional camera. A missing camera is a problem only if `is_enabled`."""
    if not is_enabled:
        return CheckResult("Camera", "turned off")
    if status and status.name:
        return CheckResult("Camera", status.name)
    return CheckResult(
        "Camera", "None is working. Plug one in, or set camera = false.", is_problem=True
    )


def check_power(had_under_voltage: bool | None) -> CheckResult:
    """Check the power supply. `had_under_voltage` is None if unreadable, and reported as such."""
    if had_under_voltage is None:
        return CheckResult("Power", "under-voltage cannot be read on this system")
    if had_under_voltage:
        return CheckResult("Power", "Under-voltage. Use the Pi's official supply.", is_problem=True)
    return CheckResult("Power", "no under-voltage during this test")


def check_recognition(
    caption: str | None, duration_s: float, latency_s: float, has_model: bool
) -> CheckResult:
    """Check that the sample sentence was recognized within `MAX_CAPTION_LATENCY_S`."""
    if not has_model:
        return CheckResult(
            "Recognition", "No speech model. Run `signbox model fetch`.", is_problem=True
        )
    if not caption:
        return CheckResult("Recognition", "The sample was not understood.", is_problem=True)
    text = f"{latency_s * 1000:.0f} ms from release to caption, for {duration_s:.1f} s of speech"
    return CheckResult("Recognition", text, latency_s > MAX_CAPTION_LATENCY_S)


def check_frame_durations(durations_s: Sequence[float]) -> CheckResult:
    """Check the median of the avatar's frame times against `MAX_FRAME_DURATION_S`."""
    if not durations_s:
        return CheckResult("Frames", "not measured")
    median_s = statistics.median(durations_s)
    text = f"{median_s * 1000:.1f} ms each, {max(durations_s) * 1000:.1f} ms at worst"
    return CheckResult("Frames", text, median_s > MAX_FRAME_DURATION_S)


def report_versions() -> CheckResult:
    """Return the software and board versions to quote in a bug report."""
    packages = ("signbox", "onnxruntime", "numba", "pygame-ce")
    package_versions = [f"{name} {importlib.metadata.version(name)}" for name in packages]
    system_versions = [
        f"Python {platform.python_version()}",
        f"Linux {platform.release()}",
        read_board_name(),
    ]
    return CheckResult("Versions", ", ".join(package_versions + system_versions))
