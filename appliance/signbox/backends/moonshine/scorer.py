"""Memoized decoder scores of token sequences for one utterance."""

from collections.abc import Sequence

import numpy as np

from signbox.backends.moonshine.decoder import Decoder, MoonshinePrediction, TokenTree
from signbox.backends.moonshine.decoder_layer import ROOT
from signbox.backends.moonshine.encoder import MoonshineEncoding
from signbox.backends.moonshine.tokenizer import END_TOKEN, START_TOKEN, MoonshineTokenizer
from signbox.backends.protocol import TokenSequence
from signbox.core.arrays import Float32Array
from signbox.core.cancellation import CancellationToken


class MoonshineScorer:
    """A scorer of token sequences, conditioned on one encoding."""

    def __init__(
        self,
        decoder: Decoder,
        tokenizer: MoonshineTokenizer,
        encoding: MoonshineEncoding,
        cancellation: CancellationToken | None = None,
    ) -> None:
        self.tokenizer = tokenizer
        self.frame_count = encoding.layers.shape[1]
        self._tree = TokenTree(decoder, encoding)
        self._cancellation = cancellation or CancellationToken()
        self._stop_tokens = [END_TOKEN, *(self.tokenizer.tokens[mark] for mark in ".!?")]
        self._nodes: dict[TokenSequence, int] = {}
        self._predictions: list[MoonshinePrediction] = []
        self._prefix_scores: dict[TokenSequence, float] = {(): 0.0}

    def predict_next_tokens(self, sequences: Sequence[TokenSequence]) -> list[MoonshinePrediction]:
        """Return the next-token scores after each of `sequences`, in at most one decoder pass."""
        parents, tokens = [], []
        for sequence in sequences:
            cached_length = len(sequence)
            while cached_length >= 0 and sequence[:cached_length] not in self._nodes:
                cached_length -= 1
            for length in range(cached_length + 1, len(sequence) + 1):
                parents.append(self._nodes[sequence[: length - 1]] if length else ROOT)
                tokens.append(sequence[length - 1] if length else START_TOKEN)
                self._nodes[sequence[:length]] = len(self._nodes)
        if tokens:
            self._cancellation.raise_if_cancelled()
            self._predictions += self._tree.add_nodes(parents, tokens)
        return [self._predictions[self._nodes[sequence]] for sequence in sequences]

    def score_prefixes(self, sequences: Sequence[TokenSequence]) -> list[float]:
        """Return the log probability that the utterance begins with each of `sequences`."""
        self.predict_next_tokens([sequence[:-1] for sequence in sequences])
        return [self._score_prefix(sequence) for sequence in sequences]

    def score_sequences(self, sequences: Sequence[TokenSequence]) -> list[float]:
        """Return the log probability that each of `sequences` is the complete utterance.

        The end token or one of ".!?" may follow a sequence.
        """
        return [
            self._score_prefix(sequence)
            + float(np.logaddexp.reduce([*map(prediction.score, self._stop_tokens)]))
            for sequence, prediction in zip(
                sequences, self.predict_next_tokens(sequences), strict=True
            )
        ]

    def get_attention(self, sequence: TokenSequence) -> Float32Array:
        """Return the (token, frame) cross-attention for predicting each token of `sequence`."""
        return np.array(
            [
                prediction.attention
                for prediction in self.predict_next_tokens(
                    [sequence[:n] for n in range(len(sequence))]
                )
            ]
        )

    def _score_prefix(self, sequence: TokenSequence) -> float:
        if sequence not in self._prefix_scores:
            token_score = self._predictions[self._nodes[sequence[:-1]]].score(sequence[-1])
            self._prefix_scores[sequence] = self._score_prefix(sequence[:-1]) + token_score
        return self._prefix_scores[sequence]
