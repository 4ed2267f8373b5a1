"""Both GPIO backends, against fakes that reject the same calls as the kernel and libraries."""

import errno
import queue
import sys
import types
from contextlib import AbstractContextManager
from pathlib import Path

import gpiod
import pytest
from gpiod.line import Bias, Clock, Direction, Value
from gpiod.line import Edge as Edges

from signbox.hardware import button, faults
from signbox.hardware.button import Button
from signbox.interface.input_events import ButtonEdge, DeviceStatus
from support.event_recorder import EventCollector


class FakeKernel:
    """Two GPIO chips. The pin header is on the second, whose offsets differ from GPIO numbers."""

    def __init__(self):
        self.chips = {"gpiochip0": ["BT_ON", "WL_ON"], "gpiochip4": ["ID_SDA", "GPIO4", "GPIO17"]}
        self.is_grounded = False
        self.is_readable = True
        self.is_busy = False
        self.changes = queue.SimpleQueue()

    def queue_change(self, is_grounded, time_s):
        self.changes.put((is_grounded, time_s))

    def get_lines(self, path):
        if not self.is_readable:
            raise PermissionError(errno.EACCES, "Permission denied")
        return self.chips[Path(path).name]

    def request_lines(self, path, config, consumer):
        ((offset, line_settings),) = config.items()
        assert self.get_lines(path)[offset] == "GPIO17", "expected GPIO17"
        if self.is_busy:
            raise OSError(errno.EBUSY, "Device or resource busy")
        if line_settings.direction != Direction.INPUT:  # edges and debounce require an input
            raise OSError(errno.EINVAL, "Invalid argument")
        assert line_settings.bias == Bias.PULL_UP, "an open switch would leave the pin floating"
        assert line_settings.event_clock == Clock.MONOTONIC
        assert line_settings.debounce_period, "debounce_period must be set"
        self.is_busy = True
        return FakeLineRequest(self, offset, line_settings)


class FakeChip(AbstractContextManager):
    def __init__(self, lines):
        self._lines = lines

    def __exit__(self, *_):
        self._lines = None

    def line_offset_from_id(self, name):
        if name not in self._lines:
            raise FileNotFoundError(errno.ENOENT, "No such file or directory")
        return self._lines.index(name)


class FakeLineRequest(AbstractContextManager):
    def __init__(self, kernel, offset, line_settings):
        self._kernel, self._offset, self._line_settings = kernel, offset, line_settings
        self._pending_events = []

    def __exit__(self, *_):
        self._kernel.is_busy = False

    def get_value(self, offset):
        if offset != self._offset:
            raise ValueError(f"unknown offset {offset}")
        return Value(self._kernel.is_grounded == self._line_settings.active_low)

    def wait_edge_events(self, timeout):
        try:
            change = self._kernel.changes.get(timeout=timeout.total_seconds())
        except queue.Empty:
            return False
        if isinstance(change, OSError):
            raise change
        self._kernel.is_grounded, time_s = change
        is_rising = self.get_value(self._offset) == Value.ACTIVE
        if self._line_settings.edge_detection in (
            Edges.BOTH,
            Edges.RISING if is_rising else Edges.FALLING,
        ):
            edge_type = gpiod.EdgeEvent.Type["RISING_EDGE" if is_rising else "FALLING_EDGE"]
            self._pending_events.append(
                gpiod.EdgeEvent(edge_type.value, int(time_s * 1e9), self._offset, 0, 0)
            )
        return bool(self._pending_events)

    def read_edge_events(self):
        assert self._pending_events, "read_edge_events would block with no pending events"
        events, self._pending_events = self._pending_events, []
        return events


class FakeRpiGpio:
    """RPi.GPIO without edge detection, which fails on Linux 6.6 and later."""

    BCM, BOARD, IN, OUT, PUD_UP, LOW, HIGH = 11, 10, 1, 0, 22, 0, 1

    def __init__(self):
        self.is_grounded = False
        self.is_mapped = True
        self.inputs = set()
        self._mode = None

    def setmode(self, mode):
        self._mode = mode

    def setup(self, channel, direction, pull_up_down=None):
        if self._mode is None:
            raise RuntimeError("Please set pin numbering mode")
        if not self.is_mapped:
            raise RuntimeError("Mmap of GPIO registers failed")
        assert (self._mode, channel) in ((self.BCM, 17), (self.BOARD, 11)), "expected GPIO17"
        assert (direction, pull_up_down) == (self.IN, self.PUD_UP)
        self.inputs.add(channel)

    def input(self, channel):
        if channel not in self.inputs:
            raise RuntimeError("You must setup() the GPIO channel first")
        return self.LOW if self.is_grounded else self.HIGH

    def cleanup(self, channel):
        self.inputs.remove(channel)


