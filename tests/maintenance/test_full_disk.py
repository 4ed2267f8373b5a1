"""Rollback and deletion with no free block or inode, including crashes and torn writes."""

import errno
import itertools
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from maintenance.test_workflow_runner import WorkflowHarness
from signbox.core import durable_io
from signbox.core.errors import UserError
from signbox.maintenance import vocabulary_service
from signbox.vocabulary.formats.request_file import DeletionRequest
from signbox.vocabulary.storage import store
from support.vocabulary_builders import make_snapshot, read_tree, sync_unvalidated, write_directory

pytestmark = pytest.mark.usefixtures("stub_sandbox", "two_versions")
ACTIONS = {
    "rollback": vocabulary_service.rollback_vocabulary,
    "forget": lambda: vocabulary_service.delete_media(
        DeletionRequest(("Asha",)), prune=lambda *_: None
    ),
}


class PowerLoss(BaseException):
    pass


@pytest.fixture
def two_versions(tmp_path, monkeypatch, stub_sandbox):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    files = {"recordings/water/Asha/1.wav": "asha 1", "recordings/water/Ben/1.wav": "ben"}
    sync_unvalidated(write_directory(tmp_path / "old", "water\n", files))
    sync_unvalidated(
        write_directory(tmp_path / "new", "tea\n", {"recordings/tea/Asha/1.wav": "asha 2"})
    )


@contextmanager
def simulate_full_disk():
    """Make every call that would allocate an inode fail with ENOSPC."""

    def raise_enospc(*_, **__):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with pytest.MonkeyPatch.context() as patch:
        for name in ("write_file", "copy_file"):
            patch.setattr(durable_io, name, raise_enospc)
        for name in ("mkdir", "hardlink_to"):
            patch.setattr(Path, name, raise_enospc)
        yield patch


def read_versions():
    head = store.read_head()
    versions = map(store.read_version, (head.current, head.previous))
    return tuple(make_snapshot(store.build_vocabulary(version)) for version in versions)


def has_speaker_data():
    paths = store.get_store_directory().rglob("*")
    data = b"".join(read_tree(store.get_store_directory()).values())
    return b"asha" in data.lower() or any(path.name == "Asha" for path in paths)


def run_until_power_loss(action, step, is_torn):
    """Stop at the `step`th overwrite or deletion. Return whether `action` finished first."""
    steps = itertools.count()

    def inject_power_loss(function):
        def call_or_fail(path, *data):
            if (index := next(steps)) == step and is_torn and data:
                with path.open("r+b") as file:
                    file.write(data[0][:40])
            if index >= step:
                raise PowerLoss
            function(path, *data)

        return call_or_fail

    with simulate_full_disk() as patch, suppress(PowerLoss):
        for name in ("overwrite_json", "remove_path"):
            patch.setattr(durable_io, name, inject_power_loss(getattr(durable_io, name)))
        action()
        return True
    return False


@pytest.mark.parametrize("is_torn", [False, True])
@pytest.mark.parametrize("name", ACTIONS)
def test_power_loss_on_a_full_disk_leaves_each_version_old_or_new(tmp_path, name, is_torn):
    state, saved = tmp_path / "state", shutil.copytree(tmp_path / "state", tmp_path / "saved")
    old = read_versions()
    ACTIONS[name]()
    new, snapshots = read_versions(), []
    for step in itertools.count():
        shutil.rmtree(state)
        shutil.copytree(saved, state)
        is_finished = run_until_power_loss(ACTIONS[name], step, is_torn)
        snapshots.append(read_versions())
        assert snapshots[-1] in [old, new] + [(old[0], new[1])] * (name == "forget"), step
        with simulate_full_disk():
            if snapshots[-1] != new:
                ACTIONS[name]()
            elif not is_finished:
                assert vocabulary_service.repair_store() == ()
        assert read_versions() == new
        assert store.read_heads() == [store.read_head()] * 2
        assert has_speaker_data() == (name == "rollback")
        if is_finished:
            break
    assert (snapshots[0], snapshots[-1]) == (old, new)


