"""Visual language identification, with the same token and n-gram models as for audio.

Two systems are fused (Newman and Cox, 2012): a vector quantizer on lip shape, and a loop
of visual-unit HMMs on lip appearance. The only label needed is each sample's language.
"""

import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from signbox.core.arrays import Float32Array, Float64Array, Int64Array
from signbox.core.errors import UserError
from signbox.lipreading.features import PrincipalComponents, compute_deltas
from signbox.recognition.language.tokens import Codebook, TokenModels, fit_codebook, remove_repeats
from signbox.recognition.language.units import STATES_PER_UNIT, Units, train_units
from signbox.recognition.onepass import SearchOptions

STEP_S = 0.04

_COMPONENT_COUNT = 12
_SHAPE_TOKEN_COUNT = 32
_UNIT_COUNT = 16
_MAX_SEGMENT_FRAMES = 250
"""Units are trained on segments of this length, so training time is linear in the data size."""
_SEARCH = SearchOptions(STEP_S, word_cost=3.0, temperature=1.0)


class LipSample(NamedTuple):
    """Lip measurements of one speaker, with a row every `STEP_S`."""

    shapes: Float32Array
    textures: Float32Array

    @property
    def dimensions(self) -> tuple[int, int]:
        return self.shapes.shape[1], self.textures.shape[1]

    def normalize(self) -> "LipSample":
        """Normalize mean and variance, so that speaker traits are not learned as language."""
        return LipSample(
            *((values - values.mean(axis=0)) / (values.std(axis=0) + 1e-6) for values in self)
        )


@dataclass(frozen=True)
class LipTokenizer:
    """Converts a sample to two token streams: shape and appearance."""

    shape: PrincipalComponents
    appearance: PrincipalComponents
    codebook: Codebook
    units: Units

    @staticmethod
    def fit(samples: Sequence[LipSample]) -> "LipTokenizer":
        shapes, textures = zip(*(sample.normalize() for sample in samples), strict=True)
        shape, appearance = (
            PrincipalComponents.fit(np.vstack(rows), _COMPONENT_COUNT)
            for rows in (shapes, textures)
        )
        frames = np.vstack([_extract_features(shape, rows) for rows in shapes])
        codebook = fit_codebook(frames, _SHAPE_TOKEN_COUNT, is_mixture=False)
        segments = [
            segment
            for rows in textures
            for segment in np.array_split(
                _extract_features(appearance, rows), 1 + len(rows) // _MAX_SEGMENT_FRAMES
            )
        ]
        # There are no transcripts, so cluster labels initialize the units for Baum-Welch.
        clusters = fit_codebook(np.vstack(segments), _UNIT_COUNT, is_mixture=False)
        transcripts = [
            remove_repeats(clusters.tokenize(segment)[:: STATES_PER_UNIT + 1])
            for segment in segments
        ]
        return LipTokenizer(
            shape,
            appearance,
            codebook,
            train_units(segments, transcripts, _UNIT_COUNT, _COMPONENT_COUNT),
        )

    @property
    def dimensions(self) -> tuple[int, int]:
        return len(self.shape.mean), len(self.appearance.mean)

    def tokenize(self, sample: LipSample) -> tuple[Int64Array, Int64Array]:
        shapes, textures = sample.normalize()
        units = self.units.decode(_extract_features(self.appearance, textures), _SEARCH)
        return (
            remove_repeats(self.codebook.tokenize(_extract_features(self.shape, shapes))),
            np.array([unit.entry for unit in units], np.int64),
        )


@dataclass(frozen=True)
class VisualLanguageModel:
    """A closed-set classifier: the result is always one of the training languages."""

    tokenizer: LipTokenizer
    streams: Mapping[str, Sequence[Int64Array]]
    """Per language, the concatenated training tokens of each system."""

    @staticmethod
    def train(samples: Mapping[str, Sequence[LipSample]]) -> "VisualLanguageModel":
        tokenizer = LipTokenizer.fit([sample for group in samples.values() for sample in group])
        streams = {
            language: [np.concatenate(s) for s in zip(*map(tokenizer.tokenize, group), strict=True)]
            for language, group in samples.items()
        }
        return VisualLanguageModel(tokenizer, streams)

    def score_sample(self, sample: LipSample) -> Float64Array:
        """Return the log likelihood per token, with shape (systems, languages)."""
        streams = self.tokenizer.tokenize(sample)
        return np.array(
            [m.score_tokens(tokens) for m, tokens in zip(self._models, streams, strict=True)]
        )

    def identify_language(self, sample: LipSample) -> str:
        return list(self.streams)[int(self.score_sample(sample).sum(axis=0).argmax())]

    def save(self, path: Path) -> None:
        tokenizer = self.tokenizer
        parameters = [
            *tokenizer.shape,
            *tokenizer.appearance,
            *tokenizer.codebook,
            *tokenizer.units.states,
        ]
        streams = [tokens for pair in self.streams.values() for tokens in pair]
        with path.open("wb") as file:
            np.savez(file, list(self.streams), tokenizer.units.whitening, *parameters, *streams)

    @staticmethod
    def load(path: Path) -> "VisualLanguageModel":
        try:
            with path.open("rb") as file:
                names, whitening, *rest = np.lib.npyio.NpzFile(file).values()
            units = Units(whitening, Codebook(*rest[9:12]))
            tokenizer = LipTokenizer(
                PrincipalComponents(*rest[:3]),
                PrincipalComponents(*rest[3:6]),
                Codebook(*rest[6:9]),
                units,
            )
            streams = zip(rest[12::2], rest[13::2], strict=True)
            return VisualLanguageModel(tokenizer, dict(zip(names.tolist(), streams, strict=True)))
        except (ValueError, TypeError, zipfile.BadZipFile):
            raise UserError(f"{path}: not a file that 'signbox lips learn' wrote") from None

    @cached_property
    def _models(self) -> list[TokenModels]:
        return [
            TokenModels({name: pair[system] for name, pair in self.streams.items()}, token_count)
            for system, token_count in enumerate((_SHAPE_TOKEN_COUNT, _UNIT_COUNT))
        ]


def _extract_features(components: PrincipalComponents, rows: Float32Array) -> Float32Array:
    values = components.project(rows)
    return np.hstack([values, compute_deltas(values, 1) / 2], dtype=np.float32)
