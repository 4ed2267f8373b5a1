"""Moonshine's decoder. It evaluates a token tree, for both beam search and vocabulary scoring."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from signbox.backends.moonshine.decoder_layer import (
    HEAD_COUNT,
    ROOT,
    CrossAttentionCache,
    LayerWeights,
    apply_cross_attention,
    apply_feed_forward,
    apply_layer_norm,
    apply_self_attention,
    compute_negative_exp,
)
from signbox.backends.moonshine.encoder import MoonshineEncoding
from signbox.backends.moonshine.quantized_matmul import (
    QuantizedMatrix,
    multiply_quantized,
    pack_matrices,
)
from signbox.core.arrays import Float32Array, Int64Array
from signbox.core.jit import jit_compile

_MAX_TOP_TOKENS, _MAX_LOGIT_MARGIN = 24, 14.0


@dataclass(frozen=True)
class MoonshinePrediction:
    """The next-token distribution of one sequence. Storing every score would take 100 kB."""

    top_tokens: dict[int, float]
    """Log probabilities of the most probable tokens, in descending order."""
    attention: Float32Array
    """Cross-attention weights over the encoder's frames."""
    decoder: "Decoder"
    state: Float32Array
    log_normalizer: float

    def score(self, token: int) -> float:
        """Return the log probability of `token`, which need not be in `top_tokens`."""
        if token in self.top_tokens:
            return self.top_tokens[token]
        return float(self.decoder.get_embedding(token) @ self.state) - self.log_normalizer


class Decoder:
    """Decoder weights, memory-mapped from a directory so that they load fast and can page out."""

    def __init__(self, directory: Path, alignment_heads: Sequence[int]) -> None:
        """`alignment_heads`: flat (layer, head) indices of heads that track the current word."""
        arrays = {path.stem: np.asarray(np.load(path, "r")) for path in directory.glob("*.npy")}

        def get_weights(name: str, layer_index: int) -> Any:
            if name in arrays:
                return arrays[name][layer_index]
            return QuantizedMatrix(
                *(arrays[f"{name}.{field}"][layer_index] for field in QuantizedMatrix._fields)
            )

        self.layers = [
            LayerWeights(*(get_weights(name, n) for name in LayerWeights._fields))
            for n in range(len(arrays["gains"]))
        ]
        self.alignment_weights = np.zeros((len(self.layers), HEAD_COUNT), np.float32)
        self.alignment_weights.flat[list(alignment_heads)] = 1 / len(alignment_heads)
        self._frequencies, self._final_norm_gains = arrays["frequencies"], arrays["last_gains"]
        self._column_by_token: Int64Array = arrays["columns"]
        """Each token's column in the embedding matrix, in which trained tokens come first."""
        self._embeddings: QuantizedMatrix = get_weights("embeddings", 0)
        self._trained_embeddings = self._embeddings.get_first_columns(
            int(arrays["taught_count"][0])
        )
        self._trained_tokens = np.argsort(self._column_by_token)[
            : len(self._trained_embeddings.scales)
        ]

    def get_embedding(self, token: int) -> Float32Array:
        return self._embeddings.get_column(self._column_by_token[token])

    def make_empty_encoding(self) -> MoonshineEncoding:
        """Return an encoding of one zero frame, so that cross-attention adds nothing."""
        width, layer_count = len(self._final_norm_gains), len(self.layers)
        values = np.zeros((HEAD_COUNT, 1, width // HEAD_COUNT), np.float32)
        keys = values.reshape(HEAD_COUNT, -1, 1)
        return MoonshineEncoding(
            np.zeros((0, 1, width), np.float32), [keys] * layer_count, [values] * layer_count
        )

    def compute_rotations(self, positions: Sequence[int]) -> Float32Array:
        """Return the rotary embedding of `positions` as (position, angle, cosine and sine)."""
        angles = np.outer(positions, self._frequencies)
        return np.exp(1j * angles).astype(np.complex64)[..., None].view(np.float32)

    def predict_next_tokens(
        self, states: Float32Array, attention: Float32Array
    ) -> list[MoonshinePrediction]:
        """Return the next-token scores for each row of `states`, the last layer's output."""
        states, predictions = apply_layer_norm(states, self._final_norm_gains), []
        for state, logits, node_attention in zip(
            states, multiply_quantized(states, self._trained_embeddings), attention, strict=True
        ):
            max_logit = logits.max()
            log_normalizer = _compute_log_sum_exp(logits, max_logit)
            top = np.flatnonzero(logits > max_logit - _MAX_LOGIT_MARGIN)
            if len(top) > _MAX_TOP_TOKENS:
                top = top[np.argpartition(-logits[top], _MAX_TOP_TOKENS)[:_MAX_TOP_TOKENS]]
            top = top[np.argsort(-logits[top])]
            tokens = self._trained_tokens[top].tolist()
            scores = (logits[top] - log_normalizer).tolist()
            predictions.append(
                MoonshinePrediction(
                    dict(zip(tokens, scores, strict=True)),
                    node_attention,
                    self,
                    state,
                    log_normalizer,
                )
            )
        return predictions


class TokenTree:
    """A trie of the token sequences evaluated for one encoding. Each prefix is computed once."""

    def __init__(self, decoder: Decoder, encoding: MoonshineEncoding) -> None:
        self._decoder, self._frame_count = decoder, encoding.layers.shape[1]
        self._cross_attention = [
            CrossAttentionCache(pack_matrices(keys), pack_matrices(values))
            for keys, values in zip(encoding.keys, encoding.values, strict=True)
        ]
        self._parents: list[int] = []
        self._positions: list[int] = []
        self._kv_cache = np.empty((len(decoder.layers), 0, 2, encoding.layers.shape[2]), np.float32)

    def add_nodes(self, parents: Sequence[int], tokens: Sequence[int]) -> list[MoonshinePrediction]:
        """Append a node for each of `tokens` in one decoder pass, and return their predictions.

        Node indices are consecutive. `parents` may refer to nodes that the same call adds.
        """
        decoder = self._decoder
        for parent in parents:
            self._parents.append(parent)
            self._positions.append(0 if parent == ROOT else self._positions[parent] + 1)
        if len(self._parents) > self._kv_cache.shape[1]:
            padding = (0, 0), (0, len(self._parents) + 16), (0, 0), (0, 0)
            self._kv_cache = np.pad(self._kv_cache, padding)
        states = np.array([decoder.get_embedding(token) for token in tokens])
        rotations = decoder.compute_rotations(self._positions[-len(tokens) :])
        attention = np.zeros((len(tokens), self._frame_count), np.float32)
        all_parents = np.array(self._parents, np.int64)
        for index, layer in enumerate(decoder.layers):
            apply_self_attention(states, layer, rotations, all_parents, self._kv_cache[index])
            apply_cross_attention(
                states,
                layer,
                self._cross_attention[index],
                decoder.alignment_weights[index],
                attention,
            )
            apply_feed_forward(states, layer)
        return decoder.predict_next_tokens(states, attention)


@jit_compile
def _compute_log_sum_exp(logits: Float32Array, max_logit: np.float32) -> float:
    total = np.float32(0)
    for index in range(len(logits)):
        total += compute_negative_exp(max_logit - logits[index])
    return float(max_logit + np.log(total))
