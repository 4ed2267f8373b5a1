"""USB volumes with each supported file system, accessed from the service's sandbox."""

import hashlib
import shlex

import pytest
from disk_images import make_blank_volume, run_command

FORMATTERS = {
    "fat32": ["mkfs.vfat", "-F", "32"],
    "exfat": ["mkfs.exfat"],
    "ntfs": ["mkfs.ntfs", "--fast", "--force"],
    # Private to its owner, as a Linux desktop formats it.
    "ext4": ["mkfs.ext4", "-E", "root_owner=1000:1000"],
}
CHECKERS = {
    "fat32": ["fsck.vfat", "-n"],
    "exfat": ["fsck.exfat", "-n"],
    "ntfs": ["ntfsls"],  # fails on a volume that is marked as in use
    "ext4": ["e2fsck", "-fn"],
}
BACKUP_SCRIPT = """
import pathlib, socket, sys
with socket.socket(socket.AF_UNIX) as lease:
    lease.connect("/run/signbox-backup.socket")
    replies = lease.makefile()
    lease.sendall(sys.argv[1].encode() + b"\\n")
    answer, detail = replies.readline().strip().split(" ", 1)
    if answer != "ok":
        print(detail)
        sys.exit()
    pathlib.Path(detail).chmod(0o700) if sys.argv[2] == "private" else None
    pathlib.Path(detail, "पानी").write_text("water")
    if sys.argv[2] != "crash":
        lease.shutdown(socket.SHUT_WR)
        print(replies.readline())
"""


def run_backup(appliance, mount_point, mode="-"):
    name = mount_point.rsplit("/", 1)[1]
    return appliance.run_as_service(f"python3 -Ic {shlex.quote(BACKUP_SCRIPT)} {name} {mode}")


def compute_digest(volume):
    return hashlib.sha256(volume.read_bytes()).digest()


@pytest.mark.parametrize("table", [None, "dos"], ids=["whole", "partitioned"])
@pytest.mark.parametrize("file_system", FORMATTERS)
def test_volume_is_writable_only_during_backup(appliance, tmp_path, file_system, table):
    volume = make_blank_volume(tmp_path / "stick", FORMATTERS[file_system], table=table)
    mount_point = appliance.insert_volume(volume)
    assert run_backup(appliance, mount_point, "private" if file_system == "ext4" else "-") == "done"
    appliance.remove_volume()
    if not table:
        run_command(*CHECKERS[file_system], volume)

    original_digest = compute_digest(volume)
    mount_point = appliance.insert_volume(volume)
    assert appliance.run_as_service(f"cat {mount_point}/पानी") == "water"
    assert "Read-only" in appliance.run_as_service(f"touch {mount_point}/new 2>&1 || true")
    appliance.remove_volume()
    assert compute_digest(volume) == original_digest


def test_volume_is_read_only_after_backup_crash(appliance, tmp_path):
    mount_point = appliance.insert_volume(
        make_blank_volume(tmp_path / "stick", FORMATTERS["exfat"], table="gpt")
    )
    run_backup(appliance, mount_point, "crash")
    appliance.wait_in_guest(
        f"findmnt --noheadings --output FS-OPTIONS {mount_point} | grep -q ^ro", 30
    )
    assert appliance.run_shell("ls /run/signbox-backup") == ""
    appliance.remove_volume()


def test_backup_to_write_protected_volume_is_rejected(appliance, tmp_path):
    mount_point = appliance.insert_volume(
        make_blank_volume(tmp_path / "stick", FORMATTERS["fat32"]), is_read_only=True
    )
    assert "cannot be written" in run_backup(appliance, mount_point)
    assert "no longer there" in run_backup(appliance, "/..")
    appliance.remove_volume()


def test_unknown_file_system_is_reported(appliance, tmp_path):
    mount_point = appliance.insert_volume(make_blank_volume(tmp_path / "stick", ["mkfs.minix"]))
    assert "cannot be read" in appliance.run_as_service(f"cat {mount_point}")
    appliance.remove_volume()
