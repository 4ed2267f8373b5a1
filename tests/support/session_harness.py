"""A session harness: the real state machine and endpointer, with a simulated clock and clerk.

Each word is a tone with a distinct pitch, so that the fake recognizer can detect truncated words.
"""

import itertools
from collections import deque
from dataclasses import dataclass

import numpy as np

from signbox.audio.speech import MODEL_RATE_HZ
from signbox.frontend.endpoint import Endpointer
from signbox.interface.input_events import AudioBlock, ButtonEdge
from signbox.interface.view_model import Sentence
from signbox.recognition.result import Recognition, RejectionReason, Word
from signbox.session.commands import Recognize
from signbox.session.jobs import JobCompleted, PipelineLoaded, RecognitionResponse
from signbox.session.state_machine import SessionStateMachine
from signbox.settings import DEFAULTS

RATE_HZ = 16_000
STEP_S = 0.02
WORD_DURATION_S = 0.3
PITCH_HZ = {"do": 400, "not": 700, "wait": 1000, "here": 1300, "mumble": 1600, "fifty": 1900}


@dataclass(eq=False)
class FakeTimeline:
    """The subset of `Timeline` that the state machine uses."""

    caption: str
    duration_s: float
    problems: tuple = ()
    items: tuple = ()

    @property
    def annotated_caption(self):
        return self.caption

    def advance(self, position_s, elapsed_s, is_replay=False):
        return position_s + elapsed_s * (0.5 if is_replay else 1)


def decode_tones(speech):
    """Return the words in `speech`. A tone missing over a sixth of its length gets a "?" suffix."""
    frame_size = round(STEP_S * MODEL_RATE_HZ)
    frames = speech.samples_16khz[: len(speech.samples_16khz) // frame_size * frame_size].reshape(
        -1, frame_size
    )
    pitches_hz = np.abs(np.fft.rfft(frames)).argmax(axis=1) / STEP_S * (frames.std(axis=1) > 0.05)
    words_by_pitch = {pitch_hz: word for word, pitch_hz in PITCH_HZ.items()}
    return [
        words_by_pitch[pitch_hz] + "?" * (len(list(run)) * STEP_S < WORD_DURATION_S * 5 / 6)
        for pitch_hz, run in itertools.groupby(pitches_hz.round())
        if pitch_hz in words_by_pitch
    ]


class SessionHarness:
    """A simulated session. Each job takes `job_duration_s`, or a tenth of that once cancelled."""

    def __init__(self, job_duration_s=0.05, is_loaded=True):
        self.now_s = 100.0
        self.job_duration_s = job_duration_s
        self.noise_amplitude = 0.001
        self.is_plugged_in = True
        self.started_jobs = []
        self.views = []
        self.workflow_commands = []
        self._jobs = deque()
        self._active_job = None
        self._has_gap = False
        self._random = np.random.default_rng(1)
        self.machine = SessionStateMachine(DEFAULTS, self._execute_command)
        if is_loaded:
            self.load()
        self.wait(0.5)

    def load(self, faults=()):
        self.machine.handle_event(PipelineLoaded(DEFAULTS, Endpointer, faults=faults))

    @property
    def content(self):
        return self.machine.get_view().content

    @property
    def status(self):
        return self.machine.get_view().status

    @property
    def caption(self):
        return self.content.timeline.caption if isinstance(self.content, Sentence) else None

    @property
    def captions(self):
        """The caption of every sentence displayed so far."""
        timelines = (v.content.timeline for v in self.views if isinstance(v.content, Sentence))
        return [timeline.caption for timeline in dict.fromkeys(timelines)]

    def press(self):
        self.machine.handle_event(ButtonEdge(True, self.now_s))

    def release(self):
        self.machine.handle_event(ButtonEdge(False, self.now_s))

    def tap(self, count=1):
        for _ in range(count):
            self.press()
            self.wait(0.1)
            self.release()
            self.wait(0.14)

    def play_word(self, word, duration_s=WORD_DURATION_S):
        self.wait(duration_s, PITCH_HZ[word])

    def speak(self, text, pause_s=0.04):
        """Press, play the words of `text`, and release 0.2 s after the last word."""
        self.press()
        for word in text.split():
            self.wait(pause_s)
            self.play_word(word)
        self.wait(0.2)
        self.release()

    def simulate_overflow(self):
        self._has_gap = True

    def wait_for_caption(self):
        """Advance until a new caption appears, and return the elapsed seconds."""
        start_s, caption_count = self.now_s, len(self.captions)
        while len(self.captions) == caption_count:
            assert self.now_s - start_s < 30
            self.wait(STEP_S)
        return self.now_s - start_s

    def wait(self, duration_s, pitch_hz=0, amplitude=0.3):
        times_s = np.arange(round(STEP_S * RATE_HZ)) / RATE_HZ
        for _ in range(round(duration_s / STEP_S)):
            self.now_s += STEP_S
            samples = amplitude * np.sin(2 * np.pi * pitch_hz * times_s)
            samples += self._random.normal(0, self.noise_amplitude, len(samples))
            if self.is_plugged_in:
                self.machine.handle_event(
                    AudioBlock(samples.astype(np.float32), RATE_HZ, self.now_s, self._has_gap)
                )
                self._has_gap = False
            self._step_worker()
            self.machine.advance(self.now_s)
            self.views.append(self.machine.get_view())

    def _execute_command(self, command):
        if isinstance(command, Recognize):
            self._jobs.append(command.job)
        else:
            self.workflow_commands.append(command)

    def _step_worker(self):
        if self._active_job and self._active_job[0].cancellation.is_cancelled:
            job, completion_s = self._active_job
            self._active_job = job, min(completion_s, self.now_s + self.job_duration_s / 10)
        if self._active_job and self.now_s >= self._active_job[1]:
            job, self._active_job = self._active_job[0], None
            self.machine.handle_event(JobCompleted(job, _recognize_job(job), self.job_duration_s))
        while self._jobs and not self._active_job and self.machine.loaded_event:
            if not (job := self._jobs.popleft()).cancellation.is_cancelled:
                self.started_jobs.append(job)
                self._active_job = job, self.now_s + self.job_duration_s


def _recognize_job(job):
    words = decode_tones(job.speech)
    if not words or "mumble" in words:
        return RecognitionResponse(
            Recognition(
                rejection_reason=RejectionReason.UNCLEAR if words else RejectionReason.NO_SPEECH
            )
        )
    recognized_words = tuple(Word(word.replace("fifty", "[?]"), 0, 0, 1) for word in words)
    recognition = Recognition(
        recognized_words, RejectionReason.NUMBER if "fifty" in words else None
    )
    return RecognitionResponse(recognition, FakeTimeline(recognition.text, 1.5 * len(words)))
