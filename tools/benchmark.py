"""Benchmark every user-facing command on small and large inputs, with held-out speakers.

PYTHONPATH=tests python tools/benchmark.py SPEECH [PART...]
"""

import argparse
import sys
import tempfile
from pathlib import Path

from datasets.recognition_tasks import Corpus
from timing import commands, footprint, latency
from timing.harness import BenchmarkHarness

BENCHMARKS = {
    part.__name__.removeprefix("benchmark_"): part
    for part in (
        footprint.benchmark_start,
        footprint.benchmark_memory,
        latency.benchmark_latency,
        latency.benchmark_slow,
        commands.benchmark_frames,
        commands.benchmark_recognize,
        commands.benchmark_sign,
        commands.benchmark_enroll,
        commands.benchmark_lips,
        commands.benchmark_vocabulary,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="\n".join(f"{name:12}{part.__doc__}" for name, part in BENCHMARKS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add_argument = parser.add_argument
    add_argument("speech", type=Path, metavar="SPEECH", help="a directory of speech sets")
    add_argument("parts", nargs="*", metavar="PART", help="default: all of those below")
    add_argument("--python", default=sys.executable, help="runs Signbox, as installed for a user")
    add_argument("--peers", metavar="PYTHON", help="an interpreter that has moonshine_onnx")
    add_argument("--lips", type=Path, metavar="DIR", help="videos of a talking face")
    add_argument("--work", type=Path, metavar="DIR", help="caches compiled templates across runs")
    add_argument("--clips", type=int, default=30, help="sentence count; other counts scale with it")
    arguments = parser.parse_intermixed_args()
    if unknown_names := set(arguments.parts) - set(BENCHMARKS):
        parser.error(f"there is no part called {unknown_names.pop()}")
    sys.stdout.reconfigure(line_buffering=True)
    with tempfile.TemporaryDirectory() as directory:
        corpus, temporary_directory = Corpus(arguments.speech.absolute(), "aside"), Path(directory)
        work_directory = (arguments.work or temporary_directory).absolute()
        harness = BenchmarkHarness(
            corpus,
            arguments.python,
            arguments.peers,
            arguments.lips,
            work_directory,
            temporary_directory,
            arguments.clips,
        )
        for name in arguments.parts or BENCHMARKS:
            print(f"== {name}")
            BENCHMARKS[name](harness)


if __name__ == "__main__":
    main()
