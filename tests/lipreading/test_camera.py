"""Camera integration, with a video file as the device."""

import queue
import shutil

import pygame
import pytest

from signbox.core.errors import UserError
from signbox.hardware import camera
from signbox.interface.input_events import DeviceStatus, MouthObservation
from signbox.interface.view_model import Idle, Notice, View
from signbox.screen.renderer import ScreenRenderer
from signbox.settings import Settings, read_settings
from signbox.vision.mouth_track import MouthFeatures
from support import synthetic_video
from support.session_harness import STEP_S, SessionHarness


@pytest.mark.parametrize("is_pressed", [True, False])
def test_camera_tracks_only_during_press_and_tolerates_unplug(tmp_path, monkeypatch, is_pressed):
    cv2 = pytest.importorskip("cv2")
    monkeypatch.setattr(camera, "DEVICE_DIRECTORY", tmp_path)
    monkeypatch.setattr(cv2, "CAP_V4L2", cv2.CAP_FFMPEG)
    video = synthetic_video.save_video(
        tmp_path / "a.mp4", [synthetic_video.render_face()] * 4, [0.0] * 2048
    )
    shutil.copy(video, tmp_path / "usb-Webcam-video-index0")
    events = queue.SimpleQueue()
    with camera.Camera(events.put, lambda: is_pressed):
        first, *rest = iter(lambda: events.get(timeout=120), DeviceStatus("camera"))
    assert first == DeviceStatus("camera", name="usb-Webcam-video-index0")
    assert [type(event) for event in rest] == [MouthObservation] * 4 * is_pressed


def test_job_has_mouth_track_aligned_with_audio():
    harness, track = SessionHarness(), synthetic_video.make_track("boat", 0)
    mouth = MouthFeatures(track.shapes[0], track.textures[0])
    harness.machine.handle_event(MouthObservation(mouth, harness.now_s))
    harness.press()
    harness.wait(0.2)
    harness.machine.handle_event(MouthObservation(mouth, harness.now_s))
    harness.play_word("wait")
    harness.wait(0.2)
    harness.release()
    harness.wait(1)
    harness.speak("here")
    harness.wait(1)
    job_with_lips, job_without_lips = harness.started_jobs
    onset_s = (abs(job_with_lips.speech.samples_16khz) > 0.1).argmax() / 16_000
    assert job_with_lips.mouth_track.times_s.tolist() == pytest.approx([onset_s], abs=STEP_S)
    assert job_without_lips.mouth_track is None


def test_view_reports_camera_state():
    machine = SessionHarness().machine
    before = machine.get_view()
    machine.handle_event(DeviceStatus("camera", name="usb"))
    assert machine.get_view().is_camera_on
    machine.handle_event(DeviceStatus("camera"))
    assert machine.get_view() == before == View()


@pytest.mark.parametrize("content", [Idle(), Notice("Words added")])
def test_camera_badge_follows_camera_state(content):
    surface = pygame.Surface((480, 320), depth=32)
    renderer, images = ScreenRenderer(surface, Settings()), []
    for camera_on in (False, True, False):
        renderer.draw(View(content, is_camera_on=camera_on))
        images.append(pygame.image.tobytes(surface, "RGB"))
    assert images[0] == images[2] != images[1]


def test_camera_is_off_by_default_and_is_hardware_setting(tmp_path):
    (path := tmp_path / "settings.toml").write_text("camera = true")
    assert (Settings().camera, read_settings(path).camera) == (False, True)
    with pytest.raises(UserError, match="SD card"):
        read_settings(path, allow_hardware=False)
