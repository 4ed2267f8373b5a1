"""Moonshine as a `FullModel`, and its download."""

import functools
from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np

from signbox.audio.speech import MODEL_RATE_HZ
from signbox.backends.beam_search import FREE_TEXT_BEAM, run_beam_search, split_timed_words
from signbox.backends.moonshine.decoder import Decoder
from signbox.backends.moonshine.encoder import MoonshineEncoding
from signbox.backends.moonshine.scorer import MoonshineScorer
from signbox.backends.moonshine.tokenizer import MoonshineTokenizer
from signbox.backends.protocol import TranscribedWord
from signbox.core.arrays import Float32Array
from signbox.core.cancellation import CancellationToken
from signbox.core.model_cache import ensure_model
from signbox.inference.onnx_session import OnnxSession

_CACHE_VERSION = 2  # Increment when the pins or the prepared files change, to invalidate caches.
_ALIGNMENT_HEADS = {"base": (45, 46, 49, 53), "tiny": (24, 30, 35, 38)}


def get_model_name(size: str) -> str:
    return f"moonshine-{size}"


def get_cache_name(size: str) -> str:
    return f"{get_model_name(size)}-{_CACHE_VERSION}"


def fetch_model(size: str) -> Path:
    """Return the prepared model's directory, rebuilding the model if it is missing or corrupt."""

    def prepare_directory(directory: Path) -> None:
        from signbox.backends.moonshine.conversion import prepare_model  # slow to import

        prepare_model(size, directory)

    title = f"the speech model, Moonshine {size}"
    return ensure_model(get_cache_name(size), title, prepare_directory)


class MoonshineModel:
    """The encoder, the decoder and the tokenizer, each loaded lazily."""

    def __init__(self, size: str) -> None:
        self.name, self.cache_key = get_model_name(size), get_cache_name(size)
        self._size, self._directory = size, fetch_model(size)

    def transcribe(
        self, samples: Float32Array, cancellation: CancellationToken | None = None
    ) -> list[TranscribedWord]:
        scorer = self.create_scorer(self.encode(samples, cancellation), cancellation)
        transcripts = run_beam_search(scorer, FREE_TEXT_BEAM)
        span = 0.0, len(samples) / MODEL_RATE_HZ
        words = split_timed_words(scorer, transcripts[0], span) if transcripts else []
        return [decoded.word for decoded in words]

    def encode(
        self, samples: Float32Array, cancellation: CancellationToken | None = None
    ) -> MoonshineEncoding:
        return MoonshineEncoding.from_outputs(self._encoder(cancellation, samples=samples))

    def create_scorer(
        self, encoding: MoonshineEncoding, cancellation: CancellationToken | None = None
    ) -> MoonshineScorer:
        return MoonshineScorer(self._decoder, self.tokenizer, encoding, cancellation)

    def compute_prior_log_probability(self, spellings: Sequence[str]) -> float:
        scorer = self.create_scorer(self._decoder.make_empty_encoding())
        scores = scorer.score_sequences([self.tokenizer.encode(each) for each in spellings])
        return float(np.logaddexp.reduce(scores))

    @functools.cached_property
    def tokenizer(self) -> MoonshineTokenizer:
        pieces = msgspec.json.decode((self._directory / "pieces.json").read_bytes())
        return MoonshineTokenizer(pieces)

    @functools.cached_property
    def _encoder(self) -> OnnxSession:
        return OnnxSession(self._directory / "encoder.onnx")

    @functools.cached_property
    def _decoder(self) -> Decoder:
        return Decoder(self._directory, _ALIGNMENT_HEADS[self._size])
