"""Language identification with Whisper tiny, which was trained on 99 languages."""

import functools
from pathlib import Path

import numpy as np

from signbox.audio.speech import MODEL_RATE_HZ
from signbox.core.arrays import Float32Array
from signbox.core.cancellation import CancellationToken
from signbox.core.model_cache import ensure_model
from signbox.inference.onnx_session import OnnxSession

_CACHE_VERSION = 1  # Increment when the pins or the graph change, to invalidate caches.
WHISPER_NAME = f"whisper-tiny-{_CACHE_VERSION}"
_MAX_DURATION_S = 8
_PADDING_S = 2
"""Whisper was trained on clips padded to 30 s. This padding is as accurate; no padding is worse."""


def fetch_whisper() -> Path:
    """Return the prepared model's directory, rebuilding the model if it is missing or corrupt."""

    def prepare_directory(directory: Path) -> None:
        from signbox.backends.whisper.graph import prepare_whisper  # slow to import

        prepare_whisper(directory)

    return ensure_model(
        WHISPER_NAME, "the model that names languages, Whisper tiny", prepare_directory
    )


def compute_whisper_scores(
    directory: Path, samples: Float32Array, cancellation: CancellationToken | None = None
) -> dict[str, float]:
    """Return the log probability of each language for `samples`, keyed by language code."""
    session, codes = _load_session(directory)
    scores = session(cancellation, samples=pad_samples(samples))["languages"].ravel()
    return dict(zip(codes, scores.tolist(), strict=True))


def pad_samples(samples: Float32Array) -> Float32Array:
    return np.pad(samples[: _MAX_DURATION_S * MODEL_RATE_HZ], (0, _PADDING_S * MODEL_RATE_HZ))


@functools.cache
def _load_session(directory: Path) -> tuple[OnnxSession, list[str]]:
    """Load the session and language codes lazily, so that English-only use allocates neither."""
    return OnnxSession(directory / "languages.onnx"), (directory / "codes.txt").read_text().split()
