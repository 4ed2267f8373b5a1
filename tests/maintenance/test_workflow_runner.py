"""Tests of `WorkflowRunner` with simulated USB volumes and button input."""

import errno
import shutil
import socket
import threading
from types import SimpleNamespace

import numpy as np
import pytest

from signbox.audio.speech import MODEL_RATE_HZ, Resampler
from signbox.audio.synthesis import synthesize_speech
from signbox.interface.input_mode import InputMode
from signbox.maintenance import vocabulary_service, workflow_runner
from signbox.maintenance.enrollment import select_enrollment_rows
from signbox.vocabulary.formats.directory_reader import read_vocabulary
from signbox.vocabulary.storage import store
from support.vocabulary_builders import (
    make_snapshot,
    read_installed,
    read_tree,
    sync_unvalidated,
    write_directory,
)

pytestmark = pytest.mark.usefixtures("stub_sandbox")
SITE_KEY = "Clinic Café 7"


def synthesize_utterance(word, gain=0.5):
    """Synthesize `word` at `gain`, with 1 s of background noise before and after."""
    samples = np.pad(synthesize_speech(word).samples_16khz * gain / 0.5, MODEL_RATE_HZ)
    noise = np.random.default_rng(0).normal(0, 0.001, len(samples))
    return Resampler(MODEL_RATE_HZ).push(
        (samples + noise).clip(-1, 1).astype(np.float32), is_last=True
    )


def make_fake_lexicon(vocabulary, _progress):
    return SimpleNamespace(forms=[SimpleNamespace(entry=e) for e in vocabulary.entries], model=None)


class WorkflowHarness:
    """A `WorkflowRunner` that matches recordings by duration."""

    def __init__(self, directory, monkeypatch):
        self.mount_root, self.boot_directory = directory / "sticks", directory / "boot"
        write_directory(self.boot_directory, files={"signbox.key": f"{SITE_KEY}\n"})
        monkeypatch.setenv("SIGNBOX_STICKS", str(self.mount_root))
        monkeypatch.setenv("SIGNBOX_BOOT", str(self.boot_directory))
        monkeypatch.setattr(
            "signbox.maintenance.vocabulary_validation._compile_lexicon", make_fake_lexicon
        )
        monkeypatch.setattr(
            "signbox.recognition.templates.similarity.find_confusable_pairs",
            lambda _lexicon, words: [("tea", "tee")] if "tee" in words else [],
        )
        monkeypatch.setattr(
            "signbox.maintenance.workflows._is_same_word",
            lambda first, second: abs(first.duration_s - second.duration_s) < 0.05,
        )
        monkeypatch.setattr(
            "signbox.maintenance.vocabulary_validation._check_recordings", lambda *_: ()
        )
        monkeypatch.setenv("XDG_CACHE_HOME", str(directory / "cache"))
        self.now_s, self.notices = 0.0, [None]
        self.start()

    def start(self):
        self.runner = workflow_runner.WorkflowRunner(
            lambda notice, _input_mode: self.notices.append(notice), lambda: self.now_s
        )

    def wait(self, seconds=2):
        for _ in range(seconds):
            self.now_s += 1
            self.runner.poll()

    def plug_volume(self, table="water\n", request=None, files=None, name="sda1"):
        files = (
            {"signbox.key": SITE_KEY}
            | ({"request.toml": request} if request else {})
            | (files or {})
        )
        write_directory(self.mount_root / name / "signbox", table, files)
        self.wait()

    def unplug_volumes(self):
        shutil.rmtree(self.mount_root)
        self.wait()

    @property
    def text(self):
        notice = self.notices[-1]
        return notice and " | ".join(
            [notice.title, notice.featured_text, *notice.lines, notice.prompt]
        )


@pytest.fixture
def harness(tmp_path, monkeypatch):
    return WorkflowHarness(tmp_path, monkeypatch)


def test_volume_is_synced_once_with_progress_and_report(harness, tmp_path):
    sync_unvalidated(write_directory(tmp_path / "old", "milk\nbread\n"))
    table = "word,sign,remove\ntee\nmilk,spell\nbread,,yes\n"
    harness.plug_volume(table, files={"recordings/tee/1.wav": "1"})
    assert any(notice and notice.progress is not None for notice in harness.notices)
    for expected in (
        "Added (1): tee",
        "Changed (1): milk",
        "Removed (1): bread",
        "too alike",
        "pull",
    ):
        assert expected in harness.text
    notice_count = len(harness.notices)
    harness.wait(10)
    assert len(harness.notices) == notice_count
    harness.unplug_volumes()
    assert (harness.text, harness.runner.input_mode) == (None, InputMode.PUSH_TO_TALK)
    harness.plug_volume(table, files={"recordings/tee/1.wav": "1"})
    assert "Nothing new" in harness.text


def test_idle_runner_shows_and_writes_nothing(harness, tmp_path):
    harness.wait(10)
    assert not any(harness.notices)
    assert not (tmp_path / "state").exists()


