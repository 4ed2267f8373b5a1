"""One layer of Moonshine's decoder, applied to a few new nodes of a token tree.

A step multiplies a few rows by large matrices, so a general runtime spends half its time on
overhead between operators. The layer is therefore compiled with numba.
"""

import math
from typing import NamedTuple

import numpy as np

from signbox.backends.moonshine.quantized_matmul import QuantizedMatrix, multiply_quantized
from signbox.core.arrays import Float32Array, Int64Array
from signbox.core.jit import jit_compile

HEAD_COUNT = 8
ROOT = -1
"""The parent index of a tree's first node."""


class LayerWeights(NamedTuple):
    """One layer's weights, in order of use. The field names are file names in the model cache.

    `look_back` and `looked_back` are the input and output projections of self-attention. `listen`
    and `listened` are the query and output projections of cross-attention. `widen` and `narrow` are
    the up and down projections of the feed-forward block.
    """

    gains: Float32Array
    """The gains of the three layer normalizations."""
    look_back: QuantizedMatrix
    """The fused query, key and value projection."""
    looked_back: QuantizedMatrix
    listen: QuantizedMatrix
    listened: QuantizedMatrix
    widen: QuantizedMatrix
    widen_bias: Float32Array
    narrow: QuantizedMatrix
    narrow_bias: Float32Array


class CrossAttentionCache(NamedTuple):
    """One layer's cross-attention keys and values, stacked by head."""

    keys: QuantizedMatrix
    """(width, frame)"""
    values: QuantizedMatrix
    """(frame, width)"""


@jit_compile
def apply_self_attention(
    states: Float32Array,
    layer: LayerWeights,
    rotations: Float32Array,
    parents: Int64Array,
    kv_cache: Float32Array,
) -> None:
    """Update `states`, the newest nodes' rows, and store their keys and values in `kv_cache`.

    `rotations` is (node, angle, cosine and sine), and `kv_cache` is (node, key and value, width).
    """
    row_count, width = states.shape
    first_node, head_width = len(parents) - row_count, width // HEAD_COUNT
    projected = multiply_quantized(apply_layer_norm(states, layer.gains[0]), layer.look_back)
    attention_output = np.zeros_like(states)
    path, scores = np.empty(len(parents), np.int64), np.empty(len(parents), np.float32)
    for row in range(row_count):
        query, node = projected[row], first_node + row
        for head in range(2 * HEAD_COUNT):  # query heads, then key heads
            _apply_rotary(query[head * head_width :], rotations[row])
        for index in range(width):
            kv_cache[node, 0, index] = query[width + index]
            kv_cache[node, 1, index] = query[2 * width + index]
        length = 0
        while node != ROOT:
            path[length], node, length = node, parents[node], length + 1
        for head in range(HEAD_COUNT):
            start = np.uint64(head * head_width)  # unsigned, so that the loops below vectorize
            stop = start + np.uint64(head_width)
            for depth in range(length):
                total = np.float32(0)
                for index in range(start, stop):
                    total += query[index] * kv_cache[path[depth], 0, index]
                scores[depth] = total
            _apply_softmax(scores[:length], head_width)
            for depth in range(length):
                weight, ancestor = scores[depth], path[depth]
                for index in range(start, stop):
                    attention_output[row, index] += weight * kv_cache[ancestor, 1, index]
    states += multiply_quantized(attention_output, layer.looked_back)


@jit_compile
def apply_cross_attention(
    states: Float32Array,
    layer: LayerWeights,
    cache: CrossAttentionCache,
    head_weights: Float32Array,
    attention: Float32Array,
) -> None:
    """Update `states`, and add the heads' attention to `attention` (node, frame).

    Each head's contribution is scaled by its entry in `head_weights`.
    """
    head_width = states.shape[1] // HEAD_COUNT
    queries = multiply_quantized(apply_layer_norm(states, layer.gains[1]), layer.listen)
    attention_output = np.empty_like(states)
    for head in range(HEAD_COUNT):
        start = head * head_width
        keys = QuantizedMatrix(cache.keys.blocks[head], cache.keys.scales[head])
        scores = multiply_quantized(queries[:, start : start + head_width].copy(), keys)
        for row in range(len(states)):
            _apply_softmax(scores[row], head_width)
            for frame in range(scores.shape[1]):
                attention[row, frame] += head_weights[head] * scores[row, frame]
        values = multiply_quantized(
            scores, QuantizedMatrix(cache.values.blocks[head], cache.values.scales[head])
        )
        for row in range(len(states)):
            for index in range(head_width):
                attention_output[row, start + index] = values[row, index]
    states += multiply_quantized(attention_output, layer.listened)


@jit_compile
def apply_feed_forward(states: Float32Array, layer: LayerWeights) -> None:
    """Add the output of the SiLU-gated linear unit (SwiGLU) to `states`."""
    hidden = multiply_quantized(apply_layer_norm(states, layer.gains[2]), layer.widen)
    half_width = hidden.shape[1] // 2
    gated = np.empty((len(states), half_width), np.float32)
    for row in range(len(states)):
        gates, biases = hidden[row, half_width:], layer.widen_bias[half_width:]
        for index in range(half_width):
            gate = gates[index] + biases[index]
            odds = compute_negative_exp(abs(gate))
            gate *= (odds if gate < 0 else np.float32(1)) / (np.float32(1) + odds)
            gated[row, index] = (hidden[row, index] + layer.widen_bias[index]) * gate
    states += multiply_quantized(gated, layer.narrow) + layer.narrow_bias


@jit_compile
def apply_layer_norm(states: Float32Array, gains: Float32Array) -> Float32Array:
    result = np.empty_like(states)
    for row in range(len(states)):
        mean, std = states[row].mean(), math.sqrt(states[row].var() + 1e-5)
        for index in range(states.shape[1]):
            result[row, index] = (states[row, index] - mean) / std * gains[index]
    return result


@jit_compile
def _apply_rotary(head: Float32Array, rotations: Float32Array) -> None:
    for pair in range(len(rotations)):
        cosine = rotations[pair, 0]
        sine = rotations[pair, 1]
        x = head[2 * pair]
        y = head[2 * pair + 1]
        head[2 * pair], head[2 * pair + 1] = x * cosine - y * sine, x * sine + y * cosine


@jit_compile
def _apply_softmax(scores: Float32Array, head_width: int) -> None:
    max_score, total, scale = scores[0], np.float32(0), np.float32(head_width**-0.5)
    for index in range(len(scores)):
        max_score = scores[index] if scores[index] > max_score else max_score
    for index in range(len(scores)):
        scores[index] = compute_negative_exp((max_score - scores[index]) * scale)
        total += scores[index]
    for index in range(len(scores)):
        scores[index] /= total


@jit_compile
def compute_negative_exp(x: np.float32) -> np.float32:
    """Return exp(-x) to within 2e-6, for `x` >= 0. Unlike the C library's exp, this vectorizes."""
    y = (x if x < 30 else np.float32(30)) * np.float32(-1 / 32)
    result = np.float32(1)
    for term in (4, 3, 2, 1):
        result = np.float32(1) + result * y / np.float32(term)
    for _ in range(5):
        result *= result
    return result
