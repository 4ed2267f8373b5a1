"""Benchmark harness: isolated state and cache, real PyAudio on a FIFO, and SDL's dummy driver."""

import json
import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import soxr

from datasets.recognition_tasks import Corpus
from signbox.audio.speech import MODEL_RATE_HZ
from signbox.core import paths
from signbox.core.arrays import Float32Array
from support.fifo_microphone import RATE_HZ, FifoMicrophone
from timing.inputs import PressClip
from timing.processes import get_cpu_time_s

TOOLS_DIRECTORY = Path(__file__).resolve().parents[1]
_READY_TIMEOUT_S = 600
# A child's peak memory starts at its parent's, so the parent must be small.
_LAUNCHER = """
import resource, subprocess, sys, time
start_s = time.monotonic()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, time.monotonic() - start_s, used.ru_maxrss * 1024 / 1e6)
"""


@dataclass(frozen=True)
class CommandCost:
    cpu_s: float
    wall_s: float
    peak_mb: float

    def __str__(self) -> str:
        return f"{self.cpu_s:.2f} s of CPU, {self.wall_s:.2f} s in all, {self.peak_mb:.0f} MB"


@dataclass(frozen=True)
class BenchmarkHarness:
    """The configuration that is passed to every benchmark."""

    corpus: Corpus
    python: str
    peers_python: str | None
    lips_directory: Path | None
    work_directory: Path
    """Contains the cache, and can be reused across runs."""
    temporary_directory: Path
    clip_count: int

    def create_site(self, name: str, model_size: str = "base") -> "BenchmarkSite":
        cache_directory = self.work_directory / "cache/signbox"
        if not cache_directory.exists():
            cache_directory.mkdir(parents=True)
            (paths.get_cache_directory() / "models").mkdir(parents=True, exist_ok=True)
            (cache_directory / "models").symlink_to(paths.get_cache_directory() / "models")
        directory = Path(tempfile.mkdtemp(prefix=name, dir=self.temporary_directory))
        (directory / "signbox.toml").write_text('microphone = "fifomic"')
        (directory / "sticks").mkdir()
        environment = os.environ | {
            "PYGAME_HIDE_SUPPORT_PROMPT": "1",
            "SDL_VIDEODRIVER": "dummy",
            "SIGNBOX_BOOT": str(directory),
            "SIGNBOX_MODEL": model_size,
            "SIGNBOX_STATE": str(directory / "state"),
            "SIGNBOX_STICKS": str(directory / "sticks"),
            "XDG_CACHE_HOME": str(cache_directory.parent),
        }
        return BenchmarkSite(self.python, directory, environment)

    @contextmanager
    def start_peer(self) -> Iterator["PeerProcess | None"]:
        if not self.peers_python:
            yield None
            return
        with subprocess.Popen(
            [self.peers_python, "-m", "timing.peer"],
            cwd=TOOLS_DIRECTORY,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as process:
            peer = PeerProcess(process, self.temporary_directory / "clip.npy")
            peer.transcribe(np.zeros(MODEL_RATE_HZ, np.float32))  # waits for the model to load
            yield peer


@dataclass(frozen=True)
class PeerProcess:
    process: subprocess.Popen[str]
    clip_path: Path

    def transcribe(self, samples: Float32Array) -> dict[str, Any]:
        np.save(self.clip_path, samples)
        print(self.clip_path, file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())


@dataclass(frozen=True)
class BenchmarkSite:
    python: str
    directory: Path
    environment: dict[str, str]

    def run_command(self, *arguments: object) -> CommandCost:
        """Run `signbox` with `arguments` and return its cost, including child processes."""
        command = [self.python, "-m", "signbox", *map(str, arguments)]
        completed = subprocess.run(
            [self.python, "-c", _LAUNCHER, *command],
            env=self.environment,
            capture_output=True,
            text=True,
        )
        assert completed.returncode == 0, completed.stderr[-2000:]
        return CommandCost(*map(float, completed.stdout.split()))

    @contextmanager
    def start_daemon(
        self, arguments: Sequence[str] = ("run",), *, is_instrumented: bool = True
    ) -> Iterator["DaemonProcess"]:
        """Start the daemon and yield it after it sends READY=1."""
        program = (
            [str(TOOLS_DIRECTORY / "timing/instrumented_cli.py")]
            if is_instrumented
            else ["-m", "signbox"]
        )
        with (
            tempfile.TemporaryDirectory() as directory,
            FifoMicrophone(Path(directory)) as microphone,
            socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd,
        ):
            systemd.bind(f"{directory}/notify")
            systemd.settimeout(_READY_TIMEOUT_S)
            environment = self.environment | {
                "ALSA_CONFIG_PATH": microphone.alsa_config_path,
                "NOTIFY_SOCKET": f"{directory}/notify",
            }
            start_s = time.monotonic()
            with subprocess.Popen(
                [self.python, "-P", *program, *arguments],
                env=environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                text=True,
            ) as process:
                try:
                    state = systemd.recv(1000)
                    first_screen_s = time.monotonic() - start_s
                    while state != b"READY=1":
                        state = systemd.recv(1000)
                    ready_s = time.monotonic() - start_s
                    systemd.close()  # otherwise the socket queue fills and blocks the daemon
                    yield DaemonProcess(
                        process, microphone, first_screen_s, ready_s, get_cpu_time_s(process.pid)
                    )
                finally:
                    process.kill()


@dataclass(frozen=True)
class DaemonProcess:
    process: subprocess.Popen[str]
    microphone: FifoMicrophone
    first_screen_s: float
    ready_s: float
    ready_cpu_s: float

    def simulate_press(
        self, press: PressClip, *, use_speculation: bool = True
    ) -> tuple[float, str]:
        """Play `press`. Return the release-to-caption latency in seconds, and the caption."""
        self._send(f"speculation {'yes' if use_speculation else 'no'}")
        samples = soxr.resample(press.padded_samples, MODEL_RATE_HZ, RATE_HZ).clip(-0.99, 0.99)
        self.microphone.play(samples)
        self.microphone.wait_until_played(press.pressed_s)
        self._send(f"down {time.monotonic()}")
        self.microphone.wait_until_played(press.pressed_s + len(press.samples) / MODEL_RATE_HZ)
        self._send(f"up {(released_s := time.monotonic())}")
        outcome = self._receive()
        return outcome["shown_s"] - released_s, outcome["caption"]

    def clear_screen(self) -> tuple[list[float], float]:
        """Stop playback. Return the cost of each frame and the playback duration, in seconds."""
        self._send("clear")
        outcome = self._receive()
        return outcome["frames_s"], outcome["span_s"]

    def _send(self, line: str) -> None:
        print(line, file=self.process.stdin, flush=True)

    def _receive(self) -> dict[str, Any]:
        return json.loads(self.process.stdout.readline())
