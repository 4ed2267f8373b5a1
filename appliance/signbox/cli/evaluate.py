"""`signbox evaluate MANIFEST`"""

import argparse
import dataclasses
import json
import sys
from pathlib import Path

from signbox.cli.options import add_recognizer_arguments, make_recognizer
from signbox.core.errors import UserError

_MAX_CONFUSIONS = 10
_EMPTY_LABEL = "(nothing)"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("manifest", type=Path, help="a CSV file with the columns path and text")
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")
    add_recognizer_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    from tqdm import tqdm

    from signbox.audio.files import read_speech
    from signbox.evaluation.manifest import read_manifest
    from signbox.evaluation.metrics import compute_metrics

    rows = read_manifest(arguments.manifest)
    recognizer = make_recognizer(arguments)
    hypotheses, unreadable_count = [], 0
    for row in tqdm(rows, unit="clip", disable=None, leave=False):
        try:
            hypotheses.append(recognizer.recognize(read_speech(row.path)).text)
        except UserError as error:
            tqdm.write(f"signbox: {error}", file=sys.stderr)
            hypotheses.append("")
            unreadable_count += 1
    is_free_text = recognizer.has_model and not arguments.only_vocabulary
    metrics = compute_metrics([row.text for row in rows], hypotheses, is_free_text=is_free_text)
    if arguments.json:
        rates = {"accuracy": metrics.accuracy, "wer": metrics.word_error_rate}
        print(json.dumps({**rates, "unreadable": unreadable_count, **dataclasses.asdict(metrics)}))
        return 1 if unreadable_count else 0
    print(f"accuracy  {metrics.accuracy:.1%} ({metrics.right_clips} of {metrics.clips} clips)")
    print(
        f"WER       {metrics.word_error_rate:.1%} ({metrics.substitutions} substitutions, "
        f"{metrics.deletions} deletions, {metrics.insertions} insertions in {metrics.words} words)"
    )
    if unreadable_count:
        print(f"unreadable clips, scored as if nothing was heard: {unreadable_count}")
    if metrics.confusions:
        print("worst confusions (said -> heard)")
    for reference, hypothesis, count in metrics.confusions[:_MAX_CONFUSIONS]:
        print(f"{count:5}  {reference or _EMPTY_LABEL} -> {hypothesis or _EMPTY_LABEL}")
    return 1 if unreadable_count else 0
