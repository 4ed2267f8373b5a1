"""Parameters fitted by tools/fit_languages.py, and the input features that they apply to."""

import functools
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from signbox.core.arrays import Float32Array
from signbox.core.paths import MODELS_DIRECTORY
from signbox.recognition.cepstral.features import normalize_frames
from signbox.recognition.language.tokens import Codebook

PARAMETER_DIRECTORY = MODELS_DIRECTORY
"""tools/evaluate_languages.py redirects this to a fit of its own."""
ENCODER_LAYERS = slice(-4, None)
"""Lower layers carry more information about the speaker than about the language."""


def get_parameters_path(component: str, model_name: str) -> Path:
    return PARAMETER_DIRECTORY / model_name / f"language-{component}.npz"


@functools.cache
def load_parameters(component: str, model_name: str) -> dict[str, np.ndarray]:
    with np.load(get_parameters_path(component, model_name)) as stored:
        return {k: v.astype(np.float32) if v.dtype == np.float16 else v for k, v in stored.items()}


def make_codebook(arrays: Mapping[str, Float32Array]) -> Codebook:
    return Codebook(*(arrays[name] for name in Codebook._fields))


def concatenate_layers(layers: Float32Array) -> Float32Array:
    """Return (frame, width) features from `ENCODER_LAYERS` of `layers` (layer, frame, width)."""
    return np.hstack(list(layers[ENCODER_LAYERS]), dtype=np.float32)


def project_frames(layers: Float32Array, model_name: str) -> Float32Array:
    """Project `layers` on principal axes that keep accent cues, unlike the template projections."""
    projection = load_parameters("projection", model_name)
    return normalize_frames(
        (concatenate_layers(layers) - projection["centre"]) @ projection["axes"]
    )
