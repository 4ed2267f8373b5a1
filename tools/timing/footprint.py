"""Benchmarks of the daemon's start-up time, idle load and peak memory."""

import statistics
import time

import numpy as np

from support.vocabulary_builders import synthesize_wav, write_directory
from timing.harness import BenchmarkHarness, BenchmarkSite, DaemonProcess
from timing.inputs import make_phone_media, make_press_clips, make_site_words, make_word_clips
from timing.latency import measure_latencies_s
from timing.processes import (
    get_cpu_time_s,
    list_child_pids,
    read_memory_mb,
    read_proc_field,
    read_total_memory_mb,
)

_START_COUNT = 5
_IDLE_S = 20
_SYNC_WORD_COUNT = 20


def benchmark_start(harness: BenchmarkHarness) -> None:
    """Measure `--help`, the time to ready with a warm cache, and the idle load."""
    site = harness.create_site("start")
    help_costs = [site.run_command("--help") for _ in range(_START_COUNT)]
    print(f"--help: {sorted(help_costs, key=lambda cost: cost.wall_s)[_START_COUNT // 2]}")
    timings = []
    for index in range(_START_COUNT + 1):  # the first warms the caches
        with site.start_daemon(("run", "--window"), is_instrumented=False) as daemon:
            timings.append((daemon.first_screen_s, daemon.ready_s, daemon.ready_cpu_s))
            if index == _START_COUNT:
                first_s, ready_s, used_s = map(statistics.median, zip(*timings[1:], strict=True))
                print(f"first screen {first_s:.2f} s; ready {ready_s:.2f} s, {used_s:.2f} s of CPU")
                _measure_idle(daemon.process.pid)


def _measure_idle(pid: int) -> None:
    def read_usage() -> np.ndarray:
        return np.sum(
            [(get_cpu_time_s(p), read_proc_field(p, "io", "write_bytes")) for p in pids], axis=0
        )

    time.sleep(3)
    pids = (pid, *list_child_pids(pid))
    before = read_usage()
    time.sleep(_IDLE_S)
    used_s, written_bytes = read_usage() - before
    print(
        f"idle, with capture: {used_s / _IDLE_S:.2%} of a core, {written_bytes:.0f} bytes written"
    )


def benchmark_memory(harness: BenchmarkHarness) -> None:
    """Measure memory per model: when ready, during presses up to the longest, and during a sync."""
    sentences = sorted(harness.corpus.list_trials("sentences"), key=lambda trial: len(trial.text))
    press_clips = [*make_word_clips(harness.corpus, 4), *make_press_clips(sentences, 3)]
    for model_size in ("base", "tiny"):
        site = harness.create_site("memory", model_size)
        site.run_command("recognize", sentences[0].path)  # the firmware has precompiled templates
        with site.start_daemon() as daemon:
            pid = daemon.process.pid
            time.sleep(1)
            print(f"{model_size}, ready: {_format_memory(*read_total_memory_mb(pid))}")
            measure_latencies_s(daemon, press_clips)
            daemon_mb, capture_mb = (
                read_memory_mb(process_id, "VmHWM") for process_id in (pid, *list_child_pids(pid))
            )
            print(
                f"  peak through start-up and presses: {daemon_mb:.0f} + {capture_mb:.0f} "
                "MB resident"
            )
            print(f"  after them: {_format_memory(*read_total_memory_mb(pid))}")
            samples = _measure_sync_memory(harness, site, daemon)
            print(f"  peak through a sync: {_format_memory(*np.max(samples, axis=0))}")
            print(f"  after it: {_format_memory(*samples[-1])}")


def _format_memory(anonymous_mb: float, resident_mb: float) -> str:
    return f"{anonymous_mb:.0f} MB anonymous, {resident_mb:.0f} MB resident"


def _measure_sync_memory(
    harness: BenchmarkHarness, site: BenchmarkSite, daemon: DaemonProcess
) -> list[tuple[float, float]]:
    """Sync typed words, recordings, a video and a photograph. Return memory samples at 20 Hz."""
    words = make_site_words(harness.corpus, 4000)[-_SYNC_WORD_COUNT:]
    files = {
        f"recordings/{w}/Voice/{n}.wav": synthesize_wav(w, n) for w in words[::10] for n in range(3)
    }
    files |= make_phone_media() | {"signbox.key": "key"}
    volume = write_directory(site.directory / "stick/signbox", "\n".join(words), files).parent
    write_directory(site.directory, files={"signbox.key": "key"})
    cache_directory = harness.work_directory / "cache/signbox"
    existing_templates = set(cache_directory.glob("templates/*"))
    volume.rename(site.directory / "sticks/sda1")
    samples, deadline_s, remaining_samples = [], time.monotonic() + 600, 40
    while remaining_samples:
        assert time.monotonic() < deadline_s, "sync timed out after 600 s"
        samples.append(read_total_memory_mb(daemon.process.pid))
        # The 2 clips are cached last.
        remaining_samples -= len(list(cache_directory.glob("clips/*"))) == 2
        time.sleep(0.05)
    for path in set(cache_directory.glob("templates/*")) - existing_templates:
        path.unlink()  # forces recompilation in the next run
    return samples
