"""Fault injection at each write operation: SIGKILL, a full disk and an unplugged volume."""

import errno
import itertools
import os
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from signbox.core.errors import UserError
from signbox.maintenance import vocabulary_service
from signbox.vocabulary.export import export_vocabulary
from signbox.vocabulary.formats.request_file import DeletionRequest
from signbox.vocabulary.formats.row_parser import Row
from signbox.vocabulary.storage import store
from support.vocabulary_builders import read_installed, read_tree, sync_unvalidated, write_directory

pytestmark = [
    pytest.mark.usefixtures("stub_sandbox"),
    pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning"),
]
WRITE_EVENTS = {"os.mkdir", "os.rename", "os.link", "os.remove", "os.rmdir", "fsync", "open"}


def run_action(name, tmp_path):
    match name:
        case "sync" | "first sync":
            sync_unvalidated(tmp_path / "new")
        case "rollback":
            vocabulary_service.rollback_vocabulary()
        case "forget":
            vocabulary_service.delete_media(DeletionRequest(("Asha",)), prune=lambda *_: None)
        case "enrol":
            vocabulary_service.add_recordings(Row("tea"), "Ben", [b"tea"], is_continuation=False)


def read_both_versions():
    current = read_installed()
    if store.read_head().previous is None:
        return current, None
    vocabulary_service.rollback_vocabulary()
    previous = read_installed()
    vocabulary_service.rollback_vocabulary()
    return current, previous


def run_with_fault(step, inject_fault, action):
    """Run `action` in a child, calling `inject_fault` before each write. Return the exit code."""
    if pid := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    steps = itertools.count()

    def handle_audit_event(event, arguments):
        is_reading = event == "open" and not arguments[2] & os.O_WRONLY
        if event in WRITE_EVENTS and not is_reading:
            inject_fault(next(steps) - step, event)

    exit_code = 2
    try:
        os.fsync = lambda _: sys.audit("fsync")  # SIGKILL does not discard unflushed data
        sys.addaudithook(handle_audit_event)
        action()
        exit_code = 0 if next(steps) <= step else 3
    except UserError as error:
        exit_code = 1 if "is full" in str(error) else 2
    finally:
        os._exit(exit_code)


def inject_kill(step_offset, _):
    if step_offset == 0:
        os.kill(os.getpid(), signal.SIGKILL)


def inject_enospc(step_offset, event):
    if step_offset >= 0 and event in ("open", "os.mkdir", "os.link"):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@pytest.fixture
