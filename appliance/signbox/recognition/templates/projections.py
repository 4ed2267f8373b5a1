"""Two low-dimensional projections (views) of the encoder's layers, for comparing templates.

Each keeps the directions that discriminate speech sounds, and drops those that discriminate humans
from espeak-ng, one speaker from another, or quiet from noisy rooms (tools/fit_views.py).
"""

import functools
from pathlib import Path

import numpy as np

from signbox.core.arrays import Float32Array
from signbox.core.paths import MODELS_DIRECTORY

VIEW_WIDTHS = {"phones": 96, "sound": 96}
"""`phones` suits English and synthesized templates; `sound`, recordings in any language."""
VIEW_COLUMNS = {
    "phones": slice(0, VIEW_WIDTHS["phones"]),
    "sound": slice(VIEW_WIDTHS["phones"], None),
}
VIEW_LAYERS = {
    "moonshine-base": {"phones": slice(3, 8), "sound": slice(1, 5)},
    "moonshine-tiny": {"phones": slice(2, 6), "sound": slice(1, 4)},
}
_CONTEXT_OFFSET = 2


def get_projections_path(model_name: str) -> Path:
    return MODELS_DIRECTORY / model_name / "views.npz"


def stack_layers(layers: Float32Array, model_name: str, view: str) -> Float32Array:
    """Return the `layers` that `view` uses, concatenated as (frame, width)."""
    return np.hstack(list(layers[VIEW_LAYERS[model_name][view]]))


def project_layers(
    layers: Float32Array, model_name: str, projections: dict[str, Float32Array] | None = None
) -> Float32Array:
    """Return both views of `layers` as (frame, width), laid out as in `VIEW_COLUMNS`."""
    projections = projections or _load_projections(model_name)
    return np.hstack(
        [
            (stack_layers(layers, model_name, view) - projections[f"{view}_centre"])
            @ projections[view]
            for view in VIEW_WIDTHS
        ]
    )


def stack_context(frames: Float32Array) -> Float32Array:
    """Return each of `frames` concatenated with an earlier frame, a later frame and a 1."""
    padded = np.pad(frames, [(_CONTEXT_OFFSET, _CONTEXT_OFFSET), (0, 0)], "edge")
    ones = np.ones((len(frames), 1), np.float32)
    return np.hstack([frames, padded[: -2 * _CONTEXT_OFFSET], padded[2 * _CONTEXT_OFFSET :], ones])


def map_to_natural_speech(synthesized: Float32Array, model_name: str) -> Float32Array:
    """Map projected espeak-ng frames `synthesized` to those expected of a human speaker."""
    return stack_context(synthesized) @ _load_projections(model_name)["person"]


@functools.cache
def _load_projections(model_name: str) -> dict[str, Float32Array]:
    with np.load(get_projections_path(model_name)) as archive:
        return {name: array.astype(np.float32) for name, array in archive.items()}
