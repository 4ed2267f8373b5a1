"""Push-to-talk: converts presses and audio into jobs, and returns their responses in order.

A speculative job starts at a pause while the button is still down. If no more speech follows, its
response is used, which reduces caption latency. Otherwise the job is cancelled.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from signbox.audio.block_size import BLOCK_DURATION_S
from signbox.audio.speech import MAX_UTTERANCE_S, Speech
from signbox.interface.input_events import AudioBlock, ButtonEdge, MouthObservation
from signbox.session import messages
from signbox.session.button_gestures import MAX_TAP_S
from signbox.session.capture_buffer import EMPTY_SPEECH, CaptureBuffer
from signbox.session.jobs import JobCompleted, RecognitionJob, RecognitionResponse
from signbox.vision.mouth_track import MouthTrack

if TYPE_CHECKING:
    from signbox.frontend.endpoint import Endpointer

PRE_ROLL_S = 0.3
MAX_TAIL_S = 0.5
END_SILENCE_S = 0.15
"""A silence longer than any inside a word."""
MIN_PAUSE_S = 0.08
_CANCEL_TIME_FRACTION = 0.1
"""Upper bound on the time that a cancelled job takes to stop, as a fraction of its duration."""
_MAX_EDGE_DELAY_S = 1.0  # an edge may be read after the audio that followed it
_MAX_BLOCK_DELAY_S = BLOCK_DURATION_S + 0.01  # audio arrives in whole blocks
_AUDIO_TIMEOUT_S = 6.0  # loading the model can delay audio reads by seconds


@dataclass
class _Press:
    pressed_s: float
    speech_sink: Callable[[Speech], None] | None
    released_s: float | None = None
    buffer: CaptureBuffer | None = None
    speculative_job: RecognitionJob | None = None
    observations: list[MouthObservation] = field(default_factory=list)

    def create_job(self, buffer: CaptureBuffer) -> RecognitionJob:
        start_s = buffer.end_time_s - buffer.duration_s
        mouths = [
            (observation.time_s - start_s, observation.mouth) for observation in self.observations
        ]
        return RecognitionJob(
            buffer.get_speech(),
            mouth_track=MouthTrack.from_observations(mouths) if mouths else None,
        )


class PushToTalk:
    """A tracker of presses and their jobs. Has no I/O or clock: events carry timestamps."""

    def __init__(self, submit: Callable[[RecognitionJob], None]) -> None:
        self.endpointer_factory: Callable[[], Endpointer] | None = None
        self._submit = submit
        self._real_time_factor = 0.0
        """Moving average of recognition time per second of audio."""
        self.reset()

    def reset(self) -> None:
        """Discard all buffered audio and pending jobs."""
        self._recent_blocks: deque[AudioBlock] = deque()
        self._consumed_until_s = -math.inf
        self._press: _Press | None = None
        self._jobs: deque[RecognitionJob] = deque()

    @property
    def held_since_s(self) -> float | None:
        """The start time of the press being recorded, or None once it is released."""
        press = self._press
        return press.pressed_s if press and press.released_s is None else None

    @property
    def level(self) -> float:
        return self._press.buffer.level if self._press and self._press.buffer else 0.0

    @property
    def is_busy(self) -> bool:
        """Whether a press or a job is pending."""
        return bool(self._press or self._jobs)

    @property
    def has_response(self) -> bool:
        return bool(self._jobs and self._jobs[0].response)

    def handle_edge(
        self, edge: ButtonEdge, speech_sink: Callable[[Speech], None] | None = None
    ) -> None:
        """Start or end a press. If given, `speech_sink` receives its audio instead of a job."""
        press = self._press
        if edge.is_down and press:
            press.released_s = None  # the contact opened briefly: continue the same press
        elif edge.is_down:
            self._press = _Press(edge.time_s, speech_sink)
            for block in self._recent_blocks:
                if block.time_s > max(edge.time_s - PRE_ROLL_S, self._consumed_until_s):
                    self._append_block(self._press, block)
        elif press and edge.time_s - press.pressed_s < MAX_TAP_S:
            self._cancel_speculative_job(press)
            self._press = None
        elif press:
            press.released_s = edge.time_s
            self._update_press(press)

    def handle_audio_block(self, block: AudioBlock) -> None:
        """Add `block` to the pre-roll buffer and to the current press."""
        self._recent_blocks.append(block)
        while self._recent_blocks[0].time_s < block.time_s - PRE_ROLL_S - _MAX_EDGE_DELAY_S:
            self._recent_blocks.popleft()
        if press := self._press:
            if block.time_s > press.pressed_s - PRE_ROLL_S:
                self._append_block(press, block)
            self._update_press(press)

    def handle_mouth_observation(self, observation: MouthObservation) -> None:
        """Attach `observation` to the current press, or discard it if there is none."""
        if self._press:
            self._press.observations.append(observation)

    def handle_microphone_loss(self) -> None:
        """Discard buffered audio and fail the current press: a partial sentence could mislead."""
        self._recent_blocks.clear()
        if press := self._press:
            self._fail_press(press)

    def check_timeout(self, now_s: float) -> None:
        """Fail the current press if no audio has arrived for `_AUDIO_TIMEOUT_S`."""
        if press := self._press:
            latest_s = max(press.pressed_s, press.buffer.end_time_s if press.buffer else 0.0)
            if now_s - latest_s > _AUDIO_TIMEOUT_S:
                self._fail_press(press)

    def handle_job_completed(self, event: JobCompleted) -> None:
        """Store the response and update the real-time factor, unless the job was cancelled."""
        if not event.job.cancellation.is_cancelled:
            event.job.response = event.response
            real_time_factor = event.elapsed_s / (event.job.speech.duration_s + 1)
            self._real_time_factor += (real_time_factor - self._real_time_factor) / 2

    def withdraw_latest(self) -> bool:
        """Mark the latest pending job as withdrawn. Return False if there is none."""
        job = next((job for job in reversed(self._jobs) if not job.is_withdrawn), None)
        if job:
            job.is_withdrawn = True
        return job is not None

    def pop_responses(self) -> Iterator[tuple[RecognitionResponse, RecognitionJob]]:
        """Remove and yield the completed jobs, with their responses, in submission order."""
        while self._jobs and (response := self._jobs[0].response):
            yield response, self._jobs.popleft()

    def _append_block(self, press: _Press, block: AudioBlock) -> None:
        if not press.buffer:
            press.buffer = CaptureBuffer(
                block.rate_hz, self.endpointer_factory() if self.endpointer_factory else None
            )
            # If the microphone started late, the first words are missing.
            press.buffer.has_gap = block.time_s - press.pressed_s > MAX_TAP_S
        press.buffer.push(block)

    def _update_press(self, press: _Press) -> None:
        if not (buffer := press.buffer):
            return
        if (
            press.speculative_job
            and buffer.activity_end_s > press.speculative_job.speech.duration_s - MIN_PAUSE_S / 2
        ):
            self._cancel_speculative_job(press)
        silence_s = buffer.duration_s - buffer.activity_end_s
        if press.released_s is not None:
            tail_s = buffer.end_time_s - press.released_s
            # Low-level sound does not prolong the press, since room noise would always do so.
            has_ended = buffer.silence_s >= END_SILENCE_S
            if tail_s >= (-_MAX_BLOCK_DELAY_S if has_ended else MAX_TAIL_S):
                self._finish_press(press, buffer)
                return
        elif buffer.end_time_s - press.pressed_s > MAX_UTTERANCE_S + _MAX_BLOCK_DELAY_S:
            self._finish_press(press, buffer, is_truncated=True)
            return
        # Require a pause long enough for a cancelled job to stop before the next one starts.
        pause_s = max(
            MIN_PAUSE_S, _CANCEL_TIME_FRACTION * self._real_time_factor * (buffer.duration_s + 1)
        )
        if (
            buffer.has_speech
            and silence_s >= pause_s
            and not (press.speculative_job or press.speech_sink)
        ):
            press.speculative_job = press.create_job(buffer)
            self._submit(press.speculative_job)

    def _finish_press(
        self, press: _Press, buffer: CaptureBuffer, *, is_truncated: bool = False
    ) -> None:
        self._consumed_until_s = buffer.end_time_s
        if buffer.has_gap or buffer.is_muted:
            self._fail_press(press)
            return
        self._press = None
        if press.speech_sink:
            press.speech_sink(buffer.get_speech())
            return
        job = press.speculative_job or press.create_job(buffer)
        job.is_truncated = is_truncated
        self._jobs.append(job)
        if not press.speculative_job:
            self._submit(job)

    def _fail_press(self, press: _Press) -> None:
        self._cancel_speculative_job(press)
        self._press = None
        is_muted = press.buffer and press.buffer.is_muted and not press.buffer.has_gap
        response = RecognitionResponse(
            fault=messages.MICROPHONE_MUTED if is_muted else messages.AUDIO_LOST
        )
        self._jobs.append(RecognitionJob(EMPTY_SPEECH, response=response))

    def _cancel_speculative_job(self, press: _Press) -> None:
        if press.speculative_job:
            press.speculative_job.cancellation.cancel()
            press.speculative_job = None