@pytest.mark.parametrize("name", ACTIONS)
def test_overwrite_changes_installed_version(name):
    version = store.get_installed_version()
    with simulate_full_disk():
        ACTIONS[name]()
    assert store.get_installed_version() != version


@pytest.mark.parametrize("replica", store.REPLICAS)
def test_single_replica_allows_rollback_but_not_manifest_overwrite(replica):
    old = read_versions()
    shutil.rmtree(store.get_store_directory() / replica)
    with simulate_full_disk():
        with pytest.raises(UserError, match="is full"):
            ACTIONS["forget"]()
        vocabulary_service.rollback_vocabulary()
    assert read_versions() == old[::-1]


@pytest.mark.parametrize("request_line", ["rollback = true", "forget_speaker = 'Asha'"])
def test_request_is_prompted_when_sync_fails_on_full_disk(tmp_path, monkeypatch, request_line):
    harness, old = WorkflowHarness(tmp_path, monkeypatch), read_versions()
    files = {
        "signbox.key": (harness.boot_directory / "signbox.key").read_text(),
        "request.toml": request_line,
    }
    write_directory(
        harness.mount_root / "sda1/signbox", None, files | {"vocabulary.xlsx": "not opened"}
    )
    with simulate_full_disk():
        harness.wait()
        assert "is full" in harness.text
        harness.runner.handle_tap()
    assert harness.notices[-1].tone == "good"
    assert read_versions() == old[::-1] if "rollback" in request_line else not has_speaker_data()


def test_deletion_updates_store_and_reports_cache_prune_error():
    def raise_erofs(*_):
        raise OSError(errno.EROFS, os.strerror(errno.EROFS))

    with pytest.raises(UserError, match=r"cache may still hold copies \(Read-only"):
        vocabulary_service.delete_media(DeletionRequest(("Asha",)), prune=raise_erofs)
    assert not has_speaker_data()


FULL_DISK_SCRIPT = """
import contextlib, itertools, os, shutil, sys
from pathlib import Path
from signbox.maintenance.vocabulary_service import delete_media, rollback_vocabulary
from signbox.vocabulary.storage import store
from signbox.vocabulary.formats.request_file import DeletionRequest

store.load_factory_vocabulary = store.Vocabulary
state, names = Path(os.environ["SIGNBOX_STATE"]), itertools.count()
shutil.copytree(sys.argv[1], state, dirs_exist_ok=True)
request = DeletionRequest(("Asha",))
for action in (rollback_vocabulary, lambda: delete_media(request, prune=lambda *_: 0)):
    with contextlib.suppress(OSError):
        while True:
            (state / f"filler-{next(names)}").write_bytes(b"x" * int(sys.argv[2]))
    status = os.statvfs(state)
    assert 0 in (status.f_bavail, status.f_favail)
    action()
    print(store.read_current().manifest.format_summary(), len(list(state.rglob("Asha"))))
"""


@pytest.mark.parametrize("filler_bytes", [4096, 0], ids=["no free block", "no free inode"])
def test_rollback_and_deletion_succeed_on_full_tmpfs(tmp_path, filler_bytes):
    saved = shutil.copytree(tmp_path / "state", tmp_path / "saved")
    mount = 'mount -t tmpfs -o size=200k,nr_inodes=200 none "$SIGNBOX_STATE" && exec "$@"'
    command = ["unshare", "-rm", "sh", "-c", mount, "sh"]
    if not shutil.which("unshare") or subprocess.run([*command, "true"]).returncode:
        pytest.skip("cannot mount a small file system here")
    command += [sys.executable, "-c", FULL_DISK_SCRIPT, saved, str(filler_bytes)]
    assert subprocess.check_output(command, text=True).splitlines() == [
        "1 word, 2 recordings, 0 clips 6",
        "1 word, 1 recording, 0 clips 0",
    ]
