"""USB volumes that the system mounts read-only, and the lease that makes one writable."""

import itertools
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from signbox.core.errors import UserError

_LEASE_TIMEOUT_S = 300
"""Long enough to flush a slow drive."""


@dataclass(frozen=True)
class UsbVolume:
    """One USB file system. Instances differ after the volume is mounted, swapped or edited."""

    mount_point: Path
    directory: Path | None = None
    """The vocabulary directory, if the volume has one."""
    fingerprint: tuple[int, int] | None = None

    def get_unusable_reason(self) -> str:
        with suppress(OSError):  # after a failed mount, this path is a file with the reason
            return self.mount_point.read_text(errors="replace").strip()[:200]
        return "It has no folder named signbox at its top."


def find_volumes() -> list[UsbVolume]:
    mount_root = Path(os.environ.get("SIGNBOX_STICKS") or "/run/signbox-sticks")
    return [_scan_volume(mount_point) for mount_point in sorted(mount_root.glob("[!.]*"))]


def _scan_volume(mount_point: Path) -> UsbVolume:
    with suppress(OSError):
        for directory in mount_point.glob("[sS][iI][gG][nN][bB][oO][xX]"):
            if directory.is_dir() and not directory.is_symlink():
                status = directory.stat()
                return UsbVolume(mount_point, directory, (status.st_dev, status.st_mtime_ns))
    return UsbVolume(mount_point)


@contextmanager
def acquire_backup_directory(volume: UsbVolume) -> Iterator[Path]:
    """Yield an unused path on `volume`, which is writable in the block and flushed on exit."""
    address = os.environ.get("SIGNBOX_BACKUP_SOCKET") or "/run/signbox-backup.socket"
    try:
        with socket.socket(socket.AF_UNIX) as lease, lease.makefile(errors="replace") as replies:
            lease.settimeout(_LEASE_TIMEOUT_S)
            lease.connect(address)
            lease.sendall(os.fsencode(volume.mount_point.name) + b"\n")
            mount_point = Path(_parse_reply("ok", replies.readline()))
            # Numbered rather than dated, since the Pi has no reliable clock.
            paths = (mount_point / f"signbox-backup-{number}" for number in itertools.count(1))
            try:
                yield next(path for path in paths if not os.path.lexists(path))
            finally:  # wait for the flush even on failure, before the user is told to unplug
                lease.shutdown(socket.SHUT_WR)
                last_reply = replies.readline()
            _parse_reply("done", last_reply)
    except OSError as error:
        raise UserError(f"the stick cannot be written ({error.strerror or 'no answer'})") from None


def _parse_reply(expected_status: str, line: str) -> str:
    status, _, payload = line.strip().partition(" ")
    if status != expected_status:
        raise UserError(payload or "the stick cannot be written (no answer)")
    return payload
