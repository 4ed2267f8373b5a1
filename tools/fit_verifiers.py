"""Fit models/*/verifiers.json: fit_verifiers.py SPEECH SENTENCES.tsv.gz CACHE SYSTEMS.

SYSTEMS is base, tiny or cepstra. CACHE stores the examples; clear it when a feature changes.
"""

import argparse
import functools
import pickle
from collections.abc import Callable
from pathlib import Path

import msgspec

import fit_combiner
from datasets.combiner_training_set import SlotExample
from datasets.recognition_tasks import Corpus
from datasets.template_training_set import collect_template_examples
from datasets.verifier_training_set import (
    VerifierClipSource,
    collect_transcript_examples,
    collect_voice_examples,
)
from make_pronunciations import read_sentences
from signbox.backends.protocol import CEPSTRA
from signbox.backends.registry import load_model
from signbox.recognition.fusion.combiner import Candidate
from signbox.recognition.verification.classifiers import CANDIDATE_KIND, get_classifiers_path

_INCREASING_SUFFIXES = ("log odds", "similarity")
_INCREASING_NAMES = ("phone ratio", "decoder ratio", "common word ratio", "heard misfit", "odds")
_DECREASING_SUFFIXES = (
    "heard log probability",
    "cost",
    "distance",
    "drop",
    "deletion ratio",
    "neighbour ratio",
    "number ratio",
    "negation ratio",
)


def get_direction(feature: str) -> int:
    """Return 1 if a higher `feature` favors the positive class, -1 if a lower one does, else 0."""
    if feature.startswith("rival") or feature.endswith(_DECREASING_SUFFIXES):
        return -1
    return int(feature.endswith(_INCREASING_SUFFIXES) or feature in _INCREASING_NAMES)


def load_cached(path: Path, compute: Callable[[], dict]) -> dict:
    if not path.exists():
        path.write_bytes(pickle.dumps(compute()))
    return pickle.loads(path.read_bytes())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("speech", "sentences", "cache"):
        parser.add_argument(name, type=Path)
    parser.add_argument("systems", choices=["base", "tiny", "cepstra"])
    arguments = parser.parse_args()
    model = None if arguments.systems == "cepstra" else load_model(arguments.systems)
    make_clips = functools.partial(VerifierClipSource, Corpus(arguments.speech, "tuning"), model)
    sentences = read_sentences(arguments.sentences)
    collectors = {
        "template": lambda: {"template": collect_template_examples(make_clips(), sentences)}
    }
    if model:
        collectors["transcript"] = lambda: collect_transcript_examples(make_clips(), sentences)
        collectors["voice"] = lambda: collect_voice_examples(make_clips())
    classifiers = {}
    for group, collect in collectors.items():
        path = arguments.cache / f"verifier-{group}-{arguments.systems}.pickle"
        for name, rows in sorted(load_cached(path, collect).items()):
            print(f"{name}: {len(rows)} examples, {sum(not label for _, label in rows)} negative")
            examples = [
                SlotExample(
                    [Candidate(CANDIDATE_KIND, CANDIDATE_KIND, features)],
                    frozenset([CANDIDATE_KIND] * bool(label)),
                    "",
                )
                for features, label in rows
            ]
            classifiers[name] = fit_combiner.fit_classifier(examples, get_direction)
    get_classifiers_path(model.name if model else CEPSTRA).write_bytes(
        msgspec.json.encode(classifiers) + b"\n"
    )


if __name__ == "__main__":
    main()
