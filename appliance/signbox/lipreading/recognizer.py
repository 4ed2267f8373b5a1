"""Speaker-dependent lip reading of enrolled words, with DTW and word HMMs."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from signbox.core.arrays import Float32Array
from signbox.lipreading.features import FaceModel
from signbox.recognition.cepstral.features import normalize_frames
from signbox.recognition.cepstral.hmm import Prior, compute_moments, train_word_model
from signbox.recognition.dtw import Bank, Cost
from signbox.recognition.templates.nearest_neighbors import blend_nearest
from signbox.vision.mouth_track import MouthTrack

_MIN_FRAME_COUNT = 4
_MAX_LENGTH_RATIO = 2.0
"""A track longer than this multiple of the longest template contains more than one word."""
_DTW_BAND = 0.35
_DTW_WEIGHT = 0.25
_PRIOR_FRAME_COUNT = 200
_BACKGROUND_COST = 1.0
"""The cost of a frame that an HMM aligns before or after its word."""
_MAX_COMPARED_RECORDINGS = 6
_SHRINKAGE = 0.3
"""Regularization added to each within-word variance, as a fraction of the mean variance."""


@dataclass(frozen=True)
class LipRecording:
    """One video of a word."""

    word: str
    speaker: str | None
    track: MouthTrack


class LipReader:
    """A recognizer with per-speaker models. A speaker needs at least two enrolled words."""

    def __init__(self, recordings: Iterable[LipRecording]) -> None:
        by_speaker: dict[str | None, list[LipRecording]] = {}
        for recording in recordings:
            by_speaker.setdefault(recording.speaker, []).append(recording)
        speakers = [_SpeakerModels(group) for group in by_speaker.values() if len(group) > 1]
        self._speakers = [speaker for speaker in speakers if len(speaker.words) > 1]

    def __bool__(self) -> bool:
        return bool(self._speakers)

    def compute_costs(self, track: MouthTrack) -> dict[str, float]:
        """Return each word's cost per frame, on the scale of cosine distance.

        The result is empty for an unknown speaker, an occluded or static mouth, or a sentence.
        """
        if len(track.times_s) < 2 or not self._speakers:
            return {}
        speaker = min(
            self._speakers, key=lambda speaker: speaker.face_model.compute_relative_residual(track)
        )
        return (
            speaker.compute_costs(track)
            if speaker.face_model.compute_relative_residual(track) <= 1
            else {}
        )


class _SpeakerModels:
    def __init__(self, recordings: list[LipRecording]) -> None:
        self.face_model = FaceModel([recording.track for recording in recordings])
        templates: dict[str, list[Float32Array]] = {}
        for recording in recordings:
            if len(frames := self.face_model.extract_features(recording.track)) >= _MIN_FRAME_COUNT:
                templates.setdefault(recording.word, []).append(frames)
        self._whitening = _fit_whitening(templates.values())
        self.words = {
            word: _WordModels([*map(self._whiten_frames, group)])
            for word, group in templates.items()
        }

    def compute_costs(self, track: MouthTrack) -> dict[str, float]:
        frames = self.face_model.extract_features(track)
        max_length = max(word.bank.lengths.max() for word in self.words.values())
        if not _MIN_FRAME_COUNT <= len(frames) <= _MAX_LENGTH_RATIO * max_length:
            return {}
        frames = self._whiten_frames(frames)
        return {name: word.compute_cost(frames) for name, word in self.words.items()}

    def _whiten_frames(self, frames: Float32Array) -> Float32Array:
        return frames if self._whitening is None else normalize_frames(frames @ self._whitening)


def _fit_whitening(templates_by_word: Iterable[list[Float32Array]]) -> Float32Array | None:
    """Return a matrix that whitens within-word variation, or None if no word has two templates."""
    differences = []
    for templates in templates_by_word:
        for first, second in itertools.permutations(templates[:_MAX_COMPARED_RECORDINGS], 2):
            time_penalty = np.abs(
                np.linspace(0, 1, len(first))[:, None] - np.linspace(0, 1, len(second))
            )
            differences.append(first - second[(first @ second.T - time_penalty).argmax(axis=1)])
    if not differences:
        return None
    rows = np.concatenate(differences)
    variances, axes = np.linalg.eigh(rows.T @ rows / len(rows))
    matrix: Float32Array = axes / np.sqrt(variances + _SHRINKAGE * variances.mean() + 1e-6)
    return matrix


class _WordModels:
    def __init__(self, templates: list[Float32Array]) -> None:
        dimension = templates[0].shape[1]
        self.bank = Bank(templates, Cost.COSINE)
        self._variance = 0.5 / dimension
        self._max_log_density = -dimension / 2 * np.log(2 * np.pi * self._variance)
        prior = Prior(self._variance, _PRIOR_FRAME_COUNT)
        self._model = train_word_model(templates, np.ones((1, dimension), np.float32), prior)

    def compute_cost(self, frames: Float32Array) -> float:
        dtw_cost = blend_nearest(self.bank.compute_distances(frames, band=_DTW_BAND))
        background = np.full(
            len(frames), self._max_log_density - _BACKGROUND_COST / self._variance, np.float32
        )
        likelihood = self._model.compute_log_likelihood(
            compute_moments(frames), background, best_path=True
        )
        hmm_cost = min(
            (self._max_log_density - likelihood / len(frames)) * self._variance, _BACKGROUND_COST
        )
        return float(_DTW_WEIGHT * dtw_cost + (1 - _DTW_WEIGHT) * hmm_cost)
