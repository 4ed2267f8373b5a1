"""The systems that score languages, and their fusion.

Each system returns a row with one score per class. The classes are the training languages, noise,
`UNSEEN` and the site languages. Classes are summed into `OTHER` only after fusion.
"""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from signbox.backends.protocol import FRAME_S
from signbox.core.arrays import Float32Array, Float64Array, Int64Array
from signbox.recognition.language.parameters import (
    ENCODER_LAYERS,
    load_parameters,
    make_codebook,
    project_frames,
)
from signbox.recognition.language.phone_recognizer import PhoneLoop
from signbox.recognition.language.tokens import TokenModels

ENGLISH, OTHER, NOISE = "en", "other", "noise"
GROUPS = (ENGLISH, "fr", "de", "hi", OTHER, NOISE)
UNSEEN = "unheard"
"""The class of all languages that have no training examples."""
SYSTEMS = ("pooled", "prlm", "gmm", "whisper", "whisper-fitted")
STAGES = (1, 3, 5)
"""For each count n, one fusion is fitted on the first n of `SYSTEMS`."""
STREAMS = SYSTEMS[1:3]

_FULL_EVIDENCE_S = 4.0


class LanguageScorers:
    """The language scorers for one encoder size. `layers` is always (layer, frame, width)."""

    def __init__(self, model_name: str, site_languages: Sequence[str] = ()) -> None:
        self._model_name = model_name
        self._parameters = load_parameters("languages", model_name)
        self._trained_classes: list[str] = self._parameters["classes"].tolist()
        self.bundled_classes = (*self._trained_classes, UNSEEN)
        self.classes = tuple(dict.fromkeys([*self.bundled_classes, *site_languages]))

    def score_pooled(self, layers: Float32Array) -> Float64Array:
        return _compute_duration_weight(layers) * self._apply_linear("pooled", pool_layers(layers))

    def score_tokens(self, layers: Float32Array) -> list[Float64Array]:
        """Return one score row for each of `STREAMS`."""
        streams = zip(
            self._token_models, compute_token_streams(layers, self._model_name), strict=True
        )
        return [
            _compute_duration_weight(layers) * self._make_row(models.score_tokens(tokens))
            for models, tokens in streams
        ]

    def score_whisper(self, scores: Mapping[str, float]) -> list[Float64Array]:
        """Return two rows: Whisper's `scores` by class, and a linear classifier's output on them.

        The classifier uses all of `scores`, so it also learns from Whisper's confusions.
        """
        other_scores = [
            score for name, score in scores.items() if name not in (*self.classes, "ur")
        ]
        other_total = np.logaddexp.reduce(other_scores)
        score_by_class = {
            **scores,
            "hi": np.logaddexp(scores["hi"], scores["ur"]),  # Hindi and Urdu sound alike
            UNSEEN: other_total - math.log(len(other_scores)),
            NOISE: max(scores.values()),
        }
        # A site language that Whisper lacks may be classified as any of the other languages.
        direct_row = np.array([score_by_class.get(name, other_total) for name in self.classes])
        return [direct_row, self._apply_linear("whisper", center_scores(scores))]

    def fuse_scores(self, rows: Sequence[Float64Array]) -> dict[str, float]:
        """Return each class's log odds. The length of `rows` must be one of `STAGES`."""
        weights, biases = self.get_fusion_parameters(len(rows))
        scores = weights @ np.array(rows) + biases[get_group_indices(self.classes)]
        return dict(zip(self.classes, scores.tolist(), strict=True))

    def get_fusion_parameters(self, stage: int) -> tuple[Float64Array, Float64Array]:
        """Return a weight for each system in `stage`, and a bias for each of `GROUPS`."""
        return self._parameters[f"fusion {stage} weights"], self._parameters[
            f"fusion {stage} biases"
        ]

    def _apply_linear(self, name: str, values: Float32Array) -> Float64Array:
        return self._make_row(
            values @ self._parameters[f"{name} weights"] + self._parameters[f"{name} biases"]
        )

    def _make_row(self, scores: Float64Array) -> Float64Array:
        """Pad `scores` to all classes. Untrained classes get the mean of the `OTHER` group."""
        is_other = get_group_indices(self._trained_classes) == GROUPS.index(OTHER)
        row = np.zeros(len(self.classes))
        row[: len(scores)] = scores - scores[is_other].mean()
        return row

    @cached_property
    def _token_models(self) -> list[TokenModels]:
        return [
            TokenModels(
                {name: self._parameters[f"{stream} {name}"] for name in self._trained_classes},
                token_count,
            )
            for stream, token_count in zip(STREAMS, get_token_counts(self._model_name), strict=True)
        ]


def get_group_indices(classes: Sequence[str]) -> Int64Array:
    """Return the index in `GROUPS` of each of `classes`."""
    return np.array([GROUPS.index(name if name in GROUPS else OTHER) for name in classes])


def pool_layers(layers: Float32Array) -> Float32Array:
    means: Float32Array = layers[ENCODER_LAYERS].mean(axis=1, dtype=np.float32).ravel()
    return means


def compute_token_streams(layers: Float32Array, model_name: str) -> tuple[Int64Array, Int64Array]:
    frames = project_frames(layers, model_name)
    return PhoneLoop(model_name).tokenize(frames), make_codebook(
        load_parameters("mixture", model_name)
    ).tokenize(frames)


def get_token_counts(model_name: str) -> tuple[int, int]:
    return len(load_parameters("phones", model_name)["names"]), len(
        load_parameters("mixture", model_name)["means"]
    )


def _compute_duration_weight(layers: Float32Array) -> float:
    """Return a weight in [0, 1]. Scores are time averages, so short chunks are less reliable."""
    return math.sqrt(min(layers.shape[1] * FRAME_S / _FULL_EVIDENCE_S, 1.0))


def center_scores(scores: Mapping[str, float]) -> Float32Array:
    values = np.array(list(scores.values()), np.float32)
    values -= values.mean()
    return values
