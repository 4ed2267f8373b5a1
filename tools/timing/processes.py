"""Linux process statistics and CPU throttling."""

import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_CYCLE_S = 0.01


def read_proc_field(pid: int, file: str, name: str) -> int:
    lines = Path(f"/proc/{pid}/{file}").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(name))


def read_memory_mb(pid: int, name: str) -> float:
    return read_proc_field(pid, "status", name) * 1024 / 1e6


def get_cpu_time_s(pid: int) -> float:
    """Return the CPU time of all threads of `pid`, including exited threads."""
    return time.clock_gettime(~pid << 3 | 2)  # the clock ID from clock_getcpuclockid(3)


def list_child_pids(pid: int) -> list[int]:
    pids = []
    for path in Path(f"/proc/{pid}").glob("task/*/children"):
        with suppress(OSError):  # the thread has exited
            pids += map(int, path.read_text().split())
    return pids


def read_total_memory_mb(pid: int) -> tuple[float, float]:
    """Return the anonymous and the resident (with mapped files) MB of `pid` plus its children."""
    anonymous_mb = resident_mb = 0.0
    command = Path(f"/proc/{pid}/cmdline").read_bytes()
    for process_id in (pid, *list_child_pids(pid)):
        with suppress(OSError, StopIteration):  # the process has exited
            # Between fork and exec, a child reports the daemon's memory, so skip that child.
            if process_id == pid or Path(f"/proc/{process_id}/cmdline").read_bytes() != command:
                anonymous_mb += read_memory_mb(process_id, "RssAnon")
                resident_mb += read_memory_mb(process_id, "VmRSS")
    return anonymous_mb, resident_mb


@contextmanager
def limit_cpu(cpu_fraction: float, pid: int) -> Iterator[list[float]]:
    """Pin `pid` to one core and let it run for only `cpu_fraction` of each 10 ms cycle.

    When the block exits, the yielded list contains the measured fraction.
    """
    for thread in Path(f"/proc/{pid}/task").iterdir():
        os.sched_setaffinity(int(thread.name), {max(os.sched_getaffinity(0))})
    stop_event, measured_fraction = threading.Event(), []

    def run_duty_cycle() -> None:
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
        start_s, running_s = time.monotonic(), 0.0
        while not stop_event.is_set():
            continued_s = time.monotonic()
            time.sleep(cpu_fraction * _CYCLE_S)
            os.kill(pid, signal.SIGSTOP)
            running_s += (latest_s := time.monotonic() - continued_s)
            stop_event.wait(latest_s / cpu_fraction - latest_s)  # compensate for oversleeping
            os.kill(pid, signal.SIGCONT)
        measured_fraction.append(running_s / (time.monotonic() - start_s))

    cycle_thread = threading.Thread(target=run_duty_cycle)
    cycle_thread.start()
    try:
        yield measured_fraction
    finally:
        stop_event.set()
        cycle_thread.join()