@pytest.fixture
def kernel(tmp_path, monkeypatch):
    kernel = FakeKernel()
    for name in kernel.chips:
        (tmp_path / name).touch()
    monkeypatch.setattr(button, "DEVICE_DIRECTORY", tmp_path)
    monkeypatch.setattr(Button, "retry_interval_s", 0.01)
    monkeypatch.setattr(gpiod, "Chip", lambda path: FakeChip(kernel.get_lines(path)))
    monkeypatch.setattr(gpiod, "request_lines", kernel.request_lines)
    monkeypatch.setitem(sys.modules, "RPi", None)
    return kernel


@pytest.fixture
def rpi(monkeypatch):
    gpio = FakeRpiGpio()
    monkeypatch.setitem(sys.modules, "gpiod", None)
    monkeypatch.setitem(sys.modules, "RPi", types.SimpleNamespace(GPIO=gpio))
    return gpio


def test_libgpiod_finds_line_by_name_and_uses_kernel_timestamps(kernel):
    with Button((events := EventCollector()).post, 17):
        assert events.receive() == DeviceStatus("button", name="GPIO17, through libgpiod")
        for change in ((True, 5.0), (True, 5.5), (False, 7.0)):
            kernel.queue_change(*change)
        assert [events.receive(), events.receive()] == [
            ButtonEdge(True, 5.0),
            ButtonEdge(False, 7.0),
        ]
    assert not kernel.is_busy


def test_button_held_at_startup_posts_initial_edge(kernel):
    kernel.is_grounded = True
    with Button((events := EventCollector()).post, 17):
        edge = events.receive()
    assert (edge.is_down, edge.is_initial) == (True, True)


@pytest.mark.parametrize(
    ("attribute", "value", "cause"),
    [("is_readable", False, "Permission denied"), ("is_busy", True, "Device or resource busy")],
)
def test_line_request_failure_is_reported_and_retried(kernel, attribute, value, cause):
    setattr(kernel, attribute, value)
    with Button((events := EventCollector()).post, 17):
        assert events.receive().fault == faults.describe_button_failure(17, cause)
        setattr(kernel, attribute, not value)
        assert events.receive().fault is None


def test_unknown_pin_reports_fault(kernel):
    with Button((events := EventCollector()).post, 22):
        assert events.receive().fault == faults.describe_button_failure(
            22, "This computer has no such pin"
        )


def test_chip_failure_during_press_releases_button(kernel):
    with Button((events := EventCollector()).post, 17):
        kernel.queue_change(True, 5.0)
        kernel.changes.put(OSError(errno.ENODEV, "No such device"))
        assert [events.receive(ButtonEdge).is_down, events.receive().is_down] == [True, False]
        assert [bool(events.receive(DeviceStatus).fault) for _ in range(2)] == [True, False]


def test_rpi_gpio_is_polled(rpi):
    with Button((events := EventCollector()).post, 17):
        assert events.receive() == DeviceStatus("button", name="GPIO17, through RPi.GPIO")
        for is_grounded in (True, False, True):
            rpi.is_grounded = is_grounded
            edge = events.receive()
            assert (edge.is_down, edge.is_initial) == (is_grounded, False)
    assert not rpi.inputs


def test_rpi_gpio_mmap_failure_reports_fault(rpi):
    rpi.is_mapped = False
    with Button((events := EventCollector()).post, 17):
        assert events.receive().fault == faults.describe_button_failure(
            17, "Mmap of GPIO registers failed"
        )


def test_missing_gpio_libraries_report_fault(rpi, monkeypatch):
    monkeypatch.setitem(sys.modules, "RPi", None)
    with Button((events := EventCollector()).post, 17):
        assert events.receive().fault == faults.NO_GPIO_LIBRARY
