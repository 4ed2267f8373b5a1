import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from signbox.audio.files import read_speech
from signbox.core import paths
from signbox.core.errors import UserError
from signbox.maintenance import vocabulary_service
from signbox.vocabulary.export import create_empty_vocabulary, export_vocabulary
from signbox.vocabulary.formats.directory_reader import read_vocabulary
from signbox.vocabulary.formats.request_file import DeletionRequest
from signbox.vocabulary.formats.row_parser import Row
from signbox.vocabulary.merge import ChangeSummary
from signbox.vocabulary.storage import store
from support.vocabulary_builders import (
    make_snapshot,
    read_installed,
    read_tree,
    sync_unvalidated,
    write_directory,
)

pytestmark = pytest.mark.usefixtures("stub_sandbox")
INITIAL_FILES = {
    "recordings/water/Asha/1.wav": "asha's water",
    "recordings/water/Ben/1.wav": "ben's water",
    "signs/water.mp4": "a film",
    "settings.toml": "left_handed = true",
}


@pytest.fixture
def two_versions(tmp_path):
    sync_unvalidated(write_directory(tmp_path / "first", "water\nmilk\n", INITIAL_FILES))
    old = read_installed()
    files = {"recordings/पानी/asha/1.wav": "asha's paani"}
    table = "word,language,sign,remove\nपानी,hi,water,\nmilk,,,yes\nwater,en,spell,\n"
    report = sync_unvalidated(write_directory(tmp_path / "second", table, files))
    assert report.changes == ChangeSummary(("पानी",), ("water",), ("milk",))
    return old, read_installed()


def test_site_entry_overrides_factory_entry_and_merges_recordings(tmp_path):
    write_directory(paths.FACTORY_VOCABULARY, files={"recordings/hello/voice/1.ogg": "made"})
    sync_unvalidated(
        write_directory(tmp_path / "site", "Hello\n", {"recordings/hello/Asha/1.wav": "said"})
    )
    hello, wait = store.load_installed_vocabulary().entries
    assert (hello.word, hello.sign, hello.factory, wait.factory) == ("Hello", "HELLO", False, True)
    assert [(r.speaker, r.factory) for r in hello.recordings] == [("Asha", False), ("voice", True)]


def test_repeated_sync_writes_nothing(tmp_path, two_versions):
    before = read_tree(tmp_path / "state")
    assert sync_unvalidated(tmp_path / "second").changes == ChangeSummary()
    assert read_tree(tmp_path / "state") == before


def test_rollback_restores_previous_version_and_is_reversible(two_versions):
    old, new = two_versions
    assert vocabulary_service.rollback_vocabulary() == ChangeSummary(
        ("milk",), ("water",), ("पानी",)
    )
    assert read_installed() == old
    vocabulary_service.rollback_vocabulary()
    assert read_installed() == new


def test_rollback_fails_before_first_sync_and_succeeds_after(tmp_path):
    with pytest.raises(UserError, match="no earlier vocabulary"):
        vocabulary_service.rollback_vocabulary()
    sync_unvalidated(write_directory(tmp_path / "site", "water\n"))
    vocabulary_service.rollback_vocabulary()
    assert read_installed() == ({}, {}, None)


def test_rollback_request_skips_sync(tmp_path, two_versions):
    report = sync_unvalidated(
        write_directory(tmp_path / "third", "tea\n", {"request.toml": "rollback = true"})
    )
    assert report.request.rollback
    assert read_installed() == two_versions[1]


def test_sync_preserves_enrolled_recordings(tmp_path, two_versions):
    vocabulary_service.add_recordings(Row("water"), "Asha", [b"one", b"two"], is_continuation=False)
    vocabulary_service.add_recordings(Row("tea"), "Asha", [b"three"], is_continuation=True)
    enrolled = read_installed()
    assert sync_unvalidated(tmp_path / "second").changes == ChangeSummary()
    assert read_installed() == enrolled
    assert enrolled[0]["tea"] == ("en", None, [("Asha", b"three")])
    vocabulary_service.rollback_vocabulary()
    assert read_installed() == two_versions[1]


def test_validation_failure_leaves_store_unchanged(tmp_path, two_versions):
    def fail_validation(*_):
        raise UserError("cannot say it")

    before = read_tree(tmp_path / "state")
    with pytest.raises(UserError, match="cannot say it"):
        vocabulary_service.sync_vocabulary(
            write_directory(tmp_path / "third", "tea\n"), validate=fail_validation
        )
    assert read_tree(tmp_path / "state") == before


