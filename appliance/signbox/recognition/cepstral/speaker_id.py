"""Text-independent, open-set identification of enrolled speakers.

A speaker model is all the frames of that speaker's recordings. The distance of an utterance is the
mean, over its frames, of the distance to the nearest model frame. With a speech model, the
encoder's voice embeddings are compared too. The result is a label, and is not authentication.
"""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from signbox.core.arrays import Float32Array
from signbox.recognition.cepstral.features import STREAMS, Cepstra
from signbox.recognition.dtw import Bank, Cost

_LEVEL_WEIGHT = 0.5
_DYNAMIC_WEIGHT = 60
"""The weight of the projected deltas, so that frames match in both sound and trajectory."""
_MAX_FRAMES = 40
_MAX_TRIAL_RECORDINGS = 12
_DEFAULT_SELF_DISTANCE = 50.0
"""The self distance of a speaker with too few recordings to measure it."""
_IMPOSTOR_DISTANCE_RATIO = 1.35
"""The approximate ratio of an unknown speaker's distance to the self distance."""
_IMPOSTOR_SIMILARITY = 0.5
_SELF_DISTANCE_WEIGHT, _EMBEDDING_WEIGHT = 0.07, 0.4
_MIN_CEPSTRAL_MARGIN, _MIN_FUSED_MARGIN = 0.05, 0.07
"""Higher margins label fewer unknown speakers, and also fewer enrolled ones."""


class SpeakerModel:
    """One speaker's recordings, each with at least one frame."""

    def __init__(
        self, recordings: Sequence[Cepstra], embeddings: Sequence[Float32Array] = ()
    ) -> None:
        """With a speech model, `embeddings` has each recording's unit-norm voice embedding."""
        self._recordings, self._embeddings = recordings, embeddings

    def compute_similarity(self, embedding: Float32Array) -> float:
        """Return the similarity of `embedding`, scaled so that enrolled embeddings average 1."""
        mean = np.mean(self._embeddings, axis=0)
        return float(embedding @ mean / (mean @ mean))

    def compute_distance(self, cepstra: Cepstra, excluded_rows: slice = slice(0)) -> float:
        frames = _extract_speaker_features(cepstra)
        frames = frames[:: 1 + len(frames) // _MAX_FRAMES]
        costs = self._bank.compute_frame_costs(frames)
        costs[:, excluded_rows] = np.inf
        return float(costs.min(axis=1).mean())

    @cached_property
    def self_distance(self) -> float:
        """The mean leave-one-out distance of the speaker's recordings."""
        if len(self._recordings) < 3:
            return _DEFAULT_SELF_DISTANCE
        trials = np.unique(
            np.linspace(0, len(self._recordings) - 1, _MAX_TRIAL_RECORDINGS).astype(int)
        )
        starts = self._bank.starts
        distances = [
            self.compute_distance(self._recordings[n], slice(starts[n], starts[n + 1]))
            for n in trials
        ]
        # Duplicate recordings would give a distance of 0.
        return max(float(np.mean(distances)), _DEFAULT_SELF_DISTANCE / 2)

    @cached_property
    def _bank(self) -> Bank:
        return Bank(
            [_extract_speaker_features(recording) for recording in self._recordings], Cost.EUCLIDEAN
        )


def score_speaker(
    speakers: Mapping[str, SpeakerModel], cepstra: Cepstra, embedding: Float32Array | None = None
) -> tuple[str, float]:
    """Return the nearest speaker's name, and the margin over the runner-up and unknown speakers."""
    (distance, name), *others = sorted(
        (speaker.compute_distance(cepstra), name) for name, speaker in speakers.items()
    )
    self_distance, distance = speakers[name].self_distance, max(distance, 1.0)
    runner_up_distance = min(
        [other for other, _ in others] + [_IMPOSTOR_DISTANCE_RATIO * self_distance]
    )
    cepstral_margin = math.log(
        max(runner_up_distance, 1.0) / distance
    ) + _SELF_DISTANCE_WEIGHT * math.log(self_distance / distance)
    if embedding is None:
        return name, cepstral_margin - _MIN_CEPSTRAL_MARGIN
    similarities = {
        other: speaker.compute_similarity(embedding) for other, speaker in speakers.items()
    }
    embedding_margin = similarities.pop(name) - max([_IMPOSTOR_SIMILARITY, *similarities.values()])
    return name, cepstral_margin + _EMBEDDING_WEIGHT * embedding_margin - _MIN_FUSED_MARGIN


def identify_speaker(
    speakers: Mapping[str, SpeakerModel], cepstra: Cepstra, embedding: Float32Array | None = None
) -> str | None:
    """Return the speaker's name, or None if the margin is low: a wrong name is worse than none."""
    if not speakers or not len(cepstra.frames):
        return None
    name, score = score_speaker(speakers, cepstra, embedding)
    return name if score > 0 else None


def _extract_speaker_features(cepstra: Cepstra) -> Float32Array:
    dynamics = cepstra.frames[:, 0, STREAMS[1] > 0]
    parts = [cepstra.timbre[:, :-1], _LEVEL_WEIGHT * cepstra.timbre[:, -1:]]
    return np.hstack([*parts, _DYNAMIC_WEIGHT * dynamics], dtype=np.float32)
