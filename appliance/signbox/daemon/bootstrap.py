"""Construction of the main loop on the real hardware, and the daemon's entry point."""

from __future__ import annotations

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

import sdnotify

from signbox.core.errors import UserError
from signbox.daemon.crash_handler import install_crash_handler
from signbox.daemon.event_queue import EventQueue
from signbox.daemon.maintenance_thread import HandlerFactory, WorkflowHandler
from signbox.daemon.memory import configure_memory
from signbox.daemon.watchdog import Watchdog
from signbox.hardware import faults
from signbox.hardware.button import Button
from signbox.hardware.microphone import Microphone, has_pyaudio
from signbox.interface.input_events import ButtonEdge
from signbox.interface.input_mode import InputMode
from signbox.interface.view_model import Notice
from signbox.session.state_machine import Event
from signbox.settings import Settings, load_settings

if TYPE_CHECKING:
    from signbox.daemon.main_loop import MainLoop
    from signbox.hardware.display import Display

SELF_TEST_HOLD_S = 3.0
"""How long the button must be held from startup to start the self-test."""


def run_daemon(
    use_window: bool,
    run_self_test: Callable[[MainLoop], None],
    handler_factory: HandlerFactory | None = None,
) -> int:
    """Run until stopped or until the handler finishes. The default handler polls USB volumes."""
    # A service continues without PyAudio, because it can report the problem only on its screen.
    if not (has_pyaudio() or os.environ.get("NOTIFY_SOCKET")):
        raise UserError(str(faults.NO_PYAUDIO))
    install_crash_handler()
    configure_memory()
    with open_main_loop(use_window, handler_factory or _create_workflow_runner) as main_loop:
        signal.signal(signal.SIGTERM, lambda *_: main_loop.stop())
        run_main_loop(main_loop, run_self_test)
    exit_if_threads_remain()
    return 0


@contextmanager
def open_main_loop(
    use_window: bool, handler_factory: HandlerFactory | None = None
) -> Iterator[MainLoop]:
    """Yield a main loop on this host's hardware. With `use_window`, space is the only button."""
    settings, _ = load_settings()  # the pipeline load reports the problems later
    event_queue = EventQueue()
    with ExitStack() as stack:
        # Start the devices before the slow imports; the event queue buffers their events.
        stack.enter_context(Microphone(event_queue.post, settings.microphone))
        if not use_window:
            stack.enter_context(Button(event_queue.post, settings.button_pin))
        from signbox.daemon.main_loop import MainLoop

        watchdog = Watchdog(sdnotify.SystemdNotifier().notify)
        sys.setswitchinterval(0.001)  # the recognizer reacquires the GIL after each kernel
        main_loop = stack.enter_context(
            MainLoop(
                _choose_display(settings, use_window),
                event_queue,
                settings,
                watchdog,
                handler_factory,
            )
        )
        if settings.camera:
            from signbox.hardware.camera import Camera

            stack.enter_context(Camera(event_queue.post, lambda: main_loop.machine.is_listening))
        yield main_loop


def run_main_loop(main_loop: MainLoop, run_self_test: Callable[[MainLoop], None]) -> None:
    """Run frames until `main_loop` stops. A button held from startup calls `run_self_test`."""
    held_since_s: float | None = None

    def handle_event(event: Event) -> None:
        nonlocal held_since_s
        if isinstance(event, ButtonEdge):
            held_since_s = event.time_s if event.is_initial else None
        main_loop.machine.handle_event(event)

    while main_loop.is_running:
        main_loop.run_frame(handle_event)
        if held_since_s is not None and time.monotonic() - held_since_s > SELF_TEST_HOLD_S:
            held_since_s = None
            run_self_test(main_loop)


def exit_if_threads_remain() -> None:
    """Skip interpreter shutdown, which aborts if a thread is still executing the speech model."""
    if any(
        thread.name in ("MaintenanceThread", "RecognitionWorker")
        for thread in threading.enumerate()
    ):
        sys.stdout.flush()
        os._exit(0)


def _create_workflow_runner(
    show_notice: Callable[[Notice | None, InputMode], None],
) -> WorkflowHandler:
    from signbox.maintenance import workflow_runner

    return workflow_runner.WorkflowRunner(show_notice)


def _choose_display(settings: Settings, use_window: bool) -> Display:
    from signbox.hardware.framebuffer import Framebuffer
    from signbox.hardware.sdl import Kiosk, Window, has_desktop

    if use_window:
        return Window()
    if settings.display != "hdmi":
        return Framebuffer(settings.display, settings.rotation)
    return Window(settings.rotation, fullscreen=True) if has_desktop() else Kiosk(settings.rotation)
