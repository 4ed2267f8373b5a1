"""The main loop, which connects the state machine to a display and the background threads."""

import time
from collections import deque
from collections.abc import Callable
from typing import Self

import pygame

from signbox.daemon.event_queue import EventQueue
from signbox.daemon.maintenance_thread import HandlerFactory, MaintenanceThread
from signbox.daemon.recognition_worker import RecognitionWorker
from signbox.daemon.watchdog import Watchdog
from signbox.hardware.display import Display
from signbox.interface.input_events import AudioBlock, WindowClosed
from signbox.screen.renderer import ScreenRenderer
from signbox.session.commands import Command, Recognize
from signbox.session.state_machine import Event, SessionStateMachine
from signbox.settings import Settings

FRAME_INTERVAL_S = 1 / 30
IDLE_FRAME_INTERVAL_S = 1 / 15
"""Keyboard polling interval while idle. Other events wake the loop immediately."""
_MIN_WAIT_S = 0.002  # lets other threads run even when frames overrun


class MainLoop:
    """A context manager. Call `run_frame` repeatedly while `is_running` is true."""

    def __init__(
        self,
        display: Display,
        event_queue: EventQueue,
        settings: Settings,
        watchdog: Watchdog,
        handler_factory: HandlerFactory | None = None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        """`clock` drives only the state machine. Frame pacing and the watchdog use real time."""
        self.frame_durations_s: deque[float] = deque(maxlen=1000)
        """Time spent drawing and presenting each recent frame that changed."""
        self._display, self._event_queue = display, event_queue
        self._watchdog, self._clock = watchdog, clock
        self._worker = RecognitionWorker(event_queue.post)
        self._maintenance_thread = MaintenanceThread(
            event_queue.post, self._worker, handler_factory
        )
        self.machine = SessionStateMachine(settings, self._execute_command)
        self._is_stopped = False
        self._next_frame_s = 0.0
        self._renderer_cache: tuple[pygame.Surface, Settings, ScreenRenderer] | None = None

    def __enter__(self) -> Self:
        self._maintenance_thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._display.close()
        self._maintenance_thread.close()
        self._worker.close()

    @property
    def is_running(self) -> bool:
        return not (self._is_stopped or self._maintenance_thread.is_finished)

    def stop(self) -> None:
        """Request that the loop stop. Safe to call from a signal handler."""
        self._is_stopped = True

    def run_frame(self, handle_event: Callable[[Event], None] | None = None) -> None:
        """Dispatch events until the next frame is due, then draw that frame.

        `handle_event`, if given, receives the events instead of the state machine.
        """
        handle_event = handle_event or self.machine.handle_event
        self._dispatch_events(handle_event)
        start_s, now_s = time.monotonic(), self._clock()
        for event in self._display.poll(now_s):
            if isinstance(event, WindowClosed):
                self.stop()
            else:
                handle_event(event)
        self.machine.advance(now_s)
        self._draw_frame()
        self._next_frame_s = start_s + (
            FRAME_INTERVAL_S if self.machine.is_busy else IDLE_FRAME_INTERVAL_S
        )
        self._watchdog.update(
            start_s,
            is_ready=self.machine.loaded_event is not None,
            deadline_s=self._worker.deadline_s,
            fault=self.machine.fault,
        )

    def _execute_command(self, command: Command) -> None:
        if isinstance(command, Recognize):
            self._worker.submit(command.job)
        else:
            self._maintenance_thread.submit(command)

    def _dispatch_events(self, handle_event: Callable[[Event], None]) -> None:
        """Dispatch until the frame deadline, a non-audio event or an available response."""
        deadline_s = max(self._next_frame_s, time.monotonic() + _MIN_WAIT_S)
        while (wait_s := deadline_s - time.monotonic()) > 0:
            for event in self._event_queue.receive(wait_s, wake_on_audio=self.machine.is_listening):
                handle_event(event)
                if not isinstance(event, AudioBlock) or self.machine.has_response:
                    deadline_s = 0.0

    def _draw_frame(self) -> None:
        surface, settings = self._display.surface, self.machine.settings
        if surface is None:
            self._renderer_cache = None
            return
        if self._renderer_cache is None or self._renderer_cache[:2] != (surface, settings):
            self._renderer_cache = surface, settings, ScreenRenderer(surface, settings)
        start_s = time.monotonic()
        if dirty_rects := self._renderer_cache[2].draw(self.machine.get_view()):
            self._display.show(dirty_rects)
            self.frame_durations_s.append(time.monotonic() - start_s)
