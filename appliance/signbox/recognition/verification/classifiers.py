"""The fitted classifiers that verify a caption (tools/fit_verifiers.py)."""

import functools
from pathlib import Path

import msgspec

from signbox.core.paths import MODELS_DIRECTORY
from signbox.recognition.fusion.combiner import Candidate, Features, SlotClassifier

CANDIDATE_KIND = "claim"
"""The only candidate kind: the hypothesis that the features describe is correct."""


def get_classifiers_path(model_name: str) -> Path:
    return MODELS_DIRECTORY / model_name / "verifiers.json"


def estimate_probability(model_name: str, name: str, features: Features) -> float:
    """Return classifier `name`'s probability that the hypothesis with `features` is correct."""
    (scored,) = _load_classifiers(model_name)[name].score_candidates(
        [Candidate(CANDIDATE_KIND, CANDIDATE_KIND, features)]
    )
    return scored.probability


@functools.cache
def _load_classifiers(model_name: str) -> dict[str, SlotClassifier]:
    return msgspec.json.decode(
        get_classifiers_path(model_name).read_bytes(), type=dict[str, SlotClassifier]
    )
