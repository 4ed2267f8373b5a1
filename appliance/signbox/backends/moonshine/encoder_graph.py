"""Moonshine's encoder (Jeffries et al., 2024), rebuilt from its published weights.

The published graph uses floating point. This graph is quantized, and also outputs the intermediate
layers.
"""

import numpy as np
from onnx import TensorProto

from signbox.backends.moonshine.decoder_layer import HEAD_COUNT
from signbox.backends.moonshine.weights import Weights, list_layer_names
from signbox.inference.graph_builder import Calibration, GraphBuilder

_MAX_POSITIONS = 2048  # 49 s of encoder frames
_STRIDE = 64  # in samples


class _EncoderBuilder(GraphBuilder):
    """A builder for the encoder graph. Hidden states are (1, time, width)."""

    def __init__(self, weights: Weights, calibration: Calibration | None) -> None:
        super().__init__(calibration)
        self.weights = weights
        self.width = len(weights["layers.0/input_layernorm/Mul"])
        self._head_width = self.width // HEAD_COUNT
        frequencies = weights["rotary_emb/MatMul"].ravel()
        angles = np.arange(_MAX_POSITIONS, dtype=np.float32)[:, None] * frequencies
        self._rotation = [self.add_constant(x) for x in ([0], np.cos(angles), np.sin(angles))]
        self._rotated_width = 2 * len(frequencies)

    def add_linear(self, x: str, layer: str, *, is_sparse: bool = False) -> str:
        matrix, bias = self.weights[f"{layer}/MatMul"], self.weights.get(f"{layer}/Add")
        return self.add_matmul(layer, x, matrix, bias, is_sparse=is_sparse)

    def add_norm(self, x: str, layer: str) -> str:
        return self.add_op("LayerNormalization", x, self.weights[f"{layer}/Mul"])

    def slice_projection(self, x: str, index: int) -> str:
        return self.add_op("Slice", x, [index * self.width], [(index + 1) * self.width], [2])

    def split_heads(self, x: str, *, as_keys: bool = False, name: str = "") -> str:
        split = self.add_op("Reshape", x, [-1, HEAD_COUNT, self._head_width])
        return self.add_op("Transpose", split, perm=[1, 2, 0] if as_keys else [1, 0, 2], name=name)

    def add_self_attention(self, x: str, layer: str) -> str:
        matrix = np.hstack([self.weights[f"{layer}/self_attn/{n}_proj/MatMul"] for n in "qkv"])
        x = self.add_matmul(
            f"{layer}/self_attn", self.add_norm(x, f"{layer}/input_layernorm"), matrix
        )
        queries, keys = (
            self.add_op(
                "RotaryEmbedding",
                self.slice_projection(x, index),
                *self._rotation,
                num_heads=HEAD_COUNT,
                rotary_embedding_dim=self._rotated_width,
                interleaved=1,
            )
            for index in (0, 1)
        )
        # The fused operator is tiled, so it never allocates the full frame-by-frame score matrix.
        attention_output = self.add_op(
            "MultiHeadAttention", queries, keys, self.slice_projection(x, 2), num_heads=HEAD_COUNT
        )
        return self.add_linear(attention_output, f"{layer}/self_attn/dense")

    def gather_windows(self, x: str, size: int, stride: int) -> str:
        """Gather one row for each window of `x` (im2col), so that a convolution is one matmul."""
        length = self.add_op(
            "Squeeze", self.add_op("Sub", self.add_op("Shape", x, end=1), size - 1)
        )
        starts = self.add_op("Unsqueeze", self.add_op("Range", 0, length, stride), [1])
        return self.add_op(
            "Flatten", self.add_op("Gather", x, self.add_op("Add", starts, np.arange(size)))
        )

    def filter_samples(self) -> str:
        """Add the first convolution. Its (time, width) output is normalized over both axes."""
        # Pad the filters by one sample to two strides, because whole strides are fast to gather.
        filters = np.pad(self.weights["conv1/Conv"][:, 0].T, [(0, 1), (0, 0)])
        stop = self.add_op(
            "Mul", self.add_op("Div", self.add_op("Shape", "samples"), _STRIDE), _STRIDE
        )
        strides = self.add_op("Reshape", self.add_op("Slice", "samples", [0], stop), [-1, _STRIDE])
        x = self.add_op("MatMul", self.gather_windows(strides, 2, 1), filters)
        x = self.add_op("Reshape", self.add_op("Tanh", x), [1, 1, -1])
        x = self.add_op("InstanceNormalization", x, np.ones(1, np.float32), np.zeros(1, np.float32))
        x = self.add_op("Reshape", x, [-1, self.width])
        x = self.add_op("Mul", x, self.weights["groupnorm/Mul"].ravel())
        return self.add_op("Add", x, self.weights["groupnorm/Add"].ravel())

    def convolve(self, x: str, layer: str, stride: int) -> str:
        filters, bias = self.weights[f"{layer}/Conv"], self.weights[f"{layer}/Conv:bias"]
        matrix = filters.transpose(2, 1, 0).reshape(-1, len(filters))
        windows = self.gather_windows(x, filters.shape[2], stride)
        return self.add_op("Gelu", self.add_matmul(layer, windows, matrix, bias, is_sparse=True))


def build_encoder(
    weights: Weights, decoder_weights: Weights, calibration: Calibration | None
) -> bytes:
    """Return a graph from `samples` to `layers` (layer, time, width), `keys_N` and `values_N`."""
    graph = _EncoderBuilder(weights, calibration)
    x = graph.add_op(
        "Unsqueeze",
        graph.convolve(graph.convolve(graph.filter_samples(), "conv2", 3), "conv3", 2),
        [0],
    )
    states = []
    for layer in list_layer_names(weights):
        x = graph.add_op("Add", x, graph.add_self_attention(x, layer))
        hidden = graph.add_linear(
            graph.add_norm(x, f"{layer}/post_attention_layernorm"), f"{layer}/mlp/fc1"
        )
        x = graph.add_op(
            "Add",
            x,
            graph.add_linear(graph.add_op("Gelu", hidden), f"{layer}/mlp/fc2", is_sparse=True),
        )
        states.append(graph.add_op("LayerNormalization", x, np.ones(graph.width, np.float32)))
    outputs = [graph.add_op("Concat", *states, axis=0, name="layers")]
    x = graph.add_norm(x, "layer_norm")
    for index, layer in enumerate(list_layer_names(decoder_weights)):
        matrix = np.hstack([decoder_weights[f"{layer}/encoder_attn/{k}_proj/MatMul"] for k in "kv"])
        projected = graph.add_matmul(f"{layer}/heard", x, matrix)
        # Softmax is invariant to the keys' mean, and removing the mean improves int8 precision.
        keys = graph.slice_projection(projected, 0)
        keys = graph.add_op("Sub", keys, graph.add_op("ReduceMean", keys, axes=[1]))
        outputs.append(graph.split_heads(keys, as_keys=True, name=f"keys_{index}"))
        outputs.append(
            graph.split_heads(graph.slice_projection(projected, 1), name=f"values_{index}")
        )
    return graph.serialize({"samples": TensorProto.FLOAT}, outputs)
