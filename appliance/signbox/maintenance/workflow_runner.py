"""Polls for USB volumes and runs their workflows, using the daemon's button and screen."""

import logging
import time
from collections.abc import Callable, Sequence

from signbox.audio.speech import Speech
from signbox.interface.input_mode import InputMode
from signbox.interface.view_model import Notice
from signbox.maintenance.usb.volumes import UsbVolume, find_volumes
from signbox.maintenance.workflows import Prompt, PromptResponse, Workflow, Workflows
from signbox.vocabulary.formats.row_parser import Row

PROMPT_TIMEOUT_S = 120
"""The maximum wait for a response to a prompt."""
MOUNT_TIMEOUT_S = 5
"""The maximum wait for a drive's partitions to mount before it is reported as unusable."""

_log = logging.getLogger(__name__)


class WorkflowRunner:
    """Runs one workflow at a time. Not thread-safe. Methods may take minutes but never raise."""

    def __init__(
        self,
        show: Callable[[Notice | None, InputMode], None],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.input_mode = InputMode.PUSH_TO_TALK
        """The button input that the prompt expects."""
        self.is_finished = False
        self._show = show
        self._clock = clock
        self._workflows = Workflows(self._show_progress)
        self._workflow: Workflow | None = None
        self._prompt_time_s = 0.0
        self._volume: UsbVolume | None = None
        """The current workflow's volume, while it is plugged in."""
        self._first_seen_s: dict[UsbVolume, float] = {}
        self._handled_volumes: set[UsbVolume] = set()
        self._has_checked_store = False

    def poll(self) -> None:
        """Call about once a second."""
        volumes, now_s = find_volumes(), self._clock()
        self._first_seen_s = {volume: self._first_seen_s.get(volume, now_s) for volume in volumes}
        self._handled_volumes &= set(volumes)
        usable = [volume for volume in volumes if volume.directory]
        if usable:  # the drive's other partitions are not errors
            self._handled_volumes |= set(volumes) - set(usable)
        unhandled = [volume for volume in volumes if volume not in self._handled_volumes]
        if self._workflow:
            is_unplugged = self._volume is not None and self._volume not in volumes
            # A new volume preempts a prompt that belongs to no usable volume.
            is_preemptible = bool(unhandled) and not (
                self._volume in usable or self.input_mode is InputMode.RECORD
            )
            if (
                is_unplugged
                or (is_preemptible and usable)
                or now_s - self._prompt_time_s > PROMPT_TIMEOUT_S
            ):
                self._send_response(PromptResponse.NONE)
        elif unhandled and (usable or now_s - self._first_seen_s[unhandled[0]] >= MOUNT_TIMEOUT_S):
            volume = unhandled[0]
            self._handled_volumes |= {volume} if usable else set(unhandled)
            self._start_workflow(
                (
                    self._workflows.process_volume
                    if usable
                    else self._workflows.report_unusable_volume
                )(volume),
                volume,
            )
        elif not self._has_checked_store:
            self._has_checked_store = True
            self._start_workflow(self._workflows.repair_store())

    def handle_tap(self) -> None:
        self._send_response(PromptResponse.TAP)

    def handle_speech(self, speech: Speech) -> None:
        """Send `speech` to the workflow if the prompt expects a recording."""
        if self.input_mode is InputMode.RECORD:
            self._send_response(speech)

    def cancel_prompt(self) -> None:
        """Decline a pending tap prompt, because the clerk spoke to a visitor."""
        if self.input_mode is InputMode.CONFIRM:
            self._send_response(PromptResponse.NONE)

    def _show_progress(self, notice: Notice) -> None:
        self.input_mode = InputMode.PUSH_TO_TALK
        self._show(notice, self.input_mode)

    def _start_workflow(self, workflow: Workflow, volume: UsbVolume | None = None) -> None:
        self._workflow, self._volume = workflow, volume
        self._advance(lambda: next(workflow))

    def _send_response(self, response: PromptResponse | Speech) -> None:
        if workflow := self._workflow:
            self._advance(lambda: workflow.send(response))

    def _advance(self, step: Callable[[], Prompt]) -> None:
        if self.input_mode is InputMode.CONFIRM:
            self.input_mode = InputMode.PUSH_TO_TALK
        try:
            prompt = step()
        except StopIteration:
            self._workflow, self.input_mode = None, InputMode.PUSH_TO_TALK
            self._show(None, self.input_mode)
            return
        except Exception as error:  # no volume content may stop the daemon
            _log.error("vocabulary: %s", type(error).__name__)  # the message may contain a word
            self._start_workflow(self._workflows.report_exception(error))
            return
        if self._volume not in find_volumes():  # unplugged during the step: keep the notice
            self._volume = None
        self.input_mode, self._prompt_time_s = prompt.input_mode, self._clock()
        self._show(prompt.notice, self.input_mode)


class EnrollmentRunner(WorkflowRunner):
    """The runner for `signbox enroll`: records `rows`, ignores volumes, then sets `is_finished`."""

    def __init__(
        self,
        show: Callable[[Notice | None, InputMode], None],
        rows: Sequence[Row],
        speaker: str | None,
    ) -> None:
        super().__init__(show)
        self._pending_workflow: Workflow | None = self._workflows.run_enrollment(rows, speaker)

    def poll(self) -> None:
        if workflow := self._pending_workflow:
            self._pending_workflow = None
            self._start_workflow(workflow)
        elif self._clock() - self._prompt_time_s > PROMPT_TIMEOUT_S:
            self._send_response(PromptResponse.NONE)
        self.is_finished = self._workflow is None
