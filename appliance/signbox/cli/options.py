"""Options, the progress bar and recognizer construction shared by several commands."""

import argparse
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from signbox.recognition.recognizer import Recognizer


def add_window_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--window", action="store_true", help="on a desktop, with the space bar as the button"
    )


def add_vocabulary_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--vocabulary", type=Path, metavar="DIR", help="in place of the installed one"
    )


def add_recognizer_arguments(parser: argparse.ArgumentParser) -> None:
    add_vocabulary_argument(parser)
    parser.add_argument(
        "--only-vocabulary", action="store_true", help="answer with its entries or nothing"
    )
    parser.add_argument("--no-model", action="store_true", help="use cepstra only")


def make_recognizer(arguments: argparse.Namespace) -> "Recognizer":
    """Build a recognizer from `arguments`. Print progress and vocabulary problems to stderr."""
    from signbox.backends.registry import load_best_model
    from signbox.recognition.recognizer import Recognizer
    from signbox.vocabulary.storage.store import select_vocabulary

    with open_progress_bar() as report_progress:
        recognizer = Recognizer(
            select_vocabulary(arguments.vocabulary),
            None if arguments.no_model else load_best_model(),
            only_vocabulary=arguments.only_vocabulary,
            on_progress=partial(report_progress, "Learning words"),
        )
    for problem in dict.fromkeys(recognizer.lexicon.problems):
        print(f"signbox: {problem}", file=sys.stderr)
    return recognizer


@contextmanager
def open_progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    """Yield a progress callback. The bar restarts at each stage and appears only on a terminal."""
    from tqdm import tqdm

    with tqdm(disable=None, leave=False, delay=1, unit="") as bar:

        def report_progress(stage: str, completed_count: int, total_count: int) -> None:
            if not bar.disable:
                bar.desc, bar.total = stage, total_count
                bar.update(completed_count - bar.n)

        yield report_progress
