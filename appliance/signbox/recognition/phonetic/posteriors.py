"""A small convolutional network that computes phone posteriors for each encoder frame.

It is trained with CTC (tools/fit_posteriors.py). Unlike the decoder it has no language model and
labels every frame, so it detects a syllable that a hypothesis inserts or deletes.
"""

import functools
from pathlib import Path

import numpy as np

from signbox.core.arrays import Float32Array
from signbox.core.paths import MODELS_DIRECTORY

INPUT_LAYERS = {"moonshine-base": [3, 5, 7], "moonshine-tiny": [1, 3, 5]}
DILATIONS = (1, 2, 1)
"""The dilation of each residual block. The kernel model_name is three frames."""
BLANK = 0
"""The column of CTC's blank. `PHONES` follow it in order."""


def get_weights_path(model_name: str) -> Path:
    return MODELS_DIRECTORY / model_name / "posteriors.npz"


def stack_input_layers(layers: Float32Array, model_name: str) -> Float32Array:
    """Return the network's (frame, width) input from the encoder's (layer, frame, width)."""
    return np.hstack([layers[index] for index in INPUT_LAYERS[model_name]])


def compute_log_posteriors(layers: Float32Array, model_name: str) -> Float32Array:
    """Return (frame, 1 + phone) log probabilities for the encoder's `layers`."""
    weights = _load_weights(model_name)
    hidden = stack_input_layers(layers, model_name) @ weights["input"] + weights["input_bias"]
    for index, dilation in enumerate(DILATIONS):
        padded = np.pad(np.maximum(hidden, 0), [(dilation, dilation), (0, 0)])
        taps = np.hstack([padded[tap * dilation :][: len(hidden)] for tap in range(3)])
        hidden += taps @ weights[f"block{index}"] + weights[f"block{index}_bias"]
    logits = np.maximum(hidden, 0) @ weights["output"] + weights["output_bias"]
    logits -= logits.max(axis=1, keepdims=True)
    log_posteriors: Float32Array = logits - np.log(np.exp(logits).sum(axis=1, keepdims=True))
    return log_posteriors


@functools.cache
def _load_weights(model_name: str) -> dict[str, Float32Array]:
    with np.load(get_weights_path(model_name)) as stored:
        return {name: array.astype(np.float32) for name, array in stored.items()}
