"""The thread for slow operations: loading, vocabulary changes, USB volumes and enrollment."""

import queue
import threading
from collections.abc import Callable
from typing import Protocol

from signbox.audio.speech import Speech
from signbox.core.model_cache import may_fetch
from signbox.daemon.memory import release_unused_memory
from signbox.daemon.model_repair import ModelRepair
from signbox.daemon.pipeline_reloader import PipelineReloader
from signbox.daemon.recognition_worker import RecognitionWorker
from signbox.interface.input_mode import InputMode
from signbox.interface.view_model import Notice
from signbox.session.commands import CancelPrompt, ConfirmPrompt, SubmitRecording, WorkflowCommand
from signbox.session.state_machine import Event, NoticeChanged


class WorkflowHandler(Protocol):
    """A source of notices that may ask for input: USB sync or enrollment. Any call may block."""

    is_finished: bool
    """Whether the main loop should stop."""

    def poll(self) -> None:
        """Check for pending work and perform it."""

    def handle_tap(self) -> None: ...

    def handle_speech(self, speech: Speech) -> None: ...

    def cancel_prompt(self) -> None: ...


HandlerFactory = Callable[[Callable[[Notice | None, InputMode], None]], WorkflowHandler]
"""Takes a function that shows a notice."""


class MaintenanceThread:
    """Runs a `PipelineReloader` and a `WorkflowHandler`, so that neither blocks the main loop."""

    poll_interval_s = 1.0

    def __init__(
        self,
        post: Callable[[Event], None],
        worker: RecognitionWorker,
        handler_factory: HandlerFactory | None,
    ) -> None:
        self._post, self._handler_factory = post, handler_factory
        self._handler: WorkflowHandler | None = None
        self._input_mode = InputMode.PUSH_TO_TALK
        # `demo` and `doctor` have no handler, and need the model more than a fast startup.
        self._repair = ModelRepair(blocking=handler_factory is None)
        self._reloader = PipelineReloader(post, worker, self._repair)
        self._commands: queue.SimpleQueue[WorkflowCommand | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._run, name="MaintenanceThread", daemon=True)

    def start(self) -> None:
        """Start the thread, which loads the first pipeline."""
        self._thread.start()

    def close(self) -> None:
        """Stop the thread. The wait for current work is brief, since the store is crash-safe."""
        self._commands.put(None)
        self._repair.close()
        if self._thread.is_alive():
            self._thread.join(timeout=2)

    @property
    def is_finished(self) -> bool:
        return bool(self._handler and self._handler.is_finished)

    def submit(self, command: WorkflowCommand) -> None:
        self._commands.put(command)

    def _run(self) -> None:
        may_fetch.set(False)  # this thread loads only intact models; `_repair` fetches the rest
        self._reload_if_changed()
        if self._handler_factory:
            self._handler = self._handler_factory(self._show_notice)
        while self._dispatch_command():
            self._reload_if_changed()

    def _reload_if_changed(self) -> None:
        if self._input_mode is not InputMode.RECORD:  # an enrollment reloads once, at its end
            self._reloader.reload_if_changed()

    def _show_notice(self, notice: Notice | None, input_mode: InputMode) -> None:
        self._input_mode = input_mode
        if notice and notice.progress is None:  # apply a change before announcing it
            self._reload_if_changed()
        elif notice and notice.progress == 0:  # the sync sandbox cannot reuse this heap
            release_unused_memory()
        self._post(NoticeChanged(notice, input_mode))

    def _dispatch_command(self) -> bool:
        """Pass the next command to the handler, or poll it. Return False once closed."""
        try:
            command = self._commands.get(timeout=self.poll_interval_s)
        except queue.Empty:
            if self._handler:
                self._handler.poll()
            return True
        if self._handler:
            match command:
                case ConfirmPrompt():
                    self._handler.handle_tap()
                case CancelPrompt():
                    self._handler.cancel_prompt()
                case SubmitRecording(speech):
                    self._handler.handle_speech(speech)
        return command is not None
