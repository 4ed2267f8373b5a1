"""Wall-clock latency of the daemon from button release to caption. Requires an idle machine."""

import time
from collections.abc import Sequence

import numpy as np

from signbox.audio.speech import MODEL_RATE_HZ
from signbox.evaluation.metrics import compute_metrics
from timing.harness import BenchmarkHarness, DaemonProcess
from timing.inputs import PressClip, make_press_clips, make_word_clips
from timing.processes import limit_cpu

_SLOW_CPU_FRACTION = 0.1
_SIGNING_S = 3.0


def format_latencies(times_s: Sequence[float]) -> str:
    median, p95 = 1000 * np.percentile(times_s, (50, 95))
    return f"median {median:.1f} ms, 95th percentile {p95:.1f} ms"


def measure_latencies_s(
    daemon: DaemonProcess, press_clips: Sequence[PressClip], *, use_speculation: bool = True
) -> list[float]:
    latencies_s = []
    for press in press_clips:
        latencies_s.append(daemon.simulate_press(press, use_speculation=use_speculation)[0])
        daemon.clear_screen()
    return latencies_s


def benchmark_latency(harness: BenchmarkHarness) -> None:
    """Measure release-to-caption latency, alternating per clip with upstream Moonshine base."""
    groups = {
        "words": make_word_clips(harness.corpus, harness.clip_count * 3 // 2),
        "sentences": make_press_clips(harness.corpus.list_trials("sentences"), harness.clip_count),
    }
    with harness.start_peer() as peer, harness.create_site("latency").start_daemon() as daemon:
        for name, press_clips in groups.items():
            signbox_outcomes, peer_outcomes = [], []
            for press in press_clips:
                signbox_outcomes.append(daemon.simulate_press(press))
                daemon.clear_screen()
                if peer:
                    response = peer.transcribe(press.samples)
                    peer_outcomes.append((response["wall_s"], response["text"]))
            duration_s = np.mean([len(press.samples) for press in press_clips]) / MODEL_RATE_HZ
            print(f"{len(press_clips)} {name}, held for {duration_s:.1f} s on average")
            _report_outcomes("Signbox", signbox_outcomes, press_clips)
            if peer:
                _report_outcomes("Moonshine base", peer_outcomes, press_clips)
                pairs_s = np.array(
                    [
                        [time_s for time_s, _ in outcomes]
                        for outcomes in (signbox_outcomes, peer_outcomes)
                    ]
                )
                median, p95 = np.divide(*np.percentile(pairs_s, (50, 95), axis=1).T)
                fast_fraction = np.mean(pairs_s[0] <= pairs_s[1] / 4)
                print(
                    f"  ratios: {median:.2f}, {p95:.2f}; within a quarter on "
                    f"{fast_fraction:.0%} of clips"
                )


def _report_outcomes(
    name: str, outcomes: Sequence[tuple[float, str]], press_clips: Sequence[PressClip]
) -> None:
    times_s, texts = zip(*outcomes, strict=True)
    error_rate = compute_metrics(
        [press.text for press in press_clips], texts, is_free_text=True
    ).word_error_rate
    print(
        f"  {name}: {format_latencies(times_s)}; {error_rate:.1%} WER, {texts.count('')} "
        "with no caption"
    )


def benchmark_slow(harness: BenchmarkHarness) -> None:
    """Measure latency at 10% of a core, with and without speculation, and then frame times."""
    short_trials = [t for t in harness.corpus.list_trials("sentences") if len(t.text.split()) <= 12]
    groups = {
        "words": make_word_clips(harness.corpus, max(harness.clip_count // 3, 2)),
        "sentences": make_press_clips(short_trials, max(harness.clip_count // 2, 1)),
    }
    with (
        harness.create_site("slow").start_daemon() as daemon,
        limit_cpu(_SLOW_CPU_FRACTION, daemon.process.pid) as cpu_fraction,
    ):
        for name, press_clips in groups.items():
            latencies_s: dict[bool, list[float]] = {True: [], False: []}
            # Interleave the modes: a shared machine's speed drifts by more than their difference.
            for index, press in enumerate(press_clips):
                for use_speculation in (index % 2 == 0, index % 2 == 1):
                    latencies_s[use_speculation] += measure_latencies_s(
                        daemon, [press], use_speculation=use_speculation
                    )
            ratios = np.divide(latencies_s[True], latencies_s[False])
            print(f"{len(press_clips)} {name}: {format_latencies(latencies_s[True])}")
            print(f"  without early work: {format_latencies(latencies_s[False])}")
            print(f"  with over without: median {np.median(ratios):.2f}, worst {ratios.max():.2f}")
        daemon.simulate_press(groups["sentences"][0])
        time.sleep(_SIGNING_S)
        frames_s, span_s = daemon.clear_screen()
    print(f"frames: {len(frames_s) / span_s:.0f} a second, {format_latencies(frames_s)}")
    print(f"it was let run for {cpu_fraction[0]:.1%} of the time")
