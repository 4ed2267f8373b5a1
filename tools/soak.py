"""Soak test of the daemon's real main loop, threads, recognizer and screen, on a simulated clock.

PYTHONPATH=tests python tools/soak.py SPEECH [--presses 20000]

The test mixes real words and sentences with noise, taps, interruptions, replugs and syncs. It fails
on a hang or a lost press, or if memory, threads or descriptors grow. Audio and button events are
posted as the hardware would post them. The real capture process also runs; each replug kills it.
"""

import argparse
import math
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from datasets.recognition_tasks import Corpus
from signbox.audio.speech import MODEL_RATE_HZ
from signbox.core.arrays import Float32Array
from signbox.daemon.event_queue import EventQueue
from signbox.daemon.main_loop import MainLoop
from signbox.daemon.memory import configure_memory
from signbox.daemon.watchdog import Watchdog
from signbox.diagnostics.event_replay import EventPlayer
from signbox.hardware.microphone import Microphone
from signbox.hardware.sdl import Window
from signbox.interface.input_events import ButtonEdge, DeviceStatus
from signbox.interface.view_model import Sentence, Withdrawn
from signbox.maintenance.workflow_runner import WorkflowRunner
from signbox.session.jobs import RecognitionJob, RecognitionResponse
from signbox.session.messages import AUDIO_LOST
from signbox.session.state_machine import Event, SessionStateMachine
from signbox.settings import DEFAULTS
from support.fifo_microphone import FifoMicrophone
from support.vocabulary_builders import write_directory
from timing.inputs import make_press_clips, make_site_words, make_word_clips
from timing.processes import list_child_pids, read_memory_mb

TIMEOUT_S = 300
SYNC_INTERVAL_PRESSES = 500
REPLUG_INTERVAL_PRESSES = 200
MAX_GROWTH_MB = 10
_WAKEUP_EVENT = DeviceStatus("button")
"""Any event wakes the main loop before the next frame is due."""


class Sample(NamedTuple):
    presses: int
    anonymous_mb: float
    threads: int
    descriptors: int


def make_press_events(samples: Float32Array, start_s: float) -> list[Event]:
    """Return all events of a press that plays the 16 kHz `samples` from `start_s`."""
    player = EventPlayer()
    player.add_press(samples, MODEL_RATE_HZ, start_s)
    return list(player.pop_due_events(math.inf))