def test_deletion_removes_data_from_both_versions(tmp_path, two_versions):
    assert (
        vocabulary_service.delete_media(
            DeletionRequest(("ASHA",), ("Water.mp4",)), prune=lambda *_: None
        )
        == 3
    )
    remaining_data = b"".join(read_tree(tmp_path / "state").values()).lower()
    assert b"asha" not in remaining_data
    assert b"a film" not in remaining_data
    assert read_installed()[0] == {"water": ("en", "spell", [("Ben", b"ben's water")])} | {
        "पानी": ("hi", "water", [])
    }
    vocabulary_service.rollback_vocabulary()
    assert set(read_installed()[0]) == {"water", "milk"}


def test_deletion_of_unknown_name_changes_nothing(two_versions):
    with pytest.raises(UserError, match=r"nothing by that name .*'Asha'"):
        vocabulary_service.delete_media(DeletionRequest(("Ben", "Ashaa")))
    assert read_installed() == two_versions[1]


def test_sync_skips_files_matching_deletion_request(tmp_path):
    files = INITIAL_FILES | {"request.toml": 'forget_speaker = "Asha"\nforget_clip = "water"'}
    report = sync_unvalidated(write_directory(tmp_path / "site", "water\n", files))
    assert read_installed()[:2] == ({"water": ("en", None, [("Ben", b"ben's water")])}, {})
    assert len(report.warnings) == 2


