"""Crash handling that keeps recognized speech out of logs and core dumps."""

import os
import resource
import sys
import threading
from typing import NoReturn

from signbox.core.log import log_failure


def install_crash_handler() -> None:
    """Disable core dumps, and exit on any thread's uncaught exception so that systemd restarts."""

    def exit_on_error(error: BaseException | None) -> NoReturn:
        log_failure(error or RuntimeError())
        os._exit(1)

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    sys.excepthook = lambda _type, error, _traceback: exit_on_error(error)
    threading.excepthook = lambda hook_arguments: exit_on_error(hook_arguments.exc_value)
