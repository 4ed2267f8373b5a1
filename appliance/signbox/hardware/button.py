"""The button, wired between a GPIO pin and ground."""

import time
from datetime import timedelta
from pathlib import Path

from signbox.hardware import faults
from signbox.hardware.device import Device, PostEvent
from signbox.interface.input_events import ButtonEdge, DeviceStatus

DEVICE_DIRECTORY = Path("/dev")
_DEBOUNCE = timedelta(milliseconds=10)
_POLL_INTERVAL_S = 0.02  # longer than contact bounce, shorter than a tap


class Button(Device):
    """A GPIO button, read through libgpiod 2 if installed, otherwise by polling RPi.GPIO."""

    retry_interval_s = 2.0

    def __init__(self, post: PostEvent, pin: int) -> None:
        super().__init__(post)
        self._pin = pin
        self._is_down = False

    def _run_device(self) -> None:
        fault = faults.NO_GPIO_LIBRARY
        for run_backend in (self._watch_line, self._poll_pin):
            try:
                run_backend()
            except ImportError:
                continue
            except (OSError, RuntimeError) as error:
                if fault is faults.NO_GPIO_LIBRARY:
                    cause = getattr(error, "strerror", None) or str(error)
                    fault = faults.describe_button_failure(self._pin, cause.rstrip(".!"))
                self._set_state(False, time.monotonic())
            else:
                return
        self._report_status(DeviceStatus("button", fault))

    def _set_state(self, is_down: bool, time_s: float) -> None:
        if is_down != self._is_down:
            self._is_down = is_down
            self._post(ButtonEdge(is_down, time_s, is_initial=self._status is None))

    def _watch_line(self) -> None:
        import gpiod
        from gpiod.line import Bias, Direction, Value
        from gpiod.line import Edge as Edges

        path, offset = _find_line(f"GPIO{self._pin}")
        line_settings = gpiod.LineSettings(
            direction=Direction.INPUT,
            edge_detection=Edges.BOTH,
            bias=Bias.PULL_UP,
            active_low=True,
            debounce_period=_DEBOUNCE,
        )
        with gpiod.request_lines(path, {offset: line_settings}, consumer="signbox") as line:
            time.sleep(3 * _DEBOUNCE.total_seconds())  # let the pull-up settle
            self._set_state(line.get_value(offset) == Value.ACTIVE, time.monotonic())
            self._report_status(DeviceStatus("button", name=f"GPIO{self._pin}, through libgpiod"))
            while not self._closing.is_set():
                if line.wait_edge_events(timedelta(seconds=0.25)):
                    for event in line.read_edge_events():
                        is_down = event.event_type == gpiod.EdgeEvent.Type.RISING_EDGE
                        self._set_state(is_down, event.timestamp_ns / 1e9)

    def _poll_pin(self) -> None:
        """Poll the pin, because RPi.GPIO's edge detection fails on Linux 6.6 and later."""
        from RPi import GPIO

        GPIO.setmode(GPIO.BCM)
        GPIO.setup(self._pin, GPIO.IN, pull_up_down=GPIO.PUD_UP)
        try:
            while not self._closing.wait(_POLL_INTERVAL_S):
                self._set_state(GPIO.input(self._pin) == GPIO.LOW, time.monotonic())
                self._report_status(
                    DeviceStatus("button", name=f"GPIO{self._pin}, through RPi.GPIO")
                )
        finally:
            GPIO.cleanup(self._pin)


def _find_line(name: str) -> tuple[str, int]:
    """Return the chip path and offset of line `name`. Chip numbers vary by board and kernel."""
    import gpiod

    last_error = OSError("This computer has no such pin")
    for path in map(str, sorted(DEVICE_DIRECTORY.glob("gpiochip*"))):
        try:
            with gpiod.Chip(path) as chip:
                return path, chip.line_offset_from_id(name)
        except FileNotFoundError:
            continue
        except OSError as error:
            last_error = error
    raise last_error
