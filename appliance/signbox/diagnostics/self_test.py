"""The self-test: a sample sentence through the pipeline, then the live microphone and button."""

import time
from collections.abc import Callable
from dataclasses import replace

from signbox.audio.files import read_samples
from signbox.daemon.main_loop import MainLoop
from signbox.diagnostics import checks
from signbox.diagnostics.checks import CheckResult, LevelMeter
from signbox.diagnostics.demo import list_demo_recordings
from signbox.diagnostics.event_replay import EventPlayer
from signbox.hardware.board import read_under_voltage
from signbox.interface.input_events import AudioBlock, ButtonEdge, DeviceStatus
from signbox.interface.view_model import Notice, Sentence
from signbox.session.button_gestures import ButtonGesture, GestureDetector
from signbox.session.state_machine import Event, NoticeChanged

DISPLAY_TIMEOUT_S = 300.0
"""Normal operation resumes after this time, so that a stuck button cannot block it."""
_REFRESH_INTERVAL_S = 0.5


class SelfTest:
    """A test session that intercepts hardware events before they reach the state machine."""

    def __init__(self, main_loop: MainLoop) -> None:
        self._main_loop, self._machine = main_loop, main_loop.machine
        self._meter, self._gesture_detector = LevelMeter(), GestureDetector()
        if self._machine.is_button_down:
            self._gesture_detector.handle_edge(ButtonEdge(True, 0.0))
        self._press_count = int(self._machine.is_button_down)
        self._was_tapped = False
        self._had_under_voltage: bool | None = None
        self._timing_results: list[CheckResult] = []
        self._versions = checks.report_versions()
        # Withheld from the state machine until the end, or it could reject or abort the sample.
        self._microphone_status = self._machine.device_statuses.get("microphone")
        self._deferred_notice = NoticeChanged(self._machine.notice, self._machine.input_mode)

    def run_on_screen(self) -> None:
        """Measure timing, then show the results until a tap or `DISPLAY_TIMEOUT_S`."""
        self.measure_timing()
        self.show_results(DISPLAY_TIMEOUT_S)
        self._machine.handle_event(self._deferred_notice)
        if self._microphone_status:
            self._machine.handle_event(self._microphone_status)
        if self._gesture_detector.is_down:  # held for the whole test, so stuck
            self._machine.handle_event(ButtonEdge(True, self._gesture_detector.pressed_s))

    def measure_timing(self) -> None:
        """Measure a bundled sentence's release-to-caption latency and its frame times."""
        machine = self._machine
        machine.reset()
        machine.handle_event(DeviceStatus("microphone"))
        machine.handle_event(
            NoticeChanged(Notice("Self-test", ("Let go of the button. One moment.",)))
        )
        self._run_until(lambda: machine.loaded_event is not None)
        samples, rate_hz = read_samples(list_demo_recordings()[0])
        duration_s, start_s = len(samples) / rate_hz, time.monotonic()
        player = EventPlayer()
        player.add_press(samples, rate_hz, start_s)

        def is_recognized() -> bool:
            for event in player.pop_due_events(time.monotonic()):
                machine.handle_event(event)
            return time.monotonic() > start_s + duration_s and not machine.is_listening

        self._run_until(is_recognized)
        latency_s = time.monotonic() - start_s - duration_s
        self._main_loop.run_frame(self._handle_event)
        content = machine.get_view().content
        caption = content.timeline.caption if isinstance(content, Sentence) else None
        self._main_loop.frame_durations_s.clear()
        self._run_until(lambda: not machine.is_busy)
        has_model = bool(machine.loaded_event and machine.loaded_event.has_model)
        self._timing_results = [
            checks.check_recognition(caption, duration_s, latency_s, has_model),
            checks.check_frame_durations(self._main_loop.frame_durations_s),
        ]
        machine.reset()

    def show_results(self, timeout_s: float) -> None:
        """Show and refresh the results until a tap or for `timeout_s` seconds."""
        self._was_tapped = False
        deadline_s = time.monotonic() + timeout_s
        while self._main_loop.is_running and not self._was_tapped and time.monotonic() < deadline_s:
            results = sorted(self.get_results(), key=lambda result: not result.is_problem)
            notice = Notice("Self-test", tuple(map(str, results)), "good")
            notice = replace(notice, tone="problem") if results[0].is_problem else notice
            prompt = "Speak to test the microphone. Tap to finish."
            self._machine.handle_event(NoticeChanged(replace(notice, prompt=prompt)))
            next_refresh_s = time.monotonic() + _REFRESH_INTERVAL_S
            while time.monotonic() < next_refresh_s:
                self._run_frame()

    def get_results(self) -> list[CheckResult]:
        """Return the current result of every check."""
        statuses, loaded_event = self._machine.device_statuses, self._machine.loaded_event
        if self._gesture_detector.is_down:
            button_note = "; it is down now"
        elif self._press_count:
            button_note = (
                "; pressed once"
                if self._press_count == 1
                else f"; pressed {self._press_count} times"
            )
        else:
            button_note = "; not pressed yet"
        has_audio = self._microphone_status and not self._microphone_status.fault
        return [
            checks.check_device("Microphone", self._microphone_status),
            *([self._meter.check_levels()] if has_audio else []),
            checks.check_device(
                "Button",
                statuses.get("button", DeviceStatus("button", name="space bar")),
                button_note,
            ),
            checks.check_device("Screen", statuses.get("screen")),
            checks.check_camera(self._machine.settings.camera, statuses.get("camera")),
            checks.check_power(self._poll_under_voltage()),
            *self._timing_results,
            *(
                CheckResult("Files", str(fault), True)
                for fault in (loaded_event.faults if loaded_event else ())
            ),
            self._versions,
        ]

    def _poll_under_voltage(self) -> bool | None:
        self._had_under_voltage = self._had_under_voltage or read_under_voltage()
        return self._had_under_voltage

    def _run_until(self, condition: Callable[[], bool]) -> None:
        while self._main_loop.is_running and not condition():
            self._run_frame()
            self._poll_under_voltage()  # an inadequate supply's voltage drops under load

    def _run_frame(self) -> None:
        self._main_loop.run_frame(self._handle_event)
        self._handle_gestures(self._gesture_detector.poll(time.monotonic()))

    def _handle_event(self, event: Event) -> None:
        match event:
            case AudioBlock():
                self._meter.push(event)
            case ButtonEdge():
                self._press_count += event.is_down
                self._handle_gestures(self._gesture_detector.handle_edge(event))
            case DeviceStatus(device="microphone"):
                self._microphone_status, self._meter = event, LevelMeter()
            case NoticeChanged():
                self._deferred_notice = event
            case _:
                self._machine.handle_event(event)

    def _handle_gestures(self, gestures: list[ButtonGesture]) -> None:
        self._was_tapped |= ButtonGesture.TAP in gestures
