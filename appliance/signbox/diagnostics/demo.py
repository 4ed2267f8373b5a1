"""A demo without a microphone: bundled speech drives the real state machine and recognizer."""

import itertools
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import pygame
from tqdm import tqdm

from signbox.audio.files import read_samples
from signbox.core import paths
from signbox.core.arrays import Float32Array
from signbox.daemon.event_queue import EventQueue
from signbox.daemon.main_loop import MainLoop
from signbox.daemon.pipeline import load_pipeline
from signbox.daemon.watchdog import Watchdog
from signbox.diagnostics.event_replay import EventPlayer
from signbox.hardware.sdl import Window
from signbox.interface.view_model import Sentence
from signbox.screen.renderer import ScreenRenderer
from signbox.session.commands import Command, Recognize
from signbox.session.jobs import JobCompleted
from signbox.session.state_machine import SessionStateMachine
from signbox.settings import load_settings
from signbox.vocabulary.storage.store import load_installed_vocabulary

SPEECH_DIRECTORY = paths.MODELS_DIRECTORY / "demo"
VIDEO_SIZE = (800, 480)
_IDLE_DELAY_S = 1.2
_RELEASE_DELAY_S = 0.3  # between the last word and the release


def list_demo_recordings() -> list[Path]:
    """Return the paths of the bundled synthesized sentences."""
    return sorted(SPEECH_DIRECTORY.glob("*.opus"))


class ScriptedSpeaker:
    """A simulated clerk that submits each recording once the previous one has been signed."""

    def __init__(
        self,
        machine: SessionStateMachine,
        recordings: Sequence[Path],
        on_speech: Callable[[Float32Array, int], None] = lambda _samples, _rate_hz: None,
    ) -> None:
        self.is_finished = False
        self.captions: list[str] = []
        self._machine, self._on_speech = machine, on_speech
        self._recordings = deque(recordings)
        self._player = EventPlayer()
        self._last_busy_s: float | None = None

    def advance(self, now_s: float) -> None:
        """Send the events due by `now_s` to the state machine. Call before each frame."""
        machine = self._machine
        for event in self._player.pop_due_events(now_s):
            machine.handle_event(event)
        if (
            self._last_busy_s is None
            or self._player.next_time_s is not None
            or machine.is_busy
            or not machine.loaded_event
        ):
            self._last_busy_s = now_s
        if now_s - self._last_busy_s < _IDLE_DELAY_S:
            return
        if not self.is_finished and isinstance(content := machine.get_view().content, Sentence):
            self.captions.append(content.timeline.caption)
        if self._recordings:
            samples, rate_hz = read_samples(self._recordings.popleft())
            samples = np.pad(samples, (0, round(_RELEASE_DELAY_S * rate_hz)))
            self._player.add_press(samples, rate_hz, now_s)
            self._on_speech(samples, rate_hz)
        else:
            self.is_finished = True


def show_in_window(recordings: Sequence[Path]) -> list[str]:
    """Run in real time, playing audio if there is an output device. Return the captions."""
    with MainLoop(
        Window(), EventQueue(), load_settings()[0], Watchdog(lambda _state: None)
    ) as main_loop:
        speaker = ScriptedSpeaker(main_loop.machine, recordings, _play_audio)
        while main_loop.is_running and not speaker.is_finished:
            speaker.advance(time.monotonic())
            main_loop.run_frame()
    pygame.mixer.quit()
    return speaker.captions


def write_video(recordings: Sequence[Path], path: Path) -> list[str]:
    """Render to `path` on a simulated clock, so that no frame is dropped. Return the captions."""
    from signbox.media.video_writer import FPS, VideoWriter

    with VideoWriter(path, VIDEO_SIZE) as video:
        pipeline = load_pipeline(load_installed_vocabulary())
        commands: deque[Command] = deque()
        machine = SessionStateMachine(pipeline.loaded_event.settings, commands.append)
        machine.handle_event(pipeline.loaded_event)
        surface = pygame.Surface(VIDEO_SIZE, depth=32)
        renderer = ScreenRenderer(surface, machine.settings)
        speaker = ScriptedSpeaker(machine, recordings)
        for now_s in _iterate_frame_times(speaker, len(recordings), FPS):
            speaker.advance(now_s)
            while commands:
                if isinstance(command := commands.popleft(), Recognize):
                    response = pipeline.process_job(command.job)
                    machine.handle_event(JobCompleted(command.job, response, elapsed_s=0.0))
            machine.advance(now_s)
            renderer.draw(machine.get_view())
            video.write(surface)
    return speaker.captions


def _iterate_frame_times(
    speaker: ScriptedSpeaker, recording_count: int, fps: int
) -> Iterator[float]:
    """Yield each frame's time in seconds until `speaker` has finished, showing a progress bar."""
    with tqdm(
        total=recording_count, desc="Signing", unit="sentence", disable=None, leave=False
    ) as bar:
        for frame_index in itertools.takewhile(
            lambda _: not speaker.is_finished, itertools.count()
        ):
            bar.update(len(speaker.captions) - bar.n)
            yield frame_index / fps


def _play_audio(samples: Float32Array, rate_hz: int) -> None:
    try:
        pygame.mixer.init(rate_hz, size=32, channels=1, allowedchanges=0)
    except pygame.error:
        return
    pygame.mixer.Sound(buffer=samples.tobytes()).play()
