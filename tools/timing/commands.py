"""End-to-end command benchmarks, including start-up, on small and large inputs."""

import csv
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path

from datasets.recognition_tasks import Trial
from support.vocabulary_builders import write_directory
from timing.harness import TOOLS_DIRECTORY, BenchmarkHarness
from timing.inputs import make_press_clips, make_site_words
from timing.latency import format_latencies, measure_latencies_s
from timing.processes import get_cpu_time_s

_SHORT_TEXT = "Thank you, Ana"
_LONG_TEXT = "Hello, how can I help you? Please wait here for Dr Okonkwo. It costs 45 dollars. " * 4
_VOCABULARY_SIZES = (30, 300, 3000)


def benchmark_recognize(harness: BenchmarkHarness) -> None:
    """Time `recognize` and `evaluate`; compare a sentence batch with upstream Moonshine base."""
    site, sentences = harness.create_site("recognize"), harness.corpus.list_trials("sentences")
    words = harness.corpus.list_trials("commands")[:500]
    site.run_command("recognize", words[0].path)  # warms the caches
    for name, trials in (
        ("1 word", words[:1]),
        ("1 sentence", sentences[:1]),
        ("500 words", words),
    ):
        print(
            f"recognize {name}: "
            f"{site.run_command('recognize', '--json', *(t.path for t in trials))}"
        )
    cost = site.run_command("recognize", "--json", *(trial.path for trial in sentences))
    print(f"recognize {len(sentences)} sentences: {cost}")
    with harness.start_peer() as peer:
        if peer:
            for trial in sentences:
                peer.transcribe(trial.load_speech().samples_16khz)
            peer_cpu_s = get_cpu_time_s(peer.process.pid)
            print(
                f"  Moonshine base: {peer_cpu_s:.2f} s of CPU; ratio {cost.cpu_s / peer_cpu_s:.2f}"
            )
    for count in (5, 200):
        manifest = _write_manifest(site.directory / "manifest.csv", words[:count])
        print(f"evaluate {count} words: {site.run_command('evaluate', manifest)}")


def _write_manifest(path: Path, trials: Sequence[Trial]) -> Path:
    with path.open("w", newline="", encoding="utf-8") as file:
        rows = ((trial.path.absolute(), trial.text) for trial in trials)
        csv.writer(file).writerows([("path", "text"), *rows])
    return path


def benchmark_sign(harness: BenchmarkHarness) -> None:
    """Time `sign` for each output format, `signs` and `demo`."""
    site = harness.create_site("sign")
    output_directory = site.directory
    site.run_command("sign", _LONG_TEXT, "-o", output_directory / "out.png")  # warms the caches
    for text in (_SHORT_TEXT, _LONG_TEXT):
        print(f"sign {len(text.split())} words --json: {site.run_command('sign', text, '--json')}")
        for suffix in ("png", "mp4", "gif"):
            print(
                f"  to .{suffix}: "
                f"{site.run_command('sign', text, '-o', output_directory / f'out.{suffix}')}"
            )
    for options in (
        ["--json"],
        ["--check"],
        ["hello", "--sheet", output_directory / "one.png"],
        ["--sheet", output_directory / "all.png"],
        ["--landmarks", output_directory / "landmarks"],
    ):
        label = " ".join(option for option in options if isinstance(option, str))
        print(f"signs {label}: {site.run_command('signs', *options)}")
    print(f"demo to .mp4: {site.run_command('demo', '-o', output_directory / 'demo.mp4')}")


def benchmark_frames(harness: BenchmarkHarness) -> None:
    """Time frame rendering with benchmark_frame.py."""
    subprocess.run(
        [harness.python, TOOLS_DIRECTORY / "benchmark_frame.py"],
        env=harness.create_site("frames").environment,
    )


def benchmark_vocabulary(harness: BenchmarkHarness) -> None:
    """Time `vocabulary` with 30, 300 and 3,000 typed words, and latency on their shared words."""
    common_words = set(make_site_words(harness.corpus, min(_VOCABULARY_SIZES)))
    press_clips = make_press_clips(
        [t for t in harness.corpus.list_all_trials("words564") if t.text in common_words],
        harness.clip_count,
    )
    site = harness.create_site("vocabulary")
    templates_directory = harness.work_directory / "cache/signbox/templates"
    site.run_command("recognize", harness.corpus.list_trials("commands")[0].path)  # warms caches
    for size in _VOCABULARY_SIZES:
        directory = write_directory(
            site.directory / str(size), "\n".join(make_site_words(harness.corpus, size))
        )
        cached_count = len(list(templates_directory.iterdir()))
        cost = site.run_command("vocabulary", "sync", directory)
        print(
            f"{size} words: sync, "
            f"{len(list(templates_directory.iterdir())) - cached_count} to learn: {cost}"
        )
        for label, arguments in {
            "sync again": ("sync", directory),
            "check": ("check", directory),
            "export": ("export", site.directory / f"export-{size}"),
            "list": ("list",),
        }.items():
            print(f"  {label}: {site.run_command('vocabulary', *arguments)}")
        for use_speculation in (True, False):
            with site.start_daemon() as daemon:
                times_s = measure_latencies_s(daemon, press_clips, use_speculation=use_speculation)
                press_cpu_s = (get_cpu_time_s(daemon.process.pid) - daemon.ready_cpu_s) / len(
                    press_clips
                )
            if use_speculation:
                print(f"  ready: {daemon.ready_s:.2f} s, {daemon.ready_cpu_s:.2f} s of CPU")
            label = "release to caption" if use_speculation else "  without early work"
            print(
                f"  {label}: {format_latencies(times_s)}; {1000 * press_cpu_s:.0f} ms of "
                "CPU a press"
            )


def benchmark_enroll(harness: BenchmarkHarness) -> None:
    """Time `enroll` from each button release to the next prompt."""
    trials = harness.corpus.list_staff_trials(range(1, 4))
    trials = [trial for trial in trials if trial.speaker == trials[-1].speaker]
    words = sorted({trial.text for trial in trials})[:4]
    with harness.create_site("enroll").start_daemon(
        ("enroll", *words, "--speaker", "Ana")
    ) as daemon:
        time.sleep(3)  # the first prompt follows the first poll
        press_clips = [
            press
            for w in words
            for press in make_press_clips([t for t in trials if t.text == w], 3)
        ]
        times_s = [daemon.simulate_press(press)[0] for press in press_clips]
    print(f"enroll, {len(times_s)} takes of {len(words)} words: {format_latencies(times_s)}")


def benchmark_lips(harness: BenchmarkHarness) -> None:
    """Time `lips read` with ten enrolled videos."""
    if not harness.lips_directory:
        print("skipped: it needs --lips")
        return
    site, videos = harness.create_site("lips"), sorted(harness.lips_directory.glob("*.mp4"))
    files = {f"recordings/{video.stem}/1.mp4": video.read_bytes() for video in videos[:10]}
    directory = write_directory(
        site.directory / "words", "\n".join(v.stem for v in videos[:10]), files
    )
    for label, count in (("1 video, and learning the ten", 1), ("1 video", 1), ("20 videos", 20)):
        cost = site.run_command("lips", "read", "--vocabulary", directory, *videos[10 : 10 + count])
        print(f"lips read {label}: {cost}")
