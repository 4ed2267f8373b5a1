"""`signbox lips fetch|read|learn|language`"""

import argparse
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from signbox.core.errors import UserError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    subparsers = parser.add_subparsers(required=True, metavar="ACTION")
    subparsers.add_parser("fetch", help="download the pinned face models").set_defaults(
        act=_run_fetch
    )

    read_parser = subparsers.add_parser(
        "read", help="name the nearest enrolled word by the lips alone"
    )
    read_parser.add_argument("files", nargs="+", type=Path, metavar="VIDEO")
    read_parser.add_argument(
        "--vocabulary", type=Path, metavar="DIR", help="in place of the installed one"
    )
    read_parser.set_defaults(act=_run_read)

    learn_parser = subparsers.add_parser("learn", help="learn to tell languages apart by sight")
    learn_parser.add_argument(
        "directory", type=Path, metavar="DIR", help="a folder in it for each language"
    )
    learn_parser.add_argument("-o", "--output", type=Path, required=True, metavar="LANGUAGES.npz")
    learn_parser.set_defaults(act=_run_learn)

    language_parser = subparsers.add_parser(
        "language", help="name the language of videos or arrays"
    )
    language_parser.add_argument("learnt", type=Path, metavar="LANGUAGES.npz")
    language_parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
    language_parser.set_defaults(act=_run_language)


def run(arguments: argparse.Namespace) -> int:
    exit_status: int = arguments.act(arguments)
    return exit_status


def _run_fetch(_arguments: argparse.Namespace) -> int:
    from signbox.vision.model_files import fetch_face_models

    print(fetch_face_models())
    return 0


def _run_read(arguments: argparse.Namespace) -> int:
    from signbox.lipreading.enrollment import train_lip_reader
    from signbox.vision.video_tracking import read_track
    from signbox.vocabulary.storage.store import select_vocabulary

    reader, problems = train_lip_reader(select_vocabulary(arguments.vocabulary))
    for problem in problems:
        print(f"signbox: {problem}", file=sys.stderr)
    if not reader:
        raise UserError("no speaker has usable videos of two words or more under recordings/")

    def find_nearest_word(path: Path) -> str:
        if not (costs := reader.compute_costs(read_track(path))):
            raise UserError(f"{path}: it does not show an enrolled speaker alone, saying one word")
        return min(costs, key=costs.__getitem__)

    return _print_results(arguments.files, find_nearest_word)


def _run_learn(arguments: argparse.Namespace) -> int:
    from signbox.lipreading.language_id import STEP_S, VisualLanguageModel
    from signbox.lipreading.sample_io import read_samples_by_language

    samples = read_samples_by_language(arguments.directory)
    VisualLanguageModel.train(samples).save(arguments.output)
    for language, language_samples in samples.items():
        print(
            f"{language}: {sum(len(sample.shapes) for sample in language_samples) * STEP_S:.0f} s"
        )
    return 0


def _run_language(arguments: argparse.Namespace) -> int:
    from signbox.lipreading.language_id import VisualLanguageModel
    from signbox.lipreading.sample_io import read_sample

    model = VisualLanguageModel.load(arguments.learnt)

    def identify_language(path: Path) -> str:
        sample = read_sample(path)
        if sample.dimensions != model.tokenizer.dimensions:
            raise UserError(f"{path}: its measurements are not the ones that were learnt from")
        return model.identify_language(sample)

    return _print_results(arguments.files, identify_language)


def _print_results(paths: Sequence[Path], classify_file: Callable[[Path], str]) -> int:
    exit_status = 0
    for path in paths:
        try:
            print(
                f"{path}: {classify_file(path)}" if len(paths) > 1 else classify_file(path),
                flush=True,
            )
        except UserError as error:
            print(f"signbox: {error}", file=sys.stderr)
            exit_status = 1
    return exit_status
