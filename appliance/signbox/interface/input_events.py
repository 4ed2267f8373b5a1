"""Hardware input events. Timestamps come from `time.monotonic`, read at the source."""

from dataclasses import dataclass, field
from typing import Literal

from signbox.core.arrays import Float32Array
from signbox.interface.view_model import Fault
from signbox.vision.mouth_track import MouthFeatures


@dataclass(frozen=True)
class ButtonEdge:
    """A button press or release."""

    is_down: bool
    time_s: float
    is_initial: bool = False
    """Whether the button was already down when first read."""


@dataclass(frozen=True)
class AudioBlock:
    """A few milliseconds of mono audio, with full scale at 1."""

    samples: Float32Array = field(repr=False)
    rate_hz: float
    time_s: float
    """The capture time of the last sample."""
    is_after_gap: bool = False
    """Whether audio was lost immediately before this block."""


@dataclass(frozen=True)
class MouthObservation:
    """The mouth measurements from a camera frame that contains one face."""

    mouth: MouthFeatures = field(repr=False)
    time_s: float


@dataclass(frozen=True)
class DeviceStatus:
    """The state of a device. `fault` is None if there is no problem."""

    device: Literal["microphone", "button", "screen", "camera"]
    fault: Fault | None = None
    name: str = ""
    """A description of the detected device, for the self-test."""


@dataclass(frozen=True)
class WindowClosed:
    """The user closed the window."""
