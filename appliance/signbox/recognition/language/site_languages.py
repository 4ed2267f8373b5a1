"""Language priors and discriminants derived from a site's vocabulary."""

import math
from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from signbox.backends.protocol import FullModel
from signbox.core.arrays import Float32Array
from signbox.recognition.language.parameters import load_parameters
from signbox.recognition.language.scorers import GROUPS
from signbox.recognition.templates.cache import load_template_set
from signbox.recognition.templates.compiler import TemplateKind, list_sources
from signbox.recognition.templates.projections import VIEW_COLUMNS
from signbox.recognition.utterance import Utterance
from signbox.vocabulary.model import Entry, Vocabulary

_SITE_PRIOR_LOG_ODDS = math.log(5)
"""A site language has the same prior as French: five times that of any other language."""
_CLASS_SEPARATION = 2.3
"""Unseen speakers of a site language score about this z-score on its discriminant."""
_RECORDING_LOG_ODDS_RANGE = (-1.0, 4.0)
"""Clipped because recordings contain few words, and match the staff's voices in any language."""


def group_by_language(vocabulary: Vocabulary) -> dict[str, Vocabulary]:
    entries: dict[str, list[Entry]] = defaultdict(list)
    for entry in vocabulary.entries:
        entries[entry.language].append(entry)
    return {language: Vocabulary(tuple(group)) for language, group in entries.items()}


class SiteLanguages:
    """The languages of a vocabulary that are not in `GROUPS`, with discriminants from recordings.

    The discriminants are fitted on cached templates, so no recording is encoded again.
    """

    def __init__(self, vocabulary: Vocabulary, model: FullModel) -> None:
        self._background = load_parameters("background", model.name)
        added = {
            name: subset
            for name, subset in group_by_language(vocabulary).items()
            if name not in GROUPS
        }
        self.languages = tuple(added)
        self._directions = {}
        for name, subset in added.items():
            recording_means = [
                compute_mean_frame(template.frames)
                for entry in subset.entries
                for source in list_sources(entry)
                if source.kind is TemplateKind.RECORDED
                for template in load_template_set(source, model).templates
            ]
            if recording_means:
                self._directions[name] = self._fit_discriminant(np.mean(recording_means, axis=0))

    def compute_biases(self, utterance: Utterance) -> dict[str, float]:
        """Return the bias to add to each site language's log odds among foreign languages."""
        biases = dict.fromkeys(self.languages, _SITE_PRIOR_LOG_ODDS)
        for name, direction in self._directions.items():
            z_score = (
                compute_mean_frame(utterance.get_frames()) - self._background["centre"]
            ) @ direction
            biases[name] += np.clip(
                _CLASS_SEPARATION * (z_score - _CLASS_SEPARATION / 2), *_RECORDING_LOG_ODDS_RANGE
            )
        return biases

    def _fit_discriminant(self, mean: Float32Array) -> Float32Array:
        """Return Fisher's discriminant of `mean` against foreign speech, scaled to z-scores."""
        covariance = self._background["covariance"]
        shrunk = covariance + np.diag(covariance).mean() * np.eye(len(covariance))
        direction = np.linalg.solve(shrunk, mean - self._background["centre"])
        scaled: Float32Array = direction / np.sqrt(direction @ covariance @ direction)
        return scaled


def compute_mean_frame(frames: Float32Array | NDArray[np.float16]) -> Float32Array:
    """Return the mean of the "phones" columns of `frames`, which are projected as in templates."""
    mean: Float32Array = frames[:, VIEW_COLUMNS["phones"]].mean(axis=0, dtype=np.float32)
    return mean