def test_errors_show_location_and_cause_until_tap(harness):
    harness.plug_volume("word,language\nwater,en\neau,Frensh\n", "backup = true")
    assert (
        "Nothing was changed |  | vocabulary.csv, row 3: 'Frensh' is not a language" in harness.text
    )
    harness.runner.handle_tap()
    assert (harness.text, read_installed()[0]) == (None, {})


@pytest.mark.parametrize(
    "files",
    [
        {"signbox.key": f" {SITE_KEY} \r\n\r\n".encode("utf-16")},
        {"signbox.key": SITE_KEY.encode("cp1252")},
        {"SIGNBOX.KEY.TXT": SITE_KEY.encode("utf-8-sig")},
    ],
)
def test_site_key_accepts_common_encodings_and_file_names(harness, files):
    write_directory(harness.mount_root / "sda/Signbox", "water\n", files)
    harness.wait()
    assert set(read_installed()[0]) == {"water"}


@pytest.mark.parametrize(
    ("site_key", "volume_key", "message"),
    [
        (SITE_KEY, "another", "not this site's stick"),
        (SITE_KEY, "", "stick has no key"),
        (SITE_KEY, "link", "stick has no key"),
        ("\n", "\n", "This box has no key yet"),
        (None, SITE_KEY, "one on the SD card"),
    ],
)
def test_volume_without_matching_key_is_not_read(
    harness, monkeypatch, site_key, volume_key, message
):
    monkeypatch.setattr(
        vocabulary_service, "sync_vocabulary", lambda *_: pytest.fail("read the stick")
    )
    (harness.boot_directory / "signbox.key").unlink()
    write_directory(harness.boot_directory, files={"signbox.key": site_key} if site_key else {})
    directory = write_directory(
        harness.mount_root / "sda/signbox", "water\n", {"signbox.key": volume_key}
    )
    if volume_key == "link":
        (directory / "signbox.key").unlink()
        (directory / "signbox.key").symlink_to(harness.boot_directory / "signbox.key")
    harness.wait()
    assert message in harness.text


def test_unusable_volume_is_reported_after_mount_timeout(harness):
    write_directory(harness.mount_root / "sda1")
    harness.wait(workflow_runner.MOUNT_TIMEOUT_S)
    assert harness.text is None
    harness.wait()
    assert "no folder named signbox" in harness.text
    harness.plug_volume(name="sda2")
    assert "Added (1): water" in harness.text
    harness.runner.handle_tap()
    harness.wait(20)
    assert harness.text is None
    harness.unplug_volumes()
    write_directory(harness.mount_root, files={"sdb": "This stick is formatted as APFS.\n"})
    harness.wait(20)
    assert "formatted as APFS" in harness.text


def test_error_notice_persists_after_unplug_during_sync(harness, monkeypatch):
    monkeypatch.setattr("os.fchmod", lambda *_: shutil.rmtree(harness.mount_root))
    harness.plug_volume(files={"recordings/water/1.wav": "1"})
    harness.wait()
    assert "was the stick pulled out?" in harness.text
    monkeypatch.setattr("os.fchmod", lambda *_: None)
    harness.plug_volume()
    assert "Added (1): water" in harness.text


def test_unexpected_exception_is_displayed_not_raised(harness, monkeypatch):
    monkeypatch.setattr(vocabulary_service, "merge_changes", lambda *_: 1 / 0)
    harness.plug_volume()
    assert "ZeroDivisionError" in harness.text


@pytest.mark.parametrize(
    "decline",
    [
        lambda box: box.wait(workflow_runner.PROMPT_TIMEOUT_S + 1),
        lambda box: box.runner.cancel_prompt(),
        WorkflowHarness.unplug_volumes,
    ],
)
def test_request_requires_tap_on_every_boot(harness, tmp_path, decline):
    sync_unvalidated(write_directory(tmp_path / "old", "milk\n"))
    before = read_tree(tmp_path / "state")
    for _ in range(2):
        harness.start()
        harness.plug_volume(request="rollback = true")
        assert "Go back to the previous vocabulary?" in harness.text
        decline(harness)
        harness.runner.handle_tap()
        assert (harness.text, read_tree(tmp_path / "state")) == (None, before)
    harness.start()
    harness.wait()
    harness.plug_volume(request="rollback = true")
    harness.runner.handle_tap()
    assert "Removed (1): milk" in harness.text
    assert read_installed()[0] == {}


@pytest.fixture
def lease(harness, monkeypatch, tmp_path):
    """A fake lease server that sends `replies` and records each line that it receives."""
    monkeypatch.chdir(tmp_path)  # a socket's path must be short
    monkeypatch.setenv("SIGNBOX_BACKUP_SOCKET", "backup.socket")
    state = SimpleNamespace(replies=[f"ok {harness.mount_root / 'sda1'}", "done"], received=[])

    def serve_lease():
        with server.accept()[0] as connection, connection.makefile() as lines:
            for reply in state.replies:
                state.received.append(lines.readline())
                connection.sendall(f"{reply}\n".encode())

    with socket.socket(socket.AF_UNIX) as server:
        server.bind("backup.socket")
        server.listen()
        threading.Thread(target=serve_lease, daemon=True).start()
        yield state


