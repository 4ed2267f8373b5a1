"""Recognition on a dedicated thread, so that it never blocks rendering."""

import queue
import threading
import time
from collections.abc import Callable

from signbox.core.log import log_failure
from signbox.session import messages
from signbox.session.jobs import JobCompleted, RecognitionJob, RecognitionResponse

BASE_TIMEOUT_S = 60.0
TIMEOUT_PER_AUDIO_S = 5
"""A job's timeout is `BASE_TIMEOUT_S` plus this multiple of its audio duration."""


class RecognitionWorker:
    """A thread that processes jobs in order. Jobs wait until the first `set_processor` call."""

    def __init__(self, post: Callable[[JobCompleted], None]) -> None:
        self.deadline_s: float | None = None
        """The monotonic time at which the current job times out, or None when idle."""
        self._post = post
        self._jobs: queue.SimpleQueue[RecognitionJob | None] = queue.SimpleQueue()
        self._process_job: Callable[[RecognitionJob], RecognitionResponse] | None = None
        self._thread = threading.Thread(target=self._run, name="RecognitionWorker", daemon=True)

    def submit(self, job: RecognitionJob) -> None:
        """Queue `job` for processing."""
        self._jobs.put(job)

    def set_processor(self, process_job: Callable[[RecognitionJob], RecognitionResponse]) -> None:
        """Use `process_job` for subsequent jobs. The first call starts the thread."""
        is_first_call, self._process_job = self._process_job is None, process_job
        if is_first_call:
            self._thread.start()

    def close(self) -> None:
        """Stop the thread after the queued jobs."""
        self._jobs.put(None)
        if self._thread.is_alive():
            self._thread.join(timeout=2)

    def _run(self) -> None:
        while self._run_job(self._jobs.get()):  # no local keeps the last job's audio alive
            pass

    def _run_job(self, job: RecognitionJob | None) -> bool:
        if job and self._process_job and not job.cancellation.is_cancelled:
            start_s = time.monotonic()
            self.deadline_s = start_s + BASE_TIMEOUT_S + TIMEOUT_PER_AUDIO_S * job.speech.duration_s
            try:
                response = self._process_job(job)
            except Exception as error:  # one failed job must not crash the daemon
                log_failure(error)
                response = RecognitionResponse(fault=messages.RECOGNITION_FAILED)
            self.deadline_s = None
            self._post(JobCompleted(job, response, time.monotonic() - start_s))
        return job is not None
