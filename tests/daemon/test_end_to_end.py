"""The real daemon: PyAudio on a FIFO, the speech model, the planner, the signer and SDL."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, closing

import numpy as np
import pygame
import pytest
import soxr

from signbox.audio.files import read_samples
from signbox.backends.registry import load_best_model
from signbox.cli.main import main
from signbox.cli.run import run_self_test
from signbox.daemon import bootstrap
from signbox.daemon.maintenance_thread import MaintenanceThread
from signbox.diagnostics import demo, self_test
from signbox.diagnostics.realtime_runner import RealtimeRunner
from signbox.hardware.faults import NO_MICROPHONE
from signbox.interface.input_events import ButtonEdge
from signbox.interface.view_model import Idle, Listening, Notice, Sentence, View, Withdrawn
from signbox.recognition.recognizer import Recognizer
from signbox.screen.renderer import ScreenRenderer
from signbox.session.messages import AUDIO_LOST
from signbox.vocabulary.model import Vocabulary
from support.fifo_microphone import RATE_HZ, FifoMicrophone

RECORDING_PATH = demo.SPEECH_DIRECTORY / "2-name.opus"
EXPECTED_TEXT = "what is your name"
TIMEOUT_S = 600  # reached only by a test that has already failed


def normalize_caption(caption):
    return caption.lower().strip("?.")


@pytest.fixture
def microphone(tmp_path, monkeypatch):
    (tmp_path / "signbox.toml").write_text('microphone = "fifomic"\nerase_after_s = 300\n')
    monkeypatch.setenv("SIGNBOX_BOOT", str(tmp_path))
    monkeypatch.setenv("SIGNBOX_STATE", str(tmp_path / "state"))
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setattr(MaintenanceThread, "poll_interval_s", 0.05)
    with FifoMicrophone(tmp_path) as fifo:
        monkeypatch.setenv("ALSA_CONFIG_PATH", fifo.alsa_config_path)
        yield fifo


@pytest.fixture
def main_loop(microphone):
    with bootstrap.open_main_loop(use_window=True) as main_loop:
        yield main_loop


def wait_until(main_loop, condition):
    deadline_s = time.monotonic() + TIMEOUT_S
    while not condition(view := main_loop.machine.get_view()):
        assert time.monotonic() < deadline_s, view
        main_loop.run_frame()
    return view


def has_content_type(content_type):
    return lambda view: isinstance(view.content, content_type)


def speak_sentence(main_loop, microphone, max_attempts=3):
    """Speak the recording, and retry if a FIFO underrun on a busy host causes an audio fault."""
    statuses = main_loop.machine.device_statuses
    wait_until(main_loop, lambda _: "microphone" in statuses and not statuses["microphone"].fault)
    pygame.event.post(pygame.Event(pygame.KEYDOWN, key=pygame.K_SPACE))
    wait_until(main_loop, lambda view: isinstance(view.status, Listening))
    microphone.play(soxr.resample(*read_samples(RECORDING_PATH), RATE_HZ))
    wait_until(main_loop, lambda _: not microphone.is_playing)
    pygame.event.post(pygame.Event(pygame.KEYUP, key=pygame.K_SPACE))
    wait_until(main_loop, lambda _: not main_loop.machine.is_listening)
    view = main_loop.machine.get_view()
    if (
        max_attempts > 1
        and not isinstance(view.content, Sentence)
        and view.status in (AUDIO_LOST, NO_MICROPHONE)
    ):
        return speak_sentence(main_loop, microphone, max_attempts - 1)
    return view


def capture_screen():
    return pygame.surfarray.array3d(pygame.display.get_surface())


def render_view(view, main_loop):
    surface = pygame.Surface(pygame.display.get_window_size(), depth=32)
    renderer = ScreenRenderer(surface, main_loop.machine.settings)
    renderer.draw(view)
    return pygame.surfarray.array3d(surface), renderer.layout


def compute_diff_fraction(image, other_image, rect):
    return (image != other_image).any(axis=2)[rect.left : rect.right, rect.top : rect.bottom].mean()


def test_speech_during_startup_is_captioned_signed_and_withdrawn(main_loop, microphone):
    view = speak_sentence(main_loop, microphone)
    assert isinstance(view.content, Sentence), view
    assert normalize_caption(view.content.timeline.caption) == EXPECTED_TEXT

    view = wait_until(main_loop, lambda view: view.content.position_s > 0.7)
    (expected, layout), (idle, _) = (
        render_view(view, main_loop),
        render_view(View(Idle()), main_loop),
    )
    assert (capture_screen() == expected).all()
    assert compute_diff_fraction(capture_screen(), idle, layout.caption) > 0.03, (
        "no caption was drawn"
    )
    assert compute_diff_fraction(capture_screen(), idle, layout.avatar) > 0.03, "the avatar is idle"

    now_s = time.monotonic()
    for index in range(4):
        main_loop.machine.handle_event(ButtonEdge(index % 2 == 0, now_s + index / 10))
    view = wait_until(main_loop, has_content_type(Withdrawn))
    assert (capture_screen() == render_view(view, main_loop)[0]).all()


def test_cli_sync_is_applied_without_restart(main_loop, microphone, tmp_path):
    wait_until(main_loop, has_content_type(Idle))
    (directory := tmp_path / "words").mkdir()
    (directory / "vocabulary.csv").write_text("word,sign\nname,spell\n")
    (directory / "settings.toml").write_text("left_handed = true\n")
    command = [sys.executable, "-m", "signbox", "vocabulary", "sync", directory]
    subprocess.run(command, check=True, capture_output=True)
    wait_until(main_loop, lambda _: main_loop.machine.settings.left_handed)
    assert speak_sentence(main_loop, microphone).content.timeline.items[-1].kind == "spelled"


def test_unreadable_store_falls_back_to_factory_vocabulary(microphone, monkeypatch):
    def raise_io_error():
        raise OSError(5, "Input/output error")

    monkeypatch.setattr(
        "signbox.vocabulary.storage.store.load_installed_vocabulary", raise_io_error
    )
    with bootstrap.open_main_loop(use_window=True) as main_loop:
        view = speak_sentence(main_loop, microphone)
    assert normalize_caption(view.content.timeline.caption) == EXPECTED_TEXT
    assert "Input/output error" in main_loop.machine.fault.remedy


def test_button_held_at_startup_runs_self_test_then_resumes(main_loop, monkeypatch):
    events = [ButtonEdge(True, time.monotonic() - bootstrap.SELF_TEST_HOLD_S, is_initial=True)]
    reports, run_frame = [], main_loop.run_frame

    def run_scripted_frame(handle_event):
        run_frame(handle_event)
        while events:
            handle_event(events.pop(0))
        content = main_loop.machine.get_view().content
        if isinstance(content, Notice) and content.prompt and not reports:
            reports.append("\n".join(content.lines))
            now_s = time.monotonic()
            events.extend(
                [
                    ButtonEdge(False, now_s),
                    ButtonEdge(True, now_s + 0.1),
                    ButtonEdge(False, now_s + 0.2),
                ]
            )
        elif reports and content == Idle():
            main_loop.stop()

    monkeypatch.setattr(main_loop, "run_frame", run_scripted_frame)
    monkeypatch.setattr(self_test, "read_under_voltage", lambda: True)
    bootstrap.run_main_loop(main_loop, run_self_test)
    (report,) = reports
    assert "Power: PROBLEM. Under-voltage" in report
    for expected_text in (
        "Microphone: fifomic",
        "noise -7",
        "it is down now",
        "Camera: ",
        "ms from release",
    ):
        assert expected_text in report


def test_service_notifies_ready_logs_no_speech_and_exits_on_sigterm(microphone, tmp_path):
    """Run the command with a real X server, keyboard input and notification socket."""
    with ExitStack() as stack:
        systemd = stack.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
        systemd.bind(f"\0signbox-test-{os.getpid()}")
        systemd.settimeout(TIMEOUT_S)
        server = ["Xvfb", "-displayfd", "1", "-screen", "0", "800x480x24", "-fbdir", tmp_path]
        xvfb = stack.enter_context(subprocess.Popen(server, stdout=subprocess.PIPE, text=True))
        stack.callback(xvfb.terminate)
        environment = os.environ | {
            "DISPLAY": f":{xvfb.stdout.readline().strip()}",
            "SDL_VIDEODRIVER": "x11",
            "SDL_FRAMEBUFFER_ACCELERATION": "0",
            "NOTIFY_SOCKET": f"@signbox-test-{os.getpid()}",
        }
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        command = [sys.executable, "-m", "signbox", "run", "--window"]
        daemon = stack.enter_context(subprocess.Popen(command, env=environment, **options))
        stack.callback(daemon.kill)
        for state in (b"READY=1", b"WATCHDOG=1"):
            while systemd.recv(1000) != state:
                pass

        def wait_for_screen_change(previous_pixels):
            deadline_s = time.monotonic() + TIMEOUT_S
            while (read_framebuffer() != previous_pixels).mean() < 0.02:
                assert time.monotonic() < deadline_s
                time.sleep(0.05)

        def read_framebuffer():
            return np.fromfile(tmp_path / "Xvfb_screen0", np.uint8)

        idle = read_framebuffer()
        subprocess.run(["xdotool", "keydown", "space"], env=environment, check=True)
        wait_for_screen_change(idle)
        microphone.play(soxr.resample(*read_samples(RECORDING_PATH), RATE_HZ))
        while microphone.is_playing:
            time.sleep(0.05)
        listening = read_framebuffer()
        subprocess.run(["xdotool", "keyup", "space"], env=environment, check=True)
        wait_for_screen_change(listening)
        systemd.recv(1000)
        daemon.send_signal(signal.SIGTERM)
        log, _ = daemon.communicate(timeout=TIMEOUT_S)
    assert daemon.returncode == 0
    assert [line for line in log.splitlines() if line != "signbox: Starting"] == ["signbox: Ready"]
    assert not [
        path for path in (tmp_path / "state").rglob("*") if path.is_file() and path.stat().st_size
    ]


def test_realtime_runner_returns_expected_text():
    with closing(RealtimeRunner(Recognizer(Vocabulary(), load_best_model()))) as runner:
        for _ in range(2):
            recognition, latency_ms = runner.recognize(*read_samples(RECORDING_PATH))
            assert normalize_caption(recognition.text) == EXPECTED_TEXT
            assert latency_ms >= 0


def test_headless_demo_writes_video_and_prints_path(tmp_path, monkeypatch, capsys):
    import av

    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(tmp_path)
    assert main(["demo", str(RECORDING_PATH)]) == 0
    caption, path_message = capsys.readouterr().out.splitlines()
    assert (normalize_caption(caption), path_message) == (
        EXPECTED_TEXT,
        f"The video is at {tmp_path}/signbox-demo.mp4",
    )
    with av.open(str(tmp_path / "signbox-demo.mp4")) as video:
        frames = [frame.to_ndarray(format="gray")[::8, ::8] for frame in video.decode()]
    assert (np.abs(np.diff(np.int16(frames), axis=0)) > 40).any(axis=(1, 2)).sum() > 25
