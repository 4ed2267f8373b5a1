"""systemd notifications: readiness, status and watchdog pings."""

import logging
import math
from collections.abc import Callable

from signbox.interface.view_model import Fault

PING_INTERVAL_S = 2.0
STARTUP_TIMEOUT_S = 1800.0
"""Long enough for a Pi to recompile an entire vocabulary."""
_TIMEOUT_EXTENSION_US = 60_000_000

_log = logging.getLogger(__name__)


class Watchdog:
    """A notifier driven by the main loop, so that pings also stop if rendering hangs."""

    def __init__(self, notify: Callable[[str], None]) -> None:
        self._notify = notify
        self._started_s: float | None = None
        self._last_ping_s = -math.inf
        self._is_ready = False
        self._status = ""

    def update(
        self, now_s: float, *, is_ready: bool, deadline_s: float | None, fault: Fault | None
    ) -> None:
        """Notify systemd after each frame. Pings stop once the current job passes `deadline_s`."""
        if self._started_s is None:
            self._started_s = now_s
        status = str(fault) if fault else "Ready" if is_ready else "Starting"
        if status != self._status:
            self._status = status
            _log.info("%s", status)
            self._notify("STATUS=" + status.encode("ascii", "replace").decode())
        if is_ready and not self._is_ready:
            self._is_ready = True
            self._notify("READY=1")
        if now_s - self._last_ping_s >= PING_INTERVAL_S and (
            deadline_s is None or now_s < deadline_s
        ):
            self._last_ping_s = now_s
            if is_ready:
                self._notify("WATCHDOG=1")
            elif now_s - self._started_s < STARTUP_TIMEOUT_S:
                self._notify(f"EXTEND_TIMEOUT_USEC={_TIMEOUT_EXTENSION_US}")
