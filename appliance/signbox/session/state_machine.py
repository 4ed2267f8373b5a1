"""The session state machine, which converts events into a view and commands. No I/O or clock."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum, auto

from signbox.audio.speech import MAX_UTTERANCE_S, Speech
from signbox.interface.input_events import AudioBlock, ButtonEdge, DeviceStatus, MouthObservation
from signbox.interface.input_mode import InputMode
from signbox.interface.view_model import (
    Content,
    Fault,
    Idle,
    Listening,
    Notice,
    RepeatRequest,
    Status,
    TooLong,
    View,
    Working,
)
from signbox.recognition.result import RejectionReason
from signbox.session import messages
from signbox.session.button_gestures import ButtonGesture, GestureDetector
from signbox.session.commands import (
    CancelPrompt,
    Command,
    ConfirmPrompt,
    Recognize,
    SubmitRecording,
)
from signbox.session.jobs import (
    JobCompleted,
    LoadProgress,
    PipelineLoaded,
    RecognitionJob,
    RecognitionResponse,
)
from signbox.session.playback_queue import PlaybackQueue
from signbox.session.push_to_talk import PushToTalk
from signbox.settings import Settings

PROMPT_DURATION_S = 8.0
MIN_PROMPT_DURATION_S = 0.5
COUNTDOWN_S = 10
STUCK_BUTTON_TIMEOUT_S = MAX_UTTERANCE_S + 15
PAGE_DURATION_S = 7.0


@dataclass(frozen=True)
class NoticeChanged:
    """Event: a workflow set `notice`, or cleared it with None."""

    notice: Notice | None
    input_mode: InputMode = InputMode.PUSH_TO_TALK


Event = (
    ButtonEdge
    | AudioBlock
    | MouthObservation
    | DeviceStatus
    | JobCompleted
    | LoadProgress
    | PipelineLoaded
    | NoticeChanged
)


class Mode(Enum):
    """What fills the screen. It also decides what the button does."""

    STARTING = auto()
    """No pipeline has been loaded yet."""
    IDLE = auto()
    CAPTION = auto()
    """A sentence is displayed. It hides any notice that needs no input."""
    NOTICE = auto()
    """Progress, or a list of faults."""
    CONFIRMING = auto()
    """A workflow's prompt, which takes taps."""
    RECORDING = auto()
    """A workflow's prompt, which takes taps and speech."""


_MODE_BY_INPUT = {InputMode.CONFIRM: Mode.CONFIRMING, InputMode.RECORD: Mode.RECORDING}


