import queue
import threading

from signbox.daemon.recognition_worker import RecognitionWorker
from signbox.daemon.watchdog import STARTUP_TIMEOUT_S, Watchdog
from signbox.hardware import faults
from signbox.session import messages
from signbox.session.capture_buffer import EMPTY_SPEECH
from signbox.session.jobs import RecognitionJob, RecognitionResponse


def collect_notifications(
    watchdog, notifications, now_s, is_ready=True, deadline_s=None, fault=None
):
    notifications.clear()
    watchdog.update(now_s, is_ready=is_ready, deadline_s=deadline_s, fault=fault)
    return list(notifications)


def test_startup_timeout_is_extended_up_to_limit():
    watchdog = Watchdog((notifications := []).append)
    extension = "EXTEND_TIMEOUT_USEC=60000000"
    assert collect_notifications(watchdog, notifications, 0, is_ready=False) == [
        "STATUS=Starting",
        extension,
    ]
    assert collect_notifications(watchdog, notifications, 600, is_ready=False) == [extension]
    assert (
        collect_notifications(watchdog, notifications, STARTUP_TIMEOUT_S + 1, is_ready=False) == []
    )


def test_ready_is_sent_once_and_fault_updates_status():
    watchdog = Watchdog((notifications := []).append)
    assert collect_notifications(watchdog, notifications, 0) == [
        "STATUS=Ready",
        "READY=1",
        "WATCHDOG=1",
    ]
    assert collect_notifications(watchdog, notifications, 1) == []
    status, ping = collect_notifications(watchdog, notifications, 2, fault=faults.NO_MICROPHONE)
    assert (status[:20], ping) == ("STATUS=No microphone", "WATCHDOG=1")


def test_pings_stop_after_job_deadline():
    completions = queue.SimpleQueue()
    job_started = threading.Event()
    job_unblocked = threading.Event()

    def run_blocking_job(_job):
        job_started.set()
        job_unblocked.wait()
        return RecognitionResponse()

    worker, watchdog = RecognitionWorker(completions.put), Watchdog((notifications := []).append)
    worker.set_processor(run_blocking_job)
    worker.submit(RecognitionJob(EMPTY_SPEECH))
    assert job_started.wait(30)
    deadline_s = worker.deadline_s
    assert "WATCHDOG=1" in collect_notifications(
        watchdog, notifications, deadline_s - 5, deadline_s=worker.deadline_s
    )
    assert (
        collect_notifications(watchdog, notifications, deadline_s + 5, deadline_s=worker.deadline_s)
        == []
    )
    job_unblocked.set()
    completions.get(timeout=30)
    assert collect_notifications(
        watchdog, notifications, deadline_s + 10, deadline_s=worker.deadline_s
    ) == ["WATCHDOG=1"]
    worker.close()


def test_worker_logs_error_without_message_and_continues(capsys):
    completions, secret = queue.SimpleQueue(), "your balance"
    failing_job = RecognitionJob(EMPTY_SPEECH)
    cancelled_job = RecognitionJob(EMPTY_SPEECH)
    valid_job = RecognitionJob(EMPTY_SPEECH)
    cancelled_job.cancellation.cancel()

    def process_job(job):
        if job is failing_job:
            raise KeyError(secret)
        return RecognitionResponse()

    worker = RecognitionWorker(completions.put)
    for job in (failing_job, cancelled_job, valid_job):
        worker.submit(job)
    worker.set_processor(process_job)
    assert completions.get(timeout=30).response.fault == messages.RECOGNITION_FAILED
    assert completions.get(timeout=30).job is valid_job
    worker.close()
    log = capsys.readouterr().err
    assert "KeyError" in log
    assert secret not in log
