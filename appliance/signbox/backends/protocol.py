"""What the recognizer requires of a speech model, and what more it can use.

Every model is a `SpeechModel`. One that is also a `FrameEncoder` and a `PhraseScorer`, and has
fitted files under its name, is a `FullModel`: it can match a vocabulary and verify each word.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

from signbox.core.arrays import Float32Array
from signbox.core.cancellation import CancellationToken

FRAME_S = 384 / 16_000
"""The hop between the frames of an `Encoding`."""

CEPSTRA = "cepstra"
"""Names the fitted files in place of `SpeechModel.name` when there is no model."""

TokenSequence = tuple[int, ...]
"""Token IDs from the start of the utterance, excluding any start token."""


@dataclass(frozen=True)
class TranscribedWord:
    """A word with its punctuation, its times in the samples, and the model's probability."""

    text: str
    start_s: float
    end_s: float
    confidence: float


class SpeechModel(Protocol):
    """Transcribes English speech."""

    name: str
    """Such as "moonshine-base". It names the directory of the model's fitted files."""

    def transcribe(
        self, samples: Float32Array, cancellation: CancellationToken | None = None
    ) -> list[TranscribedWord]:
        """Return the words in `samples`, which are mono at 16 kHz."""


class Encoding(Protocol):
    """An encoder's output for some samples."""

    @property
    def layers(self) -> Float32Array:
        """(layer, frame, width)"""


class FrameEncoder[Output: Encoding](Protocol):
    """Exposes the encoder's frames, for templates, phone posteriors and language identification."""

    cache_key: str
    """Changes whenever the frames for the same samples may change."""

    def encode(
        self, samples: Float32Array, cancellation: CancellationToken | None = None
    ) -> Output:
        """Return the encoding of `samples`, which are mono at 16 kHz."""


class Tokenizer(Protocol):
    """Converts between text and tokens."""

    end_token: int
    """Ends an utterance. No token with a lower ID has text."""

    @property
    def pieces(self) -> Sequence[str]:
        """Each token's text, with a leading space if it starts a word."""

    @property
    def tokens(self) -> Mapping[str, int]:
        """The inverse of `pieces`."""

    def encode(self, text: str) -> TokenSequence: ...

    def decode(self, sequence: TokenSequence) -> str: ...


class NextTokenScores(Protocol):
    """The distribution of the token that follows one sequence."""

    @property
    def top_tokens(self) -> Mapping[int, float]:
        """Log probabilities of the most probable tokens, in descending order."""

    def score(self, token: int) -> float:
        """Return the log probability of any `token`."""


class TokenScorer(Protocol):
    """Scores token sequences against one encoding. Pass many at once, to share a decoder pass."""

    frame_count: int

    @property
    def tokenizer(self) -> Tokenizer: ...

    def predict_next_tokens(self, sequences: Sequence[TokenSequence]) -> Sequence[NextTokenScores]:
        """Return the next-token scores after each of `sequences`."""

    def score_prefixes(self, sequences: Sequence[TokenSequence]) -> list[float]:
        """Return the log probability that the utterance begins with each of `sequences`."""

    def score_sequences(self, sequences: Sequence[TokenSequence]) -> list[float]:
        """Return the log probability that each of `sequences` is the complete utterance."""

    def get_attention(self, sequence: TokenSequence) -> Float32Array:
        """Return the (token, frame) cross-attention for predicting each token of `sequence`."""


class PhraseScorer[Input: Encoding](Protocol):
    """Scores any given text against an encoding (forced decoding)."""

    @property
    def tokenizer(self) -> Tokenizer: ...

    def create_scorer(
        self, encoding: Input, cancellation: CancellationToken | None = None
    ) -> TokenScorer: ...

    def compute_prior_log_probability(self, spellings: Sequence[str]) -> float:
        """Return the total log probability of `spellings`, given no audio."""


@runtime_checkable
class FullModel(SpeechModel, FrameEncoder[Any], PhraseScorer[Any], Protocol):
    """A speech model with both optional protocols."""
