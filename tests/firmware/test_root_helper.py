"""The root helper, with fake mounts. Real mounts are tested in firmware/acceptance."""

import importlib.util
import io
import os
import pwd
import subprocess
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[2] / "firmware/package/usr/lib/signbox/sticks.py"


class FakeMountCommands:
    """A fake of mount, umount and lsblk that rejects the same invalid calls."""

    def __init__(self):
        self.file_system, self.existing_mount_point, self.is_write_protected = "vfat", "", False
        self.mounts = {}

    def run(self, command, check, **_):
        program, *_, mount_point = command
        output = ""
        if program == "lsblk":
            output = self.file_system if "FSTYPE" in command else self.existing_mount_point
        elif program == "umount":
            self.mounts.pop(mount_point, None)
        elif program == "mount":
            options = command[command.index("-o") + 1].split(",")
            is_valid = mount_point.is_dir() and ("remount" in options) == (
                mount_point in self.mounts
            )
            if not is_valid or (self.is_write_protected and "rw" in options):
                raise subprocess.CalledProcessError(32, command)
            self.mounts[mount_point] = options
        return subprocess.CompletedProcess(command, 0, output)

    def list_writable_mounts(self):
        return [mount_point for mount_point, options in self.mounts.items() if "ro" not in options]


@pytest.fixture
def fake_system(monkeypatch):
    system = FakeMountCommands()
    monkeypatch.setattr(subprocess, "run", system.run)
    monkeypatch.setattr(Path, "is_mount", lambda mount_point: mount_point in system.mounts)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    return system


@pytest.fixture
def helper(fake_system, tmp_path, monkeypatch):
    specification = importlib.util.spec_from_file_location("sticks", SOURCE)
    module = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(module)
    module.USER = pwd.getpwuid(os.getuid()).pw_name
    for name in ("READ_ONLY_ROOT", "WRITABLE_ROOT"):
        monkeypatch.setattr(module, name, tmp_path / name)
        (tmp_path / name).mkdir()
    return module


@pytest.fixture
def request_lease(helper, monkeypatch, capsys):
    def request_lease(request):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(request)))
        helper.serve_backup_lease()
        return capsys.readouterr().out.splitlines()

    return request_lease


@pytest.mark.parametrize("file_system", ["vfat", "exfat", "ntfs", "ext4"])
def test_volume_is_mounted_read_only_with_security_options(helper, fake_system, file_system):
    fake_system.file_system = file_system
    helper.attach_volume("sda1")
    options = fake_system.mounts[helper.READ_ONLY_ROOT / "sda1"]
    assert {"ro", "nosuid", "nodev", "noexec", "nosymfollow"} <= set(options)
    helper.detach_volume("sda1")
    assert (fake_system.mounts, list(helper.READ_ONLY_ROOT.iterdir())) == ({}, [])


def test_unsupported_file_system_is_reported_and_not_mounted(helper, fake_system):
    fake_system.file_system = "hfsplus"
    helper.attach_volume("sda2")
    assert "exFAT or FAT32" in (helper.READ_ONLY_ROOT / "sda2").read_text()
    assert not fake_system.mounts
    helper.detach_volume("sda2")
    assert not list(helper.READ_ONLY_ROOT.iterdir())


def test_system_disk_is_skipped(helper, fake_system):
    fake_system.existing_mount_point = "/"
    helper.attach_volume("sda2")
    assert not list(helper.READ_ONLY_ROOT.iterdir())


def test_volume_is_writable_only_during_lease(helper, fake_system, request_lease):
    helper.attach_volume("sda1")
    with helper.mount_writable("sda1") as mount_point:
        assert mount_point in fake_system.list_writable_mounts()
    assert request_lease(b"sda1\n") == [f"ok {helper.WRITABLE_ROOT / 'sda1'}", "done"]
    assert not fake_system.list_writable_mounts()


def test_lease_of_write_protected_volume_is_rejected(helper, fake_system, request_lease):
    fake_system.is_write_protected = True
    helper.attach_volume("sda1")
    assert request_lease(b"sda1\n") == [f"error {helper.UNWRITABLE_MESSAGE}"]


@pytest.mark.parametrize("name", [b"", b"..", b"mmcblk0p2", b"/", b"sda1/../sda1", b"\xff" * 999])
def test_lease_accepts_only_mounted_volume_names(helper, fake_system, request_lease, name):
    helper.attach_volume("sda1")
    assert request_lease(name + b"\n") == ["error The stick is no longer there."]
    assert not fake_system.list_writable_mounts()