class SoakTest:
    def __init__(self, directory: Path, corpus: Corpus) -> None:
        self.now_s = 0.0
        self.press_count = 0
        self.samples: list[Sample] = []
        self.event_queue = EventQueue()
        watchdog = Watchdog(lambda _state: None)
        self.main_loop = MainLoop(
            Window(), self.event_queue, DEFAULTS, watchdog, WorkflowRunner, lambda: self.now_s
        )
        self._machine = self.main_loop.machine
        self._directory = directory
        self._rng = random.Random(0)
        short_trials = [
            trial for trial in corpus.list_trials("sentences") if len(trial.text.split()) <= 12
        ]
        self._sentences = [
            press.samples for press in make_press_clips(short_trials, len(short_trials))
        ]
        self._words = [press.samples for press in make_word_clips(corpus, 300)]
        self._noises = [
            trial.load_speech().samples_16khz
            for trial in corpus.make_noise_trials(20) + corpus.make_cough_trials(20)
        ]
        self._typed_words = make_site_words(corpus, 40)
        self._responses: list[RecognitionResponse] = []
        self.outcomes: Counter[str] = Counter()

        def record_response(response: RecognitionResponse, job: RecognitionJob) -> None:
            self._responses.append(response)
            SessionStateMachine._handle_response(self._machine, response, job)

        self._machine._handle_response = record_response

    def wait_until(self, predicate: Callable[[], object], step_s: float = 0.0) -> None:
        deadline_s = time.monotonic() + TIMEOUT_S
        while not predicate():
            assert time.monotonic() < deadline_s, "timed out waiting for predicate"
            if step_s:
                self.now_s += step_s
                self.event_queue.post(_WAKEUP_EVENT)
            self.main_loop.run_frame()

    def post_events(self, events: Iterable[Event]) -> None:
        for event in events:
            self.now_s = max(self.now_s, getattr(event, "time_s", 0.0))
            self.press_count += isinstance(event, ButtonEdge) and event.is_down
            self.event_queue.post(event)

    def clear_screen(self) -> None:
        """Advance playback by 2 s per frame, then wait for the caption to expire."""
        self.wait_until(lambda: not self._machine.is_busy, step_s=2)
        self.wait_until(lambda: not isinstance(self._content, Sentence | Withdrawn), step_s=100)

    def simulate_presses(self, *clips: Float32Array) -> None:
        """Send one press per clip, back to back. Assert one response per press, in order."""
        self.clear_screen()
        self._responses.clear()
        for samples in clips:
            self.post_events(make_press_events(samples, self.now_s + 0.5))
        self.main_loop.run_frame()
        self.wait_until(lambda: not self._machine.is_listening)
        assert len(self._responses) == len(clips), "response count differs from press count"
        assert not any(response.fault for response in self._responses), "a response has a fault"
        timelines = [response.timeline for response in self._responses if response.timeline]
        captions = [timeline.annotated_caption for timeline in timelines]  # as in `Sentence.queued`
        content = self._content
        on_screen = (
            [content.timeline.annotated_caption, *content.queued]
            if isinstance(content, Sentence)
            else []
        )
        assert on_screen == captions, "displayed captions differ from the responses"
        assert len(captions) == len(clips) or self._machine.get_view().status, "no repeat request"
        self.outcomes.update(captioned=len(captions), asked_again=len(clips) - len(captions))

    def simulate_sentence(self) -> None:
        self.simulate_presses(self._rng.choice(self._sentences))

    def simulate_word(self) -> None:
        self.simulate_presses(self._rng.choice(self._words))

    def simulate_noise(self) -> None:
        self.simulate_presses(self._rng.choice(self._noises))

    def simulate_interruption(self) -> None:
        self.simulate_presses(*self._rng.sample(self._words, 2))

    def simulate_taps(self) -> None:
        had_caption, tap_count = isinstance(self._content, Sentence), self._rng.choice((1, 2))
        self.post_events(
            [ButtonEdge(n % 2 == 0, self.now_s + (n + 1) / 10) for n in range(2 * tap_count)]
        )
        self.now_s += 0.5
        self.main_loop.run_frame()
        if had_caption:
            content = self._content
            assert isinstance(content, Withdrawn) if tap_count == 2 else content.is_replay, (
                "tap ignored"
            )

    def simulate_replug(self) -> None:
        """Kill the capture process mid-sentence. Assert that no partial caption is produced."""
        self.clear_screen()
        self._responses.clear()
        events = make_press_events(self._rng.choice(self._sentences), self.now_s + 0.5)
        self.post_events(events[: len(events) // 3])
        (capture_pid,) = list_child_pids(os.getpid())
        os.kill(capture_pid, signal.SIGKILL)
        self.wait_until(lambda: self._machine.device_statuses["microphone"].fault)
        self.post_events([ButtonEdge(False, self.now_s + 1)])
        self.wait_until(lambda: not self._machine.device_statuses["microphone"].fault)
        assert {response.fault for response in self._responses} == {AUDIO_LOST}, (
            "expected audio loss"
        )

    def simulate_sync(self) -> None:
        """Sync alternately from a USB volume and the CLI, and recognize a word meanwhile."""
        previous, use_volume = self._machine.loaded_event, len(self.samples) % 2
        retained = self._rng.sample(self._typed_words, len(self._typed_words) // 2)
        rows = (f"{word},{'' if word in retained else 'yes'}" for word in self._typed_words)
        table = "\n".join(("word,remove", *rows))
        volume = write_directory(
            self._directory / "stick/signbox", table, {"signbox.key": "key"}
        ).parent
        if use_volume:
            volume = volume.rename(self._directory / "sticks/sda1")
        else:
            command = [sys.executable, "-m", "signbox", "vocabulary", "sync", str(volume)]
            subprocess.run(command, check=True, capture_output=True)
        self.simulate_word()
        self.wait_until(lambda: self._machine.loaded_event is not previous)
        if use_volume:
            self.wait_until(lambda: self._machine.notice and self._machine.notice.progress is None)
            assert self._machine.notice.title == "Vocabulary updated", self._machine.notice
        shutil.rmtree(volume)
        self.wait_until(lambda: not self._machine.notice)

    def run(self, total_presses: int) -> None:
        self.wait_until(
            lambda: self._machine.loaded_event and "microphone" in self._machine.device_statuses
        )
        weights = {
            self.simulate_word: 12,
            self.simulate_sentence: 1,
            self.simulate_noise: 2,
            self.simulate_interruption: 2,
        }
        weights[self.simulate_taps] = 9
        action_counts: Counter[str] = Counter()
        while self.press_count < total_presses:
            (action,) = self._rng.choices(list(weights), list(weights.values()))
            if self.press_count >= (action_counts["sync"] + 0.5) * SYNC_INTERVAL_PRESSES:
                action = self.simulate_sync
                self.sample_resources()
            elif self.press_count >= (action_counts["replug"] + 0.5) * REPLUG_INTERVAL_PRESSES:
                action = self.simulate_replug
            action()
            action_counts[action.__name__.removeprefix("simulate_")] += 1
        self.sample_resources()
        print(f"{dict(action_counts)}; {dict(self.outcomes)}; {time.process_time():.0f} s of CPU")

    def sample_resources(self) -> None:
        threads, descriptors = (len(list(Path("/proc/self", n).iterdir())) for n in ("task", "fd"))
        memory_mb = round(read_memory_mb(os.getpid(), "RssAnon"), 1)
        self.samples.append(Sample(self.press_count, memory_mb, threads, descriptors))
        print(self.samples[-1], flush=True)

    @property
    def _content(self) -> object:
        return self._machine.get_view().content


def is_usage_stable(samples: list[Sample]) -> bool:
    """Compare the last quarter of `samples` with the second; the first is cache warm-up."""
    _, second, _, last = (np.median(quarter, axis=0) for quarter in np.array_split(samples, 4))
    _, memory_mb, threads, descriptors = last - second
    print(f"growth: {memory_mb:+.1f} MB, {threads:+.0f} threads, {descriptors:+.0f} descriptors")
    return bool(memory_mb <= MAX_GROWTH_MB and threads <= 0 and descriptors <= 0)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("speech", type=Path, metavar="SPEECH", help="a directory of speech sets")
    parser.add_argument("--presses", type=int, default=20_000)
    arguments = parser.parse_args()
    configure_memory()
    sys.setswitchinterval(0.001)
    with tempfile.TemporaryDirectory() as name, FifoMicrophone(directory := Path(name)) as fifo:
        write_directory(directory, files={"signbox.key": "key"})
        os.environ.update(
            ALSA_CONFIG_PATH=fifo.alsa_config_path,
            SDL_VIDEODRIVER="dummy",
            SIGNBOX_BOOT=name,
            SIGNBOX_STATE=f"{name}/state",
            SIGNBOX_STICKS=str(write_directory(directory / "sticks")),
        )
        soak = SoakTest(directory, Corpus(arguments.speech, "aside"))

        def post_device_status(event: Event) -> None:
            if isinstance(event, DeviceStatus):
                soak.event_queue.post(event)

        with Microphone(post_device_status, "fifomic"), soak.main_loop:
            soak.run(arguments.presses)
    return 0 if is_usage_stable(soak.samples) else 1


if __name__ == "__main__":
    sys.exit(main())
