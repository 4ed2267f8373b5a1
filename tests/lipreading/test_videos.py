"""The real face models and CLI commands, on videos of the rendered avatar."""

import json
import subprocess
from contextlib import closing

import numpy as np
import pytest

from signbox.audio.files import read_speech
from signbox.cli.main import main
from signbox.core.errors import UserError
from signbox.daemon.pipeline import load_pipeline
from signbox.lipreading.enrollment import train_lip_reader
from signbox.maintenance.sandbox.client import SandboxClient
from signbox.session.jobs import RecognitionJob
from signbox.vision import model_files
from signbox.vision.video_tracking import get_shared_tracker, has_video, read_track
from signbox.vocabulary.formats.directory_reader import read_vocabulary
from support import audio_fixtures, synthetic_video

pytest.importorskip("cv2")


def make_word_audio(word, voice="kristin", noise_std=1e-4):
    samples = np.concatenate(
        [
            audio_fixtures.make_silence(synthetic_video.WORD_SPAN_S[0]),
            audio_fixtures.load_word(word, voice),
        ]
    )
    samples = np.pad(samples, (0, 19_200))[:19_200]
    return samples / 2 + np.random.default_rng(0).normal(0, noise_std, len(samples))


def add_face_mask(image):
    image = image.copy()
    image[135:185, 80:165] = 150, 190, 230
    return image


@pytest.fixture(scope="module")
def site_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("site")
    (directory / "vocabulary.csv").write_text("word\nboat\ndusk\n")
    for word in synthetic_video.MOUTH_POSES:
        for voice in ("kristin", "john"):
            path = directory / "recordings" / word / "ana" / f"{voice}.mp4"
            synthetic_video.save_video(
                path, synthetic_video.render_video(word), make_word_audio(word, voice)
            )
    return directory


def measure_mouth(image):
    return get_shared_tracker().track_mouth(np.ascontiguousarray(image), 0.0)


def test_shape_depends_on_mouth_and_not_on_face_position():
    import cv2

    closed, opened = synthetic_video.render_face(), synthetic_video.render_face((0, 1, 0, 0))
    moved = cv2.warpAffine(closed, cv2.getRotationMatrix2D((150, 120), 15, 1.4), (320, 320))
    shape = measure_mouth(closed).shape
    mouth_delta, position_delta = (
        np.abs(measure_mouth(p).shape - shape).max() for p in (opened, moved)
    )
    assert mouth_delta > 2 * position_delta


def test_tracker_returns_none_for_zero_or_two_faces():
    assert measure_mouth(np.full((240, 320, 3), 128, np.uint8)) is None
    assert measure_mouth(np.hstack([synthetic_video.render_face()] * 2)) is None


def test_second_face_stops_tracking():
    tracker, face = get_shared_tracker(), synthetic_video.render_face()
    assert tracker.track_mouth(np.hstack([face, face * 0]), 0.0)
    assert tracker.track_mouth(np.hstack([face, face]), 0.3) is None


def test_lips_read_recognizes_word_unless_mouth_is_covered(site_directory, tmp_path, capsys):
    plain = synthetic_video.save_video(
        tmp_path / "plain.mp4", synthetic_video.render_video("dusk"), make_word_audio("boat")
    )
    covered = synthetic_video.save_video(
        tmp_path / "mask.mp4",
        map(add_face_mask, synthetic_video.render_video("dusk")),
        make_word_audio("boat"),
    )
    assert (
        main(["lips", "read", "--vocabulary", str(site_directory), str(plain), str(covered)]) == 1
    )
    out, err = capsys.readouterr()
    assert out == f"{plain}: dusk\n"
    assert "mask.mp4: it does not show" in err


