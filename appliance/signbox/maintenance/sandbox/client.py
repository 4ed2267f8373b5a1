"""The client of the sandbox worker, which decodes untrusted recordings, clips and workbooks."""

import json
import os
import select
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, Literal

from signbox.core.errors import UserError
from signbox.vocabulary.limits import (
    DECODE_TIMEOUT_S,
    DECODE_TIMEOUT_S_PER_MB,
    MAX_DECODE_MEMORY_BYTES,
    MB,
)

FileKind = Literal["recording", "clip", "workbook"]
_MAX_REPLY_BYTES = 20 * MB
# The main timeout is CPU time, so load rejects no valid file. Wall-clock time is the fallback.
_WALL_TIMEOUT_FACTOR = 5


class SandboxClient:
    """Decodes files in one directory. The worker starts on first use and restarts after a crash."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._process: subprocess.Popen[bytes] | None = None

    def decode(self, kind: FileKind, name: str) -> Any:
        """Return a recording's defect, a workbook's sheets or None, or raise `UserError`."""
        size = (self._directory / name).stat().st_size
        cpu_timeout_s = DECODE_TIMEOUT_S + DECODE_TIMEOUT_S_PER_MB * size / MB
        try:
            reply = self._send_request(
                [kind, name, cpu_timeout_s], cpu_timeout_s * _WALL_TIMEOUT_FACTOR
            )
        except (TimeoutError, BrokenPipeError, ValueError) as error:
            process = self._process
            self.close()
            if isinstance(error, TimeoutError) or (
                process and process.returncode == -signal.SIGPROF
            ):
                raise UserError("it takes too long to open; save a smaller copy") from None
            raise UserError("it is damaged, or too large to open in the box's memory") from None
        if "error" in reply:
            raise UserError(reply["error"])
        return reply["result"]

    def close(self) -> None:
        if self._process:
            self._process.kill()
            self._process.communicate()
            self._process = None

    def _send_request(self, request: list[object], timeout_s: float) -> Any:
        self._process = self._process or self._start_worker()
        assert self._process.stdin
        assert self._process.stdout
        os.write(self._process.stdin.fileno(), json.dumps(request).encode() + b"\n")
        reply, deadline_s = b"", time.monotonic() + timeout_s
        while not reply.endswith(b"\n") and len(reply) < _MAX_REPLY_BYTES:
            remaining_s = max(deadline_s - time.monotonic(), 0)
            if not select.select([self._process.stdout], [], [], remaining_s)[0]:
                raise TimeoutError
            if not (block := os.read(self._process.stdout.fileno(), MB)):
                break
            reply += block
        return json.loads(reply)

    def _start_worker(self) -> subprocess.Popen[bytes]:
        from signbox.core.memory_profile import select_model_size

        # -P keeps the working directory off sys.path.
        command = [sys.executable, "-P", "-m", "signbox.maintenance.sandbox.worker"]
        return subprocess.Popen(
            [*command, str(self._directory), str(MAX_DECODE_MEMORY_BYTES[select_model_size()])],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "1"},
        )