class SessionStateMachine:
    """Session state. Call `handle_event` per event, and `advance` and `get_view` per frame."""

    def __init__(self, settings: Settings, emit: Callable[[Command], None]) -> None:
        """`emit` receives each command, and must not block."""
        self.settings = settings
        self._emit = emit
        self.device_statuses: dict[str, DeviceStatus] = {}
        self.loaded_event: PipelineLoaded | None = None
        self._push_to_talk = PushToTalk(lambda job: emit(Recognize(job)))
        self._now_s: float | None = None
        self._load_progress: float | None = None
        self.notice: Notice | None = None
        self.input_mode = InputMode.PUSH_TO_TALK
        self._fault_notice: Notice | None = None
        self._notice_age_s = 0.0
        self.reset()

    def reset(self) -> None:
        """Discard the current press, pending jobs, sentences and prompt."""
        self._gesture_detector = GestureDetector()
        self._push_to_talk.reset()
        self._playback = PlaybackQueue(self.settings.erase_after_s)
        self._prompt: Status | None = None
        self._prompt_age_s = 0.0

    @property
    def mode(self) -> Mode:
        if self.notice and self.input_mode in _MODE_BY_INPUT and not self._playback.is_playing:
            return _MODE_BY_INPUT[self.input_mode]
        if self._playback.content:
            return Mode.CAPTION
        if self.notice or self._fault_notice:
            return Mode.NOTICE
        return Mode.IDLE if self.loaded_event else Mode.STARTING

    @property
    def is_button_down(self) -> bool:
        return self._gesture_detector.is_down

    @property
    def is_listening(self) -> bool:
        """Whether a press is being recorded or recognized."""
        return self._push_to_talk.is_busy

    @property
    def has_response(self) -> bool:
        """Whether the next frame will display a recognition response."""
        return self._push_to_talk.has_response

    @property
    def is_busy(self) -> bool:
        """Whether the view will change without further input."""
        return self._push_to_talk.is_busy or self._playback.is_playing

    @property
    def fault(self) -> Fault | None:
        """The highest-priority persistent fault."""
        return self._hardware_fault or next(
            iter(self.loaded_event.faults if self.loaded_event else ()), None
        )

    def handle_event(self, event: Event) -> None:
        """Update the state for `event`."""
        match event:
            case AudioBlock():
                self._push_to_talk.handle_audio_block(event)
            case MouthObservation():
                self._push_to_talk.handle_mouth_observation(event)
            case ButtonEdge():
                self._handle_edge(event)
            case DeviceStatus():
                self.device_statuses[event.device] = event
                if event.device == "microphone" and event.fault:
                    self._push_to_talk.handle_microphone_loss()
            case JobCompleted():
                self._push_to_talk.handle_job_completed(event)
            case LoadProgress():
                self._load_progress = event.progress
            case PipelineLoaded():
                self.loaded_event, self.settings = event, event.settings
                self._push_to_talk.endpointer_factory = event.endpointer_factory
                self._playback.erase_after_s = event.settings.erase_after_s
                self._fault_notice = (
                    messages.make_fault_notice(event.faults) if event.faults else None
                )
                self._notice_age_s = 0.0
            case NoticeChanged():
                if not (event.notice and self.notice and event.notice.title == self.notice.title):
                    self._notice_age_s = 0.0
                self.notice, self.input_mode = event.notice, event.input_mode

    def advance(self, now_s: float) -> None:
        """Advance timers and playback to `now_s`, and process completed gestures and jobs."""
        elapsed_s = 0.0 if self._now_s is None else now_s - self._now_s
        self._now_s = now_s
        if self._prompt and self._push_to_talk.held_since_s is None:
            self._prompt_age_s += elapsed_s
            if self._prompt_age_s > PROMPT_DURATION_S and not self._gesture_detector.is_down:
                self._prompt = None
        if not self._playback.is_playing:
            self._notice_age_s += elapsed_s
        self._playback.advance(elapsed_s)
        self._handle_gestures(self._gesture_detector.poll(now_s))
        self._push_to_talk.check_timeout(now_s)
        for response, job in self._push_to_talk.pop_responses():
            self._handle_response(response, job)
            self._playback.advance(0.0)  # replace an expired caption in this frame

    def get_view(self) -> View:
        """Return the view for the current frame."""
        is_model_missing = bool(self.loaded_event and not self.loaded_event.has_model)
        is_camera_on = "camera" in self.device_statuses and bool(
            self.device_statuses["camera"].name
        )
        return View(self._get_content(), self._get_status(), is_model_missing, is_camera_on)

    def _get_content(self) -> Content:
        mode, notice = self.mode, self.notice or self._fault_notice
        if mode is Mode.STARTING:
            return messages.make_startup_notice(self._load_progress)
        if notice and mode is not Mode.CAPTION:
            return replace(notice, page=int(self._notice_age_s / PAGE_DURATION_S))
        return self._playback.content or Idle()

    def _get_status(self) -> Status | None:
        if (
            pressed_s := self._push_to_talk.held_since_s
        ) is not None and not self._has_microphone_fault:
            remaining_s = math.ceil(pressed_s + MAX_UTTERANCE_S - (self._now_s or 0.0))
            return Listening(
                self._push_to_talk.level,
                max(remaining_s, 0) if remaining_s <= COUNTDOWN_S else None,
            )
        # File faults appear in a notice; as a status they would permanently hide the idle hint.
        fault = self._hardware_fault
        if self._has_microphone_fault or fault is messages.STUCK_BUTTON:
            return fault
        return self._prompt or (Working() if self._push_to_talk.is_busy else fault)

    @property
    def _hardware_fault(self) -> Fault | None:
        if (
            self._gesture_detector.is_down
            and (self._now_s or 0.0) - self._gesture_detector.pressed_s > STUCK_BUTTON_TIMEOUT_S
        ):
            return messages.STUCK_BUTTON
        return next(
            (status.fault for status in self.device_statuses.values() if status.fault), None
        )

    @property
    def _has_microphone_fault(self) -> bool:
        return (
            "microphone" in self.device_statuses
            and self.device_statuses["microphone"].fault is not None
        )

    def _handle_edge(self, edge: ButtonEdge) -> None:
        if edge.is_down == self._gesture_detector.is_down:
            return
        self._handle_gestures(self._gesture_detector.handle_edge(edge))
        if edge.is_down and self._prompt_age_s >= MIN_PROMPT_DURATION_S:
            self._prompt = None
        is_recording = self.mode is Mode.RECORDING
        self._push_to_talk.handle_edge(edge, self._submit_recording if is_recording else None)
        if self._has_microphone_fault and not edge.is_down:
            self._push_to_talk.handle_microphone_loss()

    def _submit_recording(self, speech: Speech) -> None:
        self._emit(SubmitRecording(speech))

    def _handle_gestures(self, gestures: list[ButtonGesture]) -> None:
        for gesture in gestures:
            match self.mode, gesture:
                case Mode.CONFIRMING, ButtonGesture.TAP | ButtonGesture.HOLD:
                    # A second tap must not confirm the next prompt before it is visible.
                    self.input_mode = InputMode.PUSH_TO_TALK
                    self._emit(ConfirmPrompt() if gesture is ButtonGesture.TAP else CancelPrompt())
                case Mode.RECORDING, ButtonGesture.TAP:
                    self._emit(ConfirmPrompt())
                case Mode.CONFIRMING | Mode.RECORDING, _:
                    pass
                case _, ButtonGesture.HOLD:
                    self._fault_notice = None
                case _:
                    self._handle_tap(gesture)

    def _handle_tap(self, gesture: ButtonGesture) -> None:
        if gesture is ButtonGesture.DOUBLE_TAP and self._push_to_talk.withdraw_latest():
            return
        playback = self._playback
        if not (playback.replay() if gesture is ButtonGesture.TAP else playback.withdraw_latest()):
            if not (self._fault_notice or playback.content or self._push_to_talk.is_busy):
                self._set_prompt(RepeatRequest(RejectionReason.NO_SPEECH))
            self._fault_notice = None

    def _handle_response(self, response: RecognitionResponse, job: RecognitionJob) -> None:
        if response.timeline:
            self._playback.add(response.timeline)
            if job.is_withdrawn:
                self._playback.withdraw_latest()
        if response.fault:
            self._set_prompt(response.fault)
        elif not response.timeline:
            self._set_prompt(
                RepeatRequest(response.recognition.rejection_reason or RejectionReason.UNCLEAR)
            )
        elif job.is_truncated:
            self._set_prompt(TooLong(MAX_UTTERANCE_S))
        elif response.recognition.rejection_reason and not job.is_withdrawn:
            self._set_prompt(RepeatRequest(response.recognition.rejection_reason, is_partial=True))
        elif response.timeline.problems:
            self._set_prompt(messages.describe_corrupt_file(response.timeline.problems[0]))

    def _set_prompt(self, prompt: Status) -> None:
        self._prompt, self._prompt_age_s = prompt, 0.0