def test_backup_runs_after_deletion_and_restores_to_new_store(
    harness, lease, tmp_path, monkeypatch
):
    recordings = {f"recordings/milk/{name}/1.wav": name for name in ("Asha", "Ben")}
    sync_unvalidated(write_directory(tmp_path / "old", "milk\n", recordings))
    write_directory(harness.mount_root / "sda1/signbox-backup-1", "earlier\n")
    harness.plug_volume(request='backup = true\nforget_speaker = "asha"')
    assert "Forget the recordings of asha?" in harness.text
    harness.runner.handle_tap()
    assert "Write a backup" in harness.text
    assert lease.received == []
    harness.runner.handle_tap()
    assert "signbox-backup-2: 2 words, 1 recording, 0 clips" in harness.text
    assert lease.received == ["sda1\n", ""]
    original, backup = read_installed(), harness.mount_root / "sda1/signbox-backup-2"
    assert make_snapshot(read_vocabulary(backup)) == original
    shutil.move(backup, tmp_path / "signbox")
    harness.unplug_volumes()
    monkeypatch.setenv("SIGNBOX_STATE", str(tmp_path / "another box"))
    shutil.move(tmp_path / "signbox", write_directory(harness.mount_root / "sdb"))
    harness.wait()
    assert read_installed() == original


@pytest.mark.parametrize("error_index", [0, 1])
def test_backup_reports_lease_error(harness, lease, error_index):
    lease.replies[error_index:] = ["error The stick is write-protected."]
    harness.plug_volume(request="backup = true")
    harness.runner.handle_tap()
    assert "That could not be done |  | The stick is write-protected." in harness.text


def test_backup_leaves_full_volume_unchanged_and_flushed(harness, lease, monkeypatch):
    def raise_enospc(*_):
        raise OSError(errno.ENOSPC, "")

    harness.plug_volume(request="backup = true", files={"signs/water.png": "1"})
    before = read_tree(harness.mount_root)
    monkeypatch.setattr("signbox.core.durable_io.copy_file", raise_enospc)
    harness.runner.handle_tap()
    assert "there is no room left" in harness.text
    assert (read_tree(harness.mount_root), lease.received) == (before, ["sda1\n", ""])


def test_enrollment_rejects_bad_recordings_and_saves_each_word(harness):
    harness.plug_volume(request='enroll = ["WATER", "Hello", "tee", "milk"]\nspeaker = "Asha"')
    assert harness.runner.input_mode is InputMode.CONFIRM
    harness.runner.handle_tap()
    assert "Say this word | water | Word 1 of 4. Take 1 of 3." in harness.text
    for recording, message in [
        (synthesize_utterance("water", gain=0), "silent"),
        (synthesize_utterance("water", gain=20), "clipped"),
        (synthesize_utterance("a very different phrase"), "Take 2 of 3"),
        (synthesize_utterance("water"), "does not sound like the one before"),
        (synthesize_utterance("water"), "starts over"),
        (synthesize_utterance("water"), "Take 2 of 3"),
        (synthesize_utterance("water", 0.4), "Take 3 of 3"),
        (synthesize_utterance("water", 0.3), "hello | Word 2 of 4"),
    ]:
        harness.runner.handle_speech(recording)
        assert message in harness.text
    assert [speaker for speaker, _ in read_installed()[0]["water"][2]] == ["Asha"] * 3
    assert all(len(data) < 2 * MODEL_RATE_HZ * 1.5 for _, data in read_installed()[0]["water"][2])
    harness.runner.handle_tap()
    for gain in (0.3, 0.4, 0.5):
        harness.runner.handle_speech(synthesize_utterance("tee", gain))
    harness.runner.handle_speech(synthesize_utterance("milk"))
    harness.wait(workflow_runner.PROMPT_TIMEOUT_S + 1)
    for expected in (
        "Recorded (2): water, tee",
        "Skipped (2): hello, milk",
        "'tee' sound too alike",
    ):
        assert expected in harness.text
    vocabulary_service.rollback_vocabulary()
    assert read_installed()[0] == {"water": ("en", None, [])}


def test_enrollment_runner_records_site_words_and_finishes(harness, tmp_path):
    sync_unvalidated(write_directory(tmp_path / "site", "word,language,sign\nपानी,hi,spell\n"))
    runner = workflow_runner.EnrollmentRunner(
        lambda notice, _input_mode: harness.notices.append(notice), select_enrollment_rows([]), None
    )
    runner.poll()
    for gain in (0.3, 0.4, 0.5):
        runner.handle_speech(synthesize_utterance("paani", gain))
    runner.poll()
    assert not runner.is_finished
    runner.handle_tap()
    runner.poll()
    assert runner.is_finished
    language, sign, recordings = read_installed()[0]["पानी"]
    assert (language, sign, len(recordings)) == ("hi", "spell", 3)


def test_store_is_repaired_after_startup(harness, tmp_path):
    sync_unvalidated(write_directory(tmp_path / "old", "milk\n", {"signs/milk.png": "whole"}))
    corrupt_path = store.get_store_directory() / "b/1/signs/milk.png"
    corrupt_path.write_text("wrong")
    harness.wait()
    assert (corrupt_path.read_text(), harness.text) == ("whole", None)
