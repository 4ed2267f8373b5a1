"""Monitoring of the speech models, and their repair in a child process while the daemon runs."""

import subprocess
import sys
import threading

from signbox.core.errors import UserError
from signbox.interface.view_model import Fault
from signbox.session import messages

_FETCH_COMMAND = (sys.executable, "-P", "-m", "signbox", "model", "fetch")


class ModelRepair:
    """A monitor that attempts one repair per new model problem. Call `poll` from one thread.

    Preparing a model takes more memory than the daemon itself, and a download can hang, so both
    run in a child process.
    """

    def __init__(self, *, blocking: bool) -> None:
        """If `blocking` is true, `poll` waits for the repair that it starts."""
        self._is_blocking = blocking
        self._process: subprocess.Popen[str] | None = None
        self._failure: str | None = ""
        """The reason that the latest repair failed, or None while a repair is running."""
        self._attempted_problems: dict[str, str] = {}
        """Each unresolved problem as first detected, since a repair modifies the files."""

    def poll(self) -> tuple[Fault, ...]:
        """Return a fault for each missing or corrupt model, and start a repair if needed."""
        from signbox.backends.registry import find_model_problems  # slow to import

        failure = self._failure  # read first: the files are final once `_failure` is set
        try:
            problems = find_model_problems()
        except UserError:  # SIGNBOX_MODEL is invalid, which the pipeline load reports
            return ()
        self._attempted_problems = {
            name: text for name, text in self._attempted_problems.items() if name in problems
        }
        problems |= self._attempted_problems
        if failure is not None and problems != self._attempted_problems:
            self._attempted_problems = problems
            self._start_repair()
            return self.poll()
        return tuple(messages.describe_bad_model(text, failure) for text in problems.values())

    def close(self) -> None:
        """Stop a repair in progress. The next one discards its partial output."""
        if self._process:
            self._process.kill()

    def _start_repair(self) -> None:
        self._failure = None
        thread = threading.Thread(target=self._run_repair, name="ModelRepair", daemon=True)
        thread.start()
        if self._is_blocking:
            thread.join()

    def _run_repair(self) -> None:
        try:
            self._process = subprocess.Popen(
                _FETCH_COMMAND,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                text=True,
                errors="replace",
            )
        except OSError as error:
            self._failure = str(error)
            return
        lines = self._process.communicate()[1].splitlines()
        # The command's errors have the form "signbox: PROBLEM: CAUSE".
        causes = (line.rpartition(": ")[2] for line in lines if line.startswith("signbox: "))
        self._failure = next(causes, f"it ended with status {self._process.returncode}")