def test_recognize_uses_lips_in_noise_only_with_visible_face(site_directory, tmp_path, capsys):
    def recognize_video(images):
        path = synthetic_video.save_video(
            tmp_path / "press.mp4", images, make_word_audio("dusk", noise_std=0.03)
        )
        options = ["--json", "--no-model", "--only-vocabulary", "--vocabulary", str(site_directory)]
        assert main(["recognize", *options, str(path)]) == 0
        return json.loads(capsys.readouterr().out)["words"]

    (with_face,) = recognize_video(synthetic_video.render_video("dusk"))
    without_face = recognize_video(image * 0 for image in synthetic_video.render_video("dusk"))
    assert with_face["word"] == "dusk"
    assert all(word["confidence"] < with_face["confidence"] for word in without_face)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(model_files, "has_lips_extra", lambda: False)
        assert recognize_video(synthetic_video.render_video("dusk")) == without_face


def test_recording_without_face_is_reported_and_skipped(tmp_path):
    (tmp_path / "vocabulary.csv").write_text("word\nboat\n")
    synthetic_video.save_video(
        tmp_path / "recordings/boat/a.mp4",
        [synthetic_video.render_face() * 0] * 18,
        make_word_audio("boat"),
    )
    reader, (problem,) = train_lip_reader(read_vocabulary(tmp_path))
    assert not reader
    assert "a.mp4: the lips are not used" in problem


def test_language_id_trains_on_videos_and_rejects_still_image(tmp_path, capsys):
    def make_video(name, word):
        images = (
            [*synthetic_video.render_video(word)] * 2
            if word
            else [synthetic_video.render_face()] * 36
        )
        return str(synthetic_video.save_video(tmp_path / name, images, make_word_audio("boat")))

    for word in synthetic_video.MOUTH_POSES:
        make_video(f"site/{word}/a.mp4", word)
    model_path = str(tmp_path / "learnt.npz")
    assert main(["lips", "learn", str(tmp_path / "site"), "-o", model_path]) == 0
    assert capsys.readouterr().out == "boat: 2 s\ndusk: 2 s\n"
    assert (
        main(
            ["lips", "language", model_path, make_video("a.mp4", "dusk"), make_video("b.mp4", None)]
        )
        == 1
    )
    out, err = capsys.readouterr()
    assert out.endswith("a.mp4: dusk\n")
    assert err.endswith("b.mp4: the lips never move\n")


def test_audio_only_or_invalid_file_is_not_video(tmp_path):
    audio_fixtures.save_audio(tmp_path / "a.m4a", audio_fixtures.load_word("boat")).rename(
        tmp_path / "sound.mp4"
    )
    (tmp_path / "text.mp4").write_text("not a video")
    for name, cause in (("sound", "no video"), ("text", "not a video"), ("none", "No such")):
        assert not has_video(tmp_path / f"{name}.mp4")
        with pytest.raises(UserError, match=cause):
            read_track(tmp_path / f"{name}.mp4")


def test_failed_download_reports_one_line_and_leaves_no_files(tmp_path, monkeypatch):
    failed = subprocess.CompletedProcess([], 1, "", "WARNING: a\nERROR: no match\n  detail\n")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
    monkeypatch.setattr(subprocess, "run", lambda *_, **__: failed)
    with pytest.raises(UserError, match=r"ERROR: no match$"):
        model_files.fetch_face_models()
    assert not list((tmp_path / "signbox/models").iterdir())


def test_sandbox_accepts_video_recording(site_directory):
    with closing(SandboxClient(site_directory / "recordings/boat/ana")) as client:
        assert client.decode("recording", "john.mp4") is None


def test_pipeline_uses_lips_only_with_camera_setting(site_directory, tmp_path, monkeypatch):
    path = synthetic_video.save_video(
        tmp_path / "press.mp4",
        synthetic_video.render_video("dusk"),
        make_word_audio("dusk", noise_std=0.03),
    )
    job = RecognitionJob(read_speech(path), mouth_track=read_track(path))
    monkeypatch.setenv("SIGNBOX_BOOT", str(tmp_path))
    confidences = []
    for setting in ("false", "true"):
        (tmp_path / "signbox.toml").write_text(f"camera = {setting}")
        words = load_pipeline(read_vocabulary(site_directory)).process_job(job).recognition.words
        confidences.append(sum(word.confidence for word in words if word.text == "dusk"))
    assert confidences[0] < confidences[1]
