"""Signbox's root helper: mounts USB volumes read-only, or writable for the duration of a backup.

    sticks.py attach NAME    mount /dev/NAME, or write the error to a file at the mount point
    sticks.py detach NAME    undo attach
    sticks.py lend           read NAME from standard input, and keep it writable until EOF

It imports no application module and opens no file on a volume.
"""

import fcntl
import os
import pwd
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

READ_ONLY_ROOT = Path("/run/signbox-sticks")
WRITABLE_ROOT = Path("/run/signbox-backup")
USER = "signbox"
SECURITY_OPTIONS = "nosuid,nodev,noexec,nosymfollow"
OWNER_OPTIONS = "uid={uid},gid={gid},fmask=0133,dmask=0022"
# (driver, mount options) by file system type. No other driver is used for a USB volume.
DRIVERS = {
    "vfat": ("vfat", f"{OWNER_OPTIONS},utf8,shortname=mixed"),
    "exfat": ("exfat", f"{OWNER_OPTIONS},iocharset=utf8"),
    "ntfs": ("ntfs3", f"{OWNER_OPTIONS},iocharset=utf8"),
    # Override the superblock, which can request a kernel panic on the first error.
    **dict.fromkeys(("ext2", "ext3", "ext4"), ("ext4", "errors=remount-ro")),
}
UNREADABLE_MESSAGE = (
    "This stick cannot be read. Format it as exFAT or FAT32, and copy the folder again."
)
UNWRITABLE_MESSAGE = (
    "The stick cannot be written. Unlock it, or repair it on a computer and eject it."
)
INCOMPLETE_MESSAGE = "The backup may be incomplete: the stick was pulled or has failed."


def run_command(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def query_device(name: str, column: str) -> str:
    return run_command("lsblk", "--nodeps", "--noheadings", "--output", column, f"/dev/{name}")


def mount_device(name: str, mount_point: Path, *extra_options: str) -> None:
    user = pwd.getpwnam(USER)
    driver, driver_options = DRIVERS[query_device(name, "FSTYPE")]
    options = [
        *extra_options,
        SECURITY_OPTIONS,
        driver_options.format(uid=user.pw_uid, gid=user.pw_gid),
    ]
    run_command(
        "mount",
        "--internal-only",
        "-t",
        driver,
        "-o",
        ",".join(options),
        f"/dev/{name}",
        mount_point,
    )


def mount_for_service(
    name: str, mount_point: Path, access: str, directory_name: str | None = None
) -> None:
    """Mount device `name` so that the service owns `directory_name`, or else the volume root."""
    mount_point.mkdir()
    mount_device(name, mount_point, access)
    user = pwd.getpwnam(USER)
    owner = next(
        (entry for entry in mount_point.iterdir() if entry.name.lower() == directory_name),
        mount_point,
    ).lstat()
    if owner.st_uid != user.pw_uid:
        # The volume was written on Linux, and may be readable only by its original owner.
        run_command("umount", mount_point)
        id_map = f"u:{owner.st_uid}:{user.pw_uid}:1 g:{owner.st_gid}:{user.pw_gid}:1"
        mount_device(name, mount_point, access, f"X-mount.idmap={id_map}")


def remove_mount_point(mount_point: Path) -> None:
    if mount_point.is_dir():
        # Lazy and unchecked: an unplugged volume may have open files, or may not be mounted.
        subprocess.run(["umount", "--lazy", "--quiet", mount_point], check=False)
        mount_point.rmdir()
    mount_point.unlink(missing_ok=True)


def attach_volume(name: str) -> None:
    if query_device(name, "MOUNTPOINT"):
        return  # the system's own disk, on a Pi that boots from USB
    mount_point = READ_ONLY_ROOT / name
    try:
        mount_for_service(name, mount_point, "ro", directory_name="signbox")
    except (KeyError, OSError, subprocess.CalledProcessError):
        remove_mount_point(mount_point)
        mount_point.write_text(f"{UNREADABLE_MESSAGE}\n")


def detach_volume(name: str) -> None:
    remove_mount_point(WRITABLE_ROOT / name)
    remove_mount_point(READ_ONLY_ROOT / name)


@contextmanager
def mount_writable(name: str) -> Iterator[Path]:
    """Yield a second, writable mount point: a remount does not propagate into a sandbox."""
    mount_point = WRITABLE_ROOT / name
    try:
        mount_device(name, READ_ONLY_ROOT / name, "remount", "rw")
        mount_for_service(name, mount_point, "rw")
        yield mount_point
        run_command("sync", "--file-system", mount_point)
    finally:
        remove_mount_point(mount_point)
        mount_device(name, READ_ONLY_ROOT / name, "remount", "ro")


def serve_backup_lease() -> None:
    """Reply "ok DIRECTORY" and then "done", or "error REASON" instead of either."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # so cleanup remounts read-only
    fcntl.flock(os.open(WRITABLE_ROOT, os.O_RDONLY), fcntl.LOCK_EX)  # one backup at a time
    name = sys.stdin.buffer.readline(64).decode(errors="replace").strip()
    if name not in {
        mount_point.name for mount_point in READ_ONLY_ROOT.iterdir() if mount_point.is_mount()
    }:
        print("error The stick is no longer there.")
        return
    error_message = UNWRITABLE_MESSAGE
    try:
        with mount_writable(name) as mount_point:
            error_message = INCOMPLETE_MESSAGE
            print("ok", mount_point, flush=True)
            sys.stdin.buffer.read(1)
    except (KeyError, OSError, subprocess.CalledProcessError):
        print("error", error_message)
    else:
        print("done")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["attach", device]:
            attach_volume(device)
        case ["detach", device]:
            detach_volume(device)
        case ["lend"]:
            serve_backup_lease()
        case _:
            sys.exit(__doc__)