def source_directories(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    write_directory(tmp_path / "older", "water\n", {"recordings/water/Asha/1.wav": "1"})
    write_directory(tmp_path / "old", "milk\n")
    write_directory(tmp_path / "new", "tea\n", {"signs/tea.png": "2"})


@pytest.mark.parametrize(
    ("name", "inject_fault"),
    [(name, inject_kill) for name in ("first sync", "sync", "rollback", "forget", "enrol")]
    + [("sync", inject_enospc)],
)
@pytest.mark.usefixtures("source_directories")
def test_action_is_atomic_on_fault_at_any_step(tmp_path, name, inject_fault):
    state, saved = tmp_path / "state", tmp_path / "saved"
    state.mkdir()
    for volume in ("older", "old") if name != "first sync" else ():
        sync_unvalidated(tmp_path / volume)
    old = read_both_versions()
    shutil.copytree(state, saved)
    run_action(name, tmp_path)
    new, file_count = read_both_versions(), len(read_tree(state))
    outcomes = set()
    for step in itertools.count():
        shutil.rmtree(state)
        shutil.copytree(saved, state)
        exit_code = run_with_fault(step, inject_fault, lambda: run_action(name, tmp_path))
        if exit_code == 0:
            break
        actual = read_both_versions()
        outcomes.add((exit_code, actual == new))
        assert actual in (old, new), step
        if actual == old:
            run_action(name, tmp_path)
            assert read_installed() == new[0]
        assert len(read_tree(state)) == file_count, "something was left behind"
    # On a full disk, an error implies the old versions and success implies the new ones.
    killed = {(-signal.SIGKILL, False), (-signal.SIGKILL, True)}
    assert outcomes == (killed if inject_fault is inject_kill else {(1, False), (3, True)})


@pytest.mark.usefixtures("source_directories")
def test_version_is_flushed_before_head_update(tmp_path, monkeypatch):
    """Power loss, unlike SIGKILL, discards unflushed data."""
    flushed, replaced_paths = set(), []
    monkeypatch.setattr(os, "fsync", lambda descriptor: flushed.add(os.fstat(descriptor).st_ino))
    real_replace = Path.replace

    def check_and_replace(source, target):
        assert source.stat().st_ino in flushed
        for directory in store.get_store_directory().glob("[ab]/[0-9]*"):
            paths = [directory.parent.parent, directory.parent, directory, *directory.rglob("*")]
            assert {path.stat().st_ino for path in paths} <= flushed
        if target.parent.name == "b":  # the rename itself must be flushed afterwards
            flushed.discard(target.parent.stat().st_ino)
        replaced_paths.append(target)
        return real_replace(source, target)

    monkeypatch.setattr(Path, "replace", check_and_replace)
    sync_unvalidated(tmp_path / "older")
    assert len(replaced_paths) == 4
    assert (store.get_store_directory() / "b").stat().st_ino in flushed


@pytest.mark.parametrize("files_read", [0, 1, 2])
def test_sync_changes_nothing_if_volume_is_unplugged(tmp_path, files_read):
    sync_unvalidated(write_directory(tmp_path / "old", "milk\n"))
    before = read_tree(tmp_path / "state")
    volume = write_directory(tmp_path / "stick", "a\n", {f"recordings/a/{n}.wav": n for n in "123"})

    def unplug_volume(_, done_count, __):
        if done_count == files_read:
            shutil.rmtree(volume)

    with pytest.raises(UserError, match="was the stick pulled out"):
        sync_unvalidated(volume, unplug_volume)
    assert read_tree(tmp_path / "state") == before


@pytest.mark.parametrize("modified_data", [b"cut", b"other bytes"])
def test_sync_changes_nothing_if_source_changes_during_copy(tmp_path, monkeypatch, modified_data):
    volume = write_directory(tmp_path / "stick", "a\n", {"recordings/a/1.wav": "first bytes"})
    monkeypatch.setattr(
        os, "fchmod", lambda *_: (volume / "recordings/a/1.wav").write_bytes(modified_data)
    )
    with pytest.raises(UserError, match="was the stick pulled out"):
        sync_unvalidated(volume)
    assert read_installed() == ({}, {}, None)


def test_concurrent_syncs_are_serialized_and_reads_are_consistent(tmp_path):
    words = [f"word {number}" for number in range(6)]
    directories = [write_directory(tmp_path / w, w, {f"recordings/{w}/1.wav": w}) for w in words]
    threads = [
        threading.Thread(target=sync_unvalidated, args=(directory,)) for directory in directories
    ]
    for thread in threads:
        thread.start()
    while any(thread.is_alive() for thread in threads):
        assert not store.read_current().integrity_errors
        threads[-1].join(0.002)
    assert read_installed()[0] == {word: ("en", None, [("", word.encode())]) for word in words}


@pytest.mark.usefixtures("source_directories")
def test_sync_rejects_interrupted_export(tmp_path, monkeypatch):
    sync_unvalidated(tmp_path / "older")
    sync_unvalidated(tmp_path / "new")
    expected = read_installed()
    for step in itertools.count():
        copy = tmp_path / f"copy {step}"
        if (
            run_with_fault(
                step,
                inject_kill,
                lambda copy=copy: export_vocabulary(copy, vocabulary_service.ignore_progress),
            )
            == 0
        ):
            break
        with monkeypatch.context() as patch:
            patch.setenv("SIGNBOX_STATE", str(tmp_path / f"box {step}"))
            try:
                sync_unvalidated(copy)
            except UserError:
                continue
            assert read_installed() == expected
    assert step > 10


def test_sync_changes_nothing_on_full_tmpfs(tmp_path):
    def run_on_small_tmpfs(script):
        mount = 'mount -t tmpfs -o size=200k none "$0" && exec "$@"'
        command = ["unshare", "-rm", "sh", "-c", mount, tmp_path / "state", sys.executable]
        return subprocess.run([*command, "-c", script], capture_output=True, text=True, check=False)

    (tmp_path / "state").mkdir()
    if not shutil.which("unshare") or run_on_small_tmpfs("").returncode:
        pytest.skip("cannot mount a small file system here")
    write_directory(tmp_path / "small", "milk\n")
    write_directory(tmp_path / "large", "tea\n", {"signs/tea.png": bytes(120_000)})
    result = run_on_small_tmpfs(f"""
from pathlib import Path
from signbox.maintenance import vocabulary_service as service
from signbox.maintenance.sandbox.client import SandboxClient
from signbox.vocabulary.storage import store
SandboxClient.decode = lambda *_: None
store.load_factory_vocabulary = store.Vocabulary
for name in ("small", "large", "small"):
    try:
        service.sync_vocabulary(Path({str(tmp_path)!r}, name), validate=lambda *_: None)
    except service.UserError as error:
        print(error)
clip_count = len(list(store.get_store_directory().rglob("*.png")))
print(store.read_current().manifest.format_summary(), clip_count)
""")
    error_line, summary_line = result.stdout.splitlines()
    assert error_line.endswith("is full")
    assert summary_line == "1 word, 0 recordings, 0 clips 0"