def _invert_bit(path, offset=None):
    data = bytearray(path.read_bytes())
    data[len(data) // 2 if offset is None else offset] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize("corrupt", [_invert_bit, Path.unlink, lambda path: path.write_bytes(b"")])
def test_store_survives_corruption_of_any_single_file(tmp_path, two_versions, corrupt):
    old, new = two_versions
    intact = read_tree(tmp_path / "state")
    for path in intact:
        corrupt(path)
        assert read_installed() == new, path
        assert vocabulary_service.repair_store() == ()
        repaired = read_tree(tmp_path / "state")
        assert {p: d for p, d in repaired.items() if p.name != store.HEAD_FILE} == {
            p: d for p, d in intact.items() if p.name != store.HEAD_FILE
        }
        assert len(store.read_heads()) == 2
    vocabulary_service.rollback_vocabulary()
    assert read_installed() == old


def test_read_head_tolerates_bit_flip_at_any_offset(two_versions):
    path = store.get_store_directory() / "a" / store.HEAD_FILE
    head = store.read_head()
    for offset in range(path.stat().st_size):
        _invert_bit(path, offset)
        assert store.read_head() == head
        _invert_bit(path, offset)


def test_store_survives_loss_of_replica_or_both_heads(two_versions):
    shutil.rmtree(store.get_store_directory() / "a")
    (store.get_store_directory() / "b" / store.HEAD_FILE).unlink()
    assert read_installed() == two_versions[1]
    vocabulary_service.repair_store()
    shutil.rmtree(store.get_store_directory() / "b")
    vocabulary_service.rollback_vocabulary()
    assert read_installed() == two_versions[0]


def test_repair_hashes_large_files_skipped_at_startup(two_versions, monkeypatch):
    monkeypatch.setattr(store, "_MAX_STARTUP_HASH_BYTES", 0)
    version = store.get_installed_version()
    _invert_bit(store.load_installed_vocabulary().clips["water"])
    vocabulary_service.repair_store()
    assert store.get_installed_version() != version
    assert read_installed() == two_versions[1]


def test_file_corrupt_in_both_replicas_is_reported_and_resynced(tmp_path, two_versions):
    for path in store.get_store_directory().glob("*/2/recordings/पानी/*/*"):
        _invert_bit(path)
    (line,) = store.load_installed_vocabulary().integrity_errors
    assert line.startswith("recordings/पानी/Asha/1.wav is damaged")
    sync_unvalidated(tmp_path / "second")
    assert read_installed() == two_versions[1]


def test_unrecoverable_file_is_reported_once(tmp_path, two_versions):
    for path in store.get_store_directory().glob("*/2/signs/*"):
        path.unlink()
    assert "signs/water.mp4 is damaged" in sync_unvalidated(tmp_path / "second").warnings[0]
    assert sync_unvalidated(tmp_path / "second") == vocabulary_service.SyncReport()
    assert read_installed()[:2] == (two_versions[1][0], {})


def test_version_with_both_manifests_corrupt_is_quarantined(tmp_path, two_versions):
    for path in store.get_store_directory().glob(f"*/2/{store.MANIFEST_FILE}"):
        _invert_bit(path)
    vocabulary = store.load_installed_vocabulary()
    assert vocabulary.integrity_errors
    assert {e.word for e in vocabulary.entries if not e.factory} == set(two_versions[0][0])
    sync_unvalidated(write_directory(tmp_path / "third", "tea\n"))
    assert set(read_installed()[0]) == {"water", "milk", "tea"}
    assert (
        make_snapshot(read_vocabulary(store.get_store_directory() / "a/damaged-2"))
        == two_versions[1]
    )


def test_newer_format_is_rejected_and_unmodified(tmp_path, two_versions, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(store, "FORMAT_VERSION", store.FORMAT_VERSION + 1)
        vocabulary_service.rollback_vocabulary()
    before = read_tree(tmp_path / "state")
    for action in (
        store.load_installed_vocabulary,
        vocabulary_service.rollback_vocabulary,
        lambda: sync_unvalidated(tmp_path / "first"),
    ):
        with pytest.raises(UserError, match="written by a later Signbox"):
            action()
    assert read_tree(tmp_path / "state") == before


def test_sync_works_without_hard_links(tmp_path, two_versions, monkeypatch):
    def raise_permission_error(*_):
        raise PermissionError

    monkeypatch.setattr(Path, "hardlink_to", raise_permission_error)
    sync_unvalidated(write_directory(tmp_path / "third", "tea\n", {"recordings/tea/a.wav": "tea"}))
    assert read_installed()[0] == two_versions[1][0] | {"tea": ("en", None, [("", b"tea")])}


def test_export_round_trips_to_new_store(tmp_path, two_versions, monkeypatch):
    for word in ("=1+1", "007", "Why? A/B", "very " * 20 + "पानी" * 5, "con"):
        vocabulary_service.add_recordings(
            Row(word, "fr"), "Zoë", [word.encode()], is_continuation=True
        )
    original = read_installed()
    export_vocabulary(tmp_path / "copy", vocabulary_service.ignore_progress)
    assert (
        "water [en]: Asha (1), Ben (1); shows spell" in (tmp_path / "copy/report.txt").read_text()
    )
    assert sync_unvalidated(tmp_path / "copy").changes == ChangeSummary()
    monkeypatch.setenv("SIGNBOX_STATE", str(tmp_path / "another box"))
    assert sync_unvalidated(tmp_path / "copy").warnings == ()
    assert read_installed() == original


@pytest.mark.parametrize(
    "write",
    [
        create_empty_vocabulary,
        lambda directory: export_vocabulary(directory, vocabulary_service.ignore_progress),
    ],
)
def test_nonempty_output_directory_is_rejected(tmp_path, write):
    with pytest.raises(UserError, match="already in use"):
        write(write_directory(tmp_path / "site", "water\n"))
    assert read_tree(tmp_path / "site") == {tmp_path / "site/vocabulary.csv": b"water\n"}


def test_empty_vocabulary_syncs_and_has_unique_key(tmp_path):
    for name in "ab":
        create_empty_vocabulary(tmp_path / name)
    assert sync_unvalidated(tmp_path / "a") == vocabulary_service.SyncReport()
    assert (tmp_path / "a/signbox.key").read_text() != (tmp_path / "b/signbox.key").read_text()


def test_format_1_store_loads_intact(tmp_path):
    """Deployed stores use this format. Never regenerate the fixture; add one for a new format."""

    def summarize_vocabulary(vocabulary):
        words, clips, settings = make_snapshot(vocabulary)
        for entry in vocabulary.entries:
            assert all(
                read_speech(recording.path).duration_s > 0.2 for recording in entry.recordings
            )
        for word, (language, sign, recordings) in words.items():
            checksums = [
                (speaker, hashlib.sha256(data).hexdigest()[:8]) for speaker, data in recordings
            ]
            words[word] = language, sign, checksums
        assert (len(clips["tap"]), settings) == (77, b"signing_speed = 0.8\n")
        return words

    previous = {
        "911": ("en", None, []),
        "Why not?": ("en", "spell", []),
        "पानी": ("hi", "tap", [("", "c12826f9")]),
    }
    current = previous | {"Why not?": ("en", "spell", [("Synthetic", "a0327bd4")])}
    shutil.copytree(Path(__file__).with_name("store-version-1"), tmp_path / "state")
    assert summarize_vocabulary(store.load_installed_vocabulary()) == current
    assert vocabulary_service.rollback_vocabulary() == ChangeSummary(changed=("Why not?",))
    assert summarize_vocabulary(store.load_installed_vocabulary()) == previous
    sync_unvalidated(write_directory(tmp_path / "site", "tea\n"))
    assert summarize_vocabulary(store.load_installed_vocabulary()) == previous | {
        "tea": ("en", None, [])
    }


def test_non_utf8_locale_is_rejected_and_store_is_unchanged(tmp_path):
    volume = write_directory(tmp_path / "stick", "word\ncafé\n", {"recordings/café/Zoë/1.wav": "a"})
    sync_unvalidated(volume)
    before = read_tree(store.get_store_directory())
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    for arguments in (["list"], ["rollback"], ["check", volume], ["export", tmp_path / "copy"]):
        command = [sys.executable, "-m", "signbox", "vocabulary", *arguments]
        result = subprocess.run(
            command, env=ascii_only, capture_output=True, text=True, check=False
        )
        assert (result.returncode, result.stderr.count("\n")) == (1, 1)
        assert "need a UTF-8 locale" in result.stderr
    assert read_tree(store.get_store_directory()) == before
