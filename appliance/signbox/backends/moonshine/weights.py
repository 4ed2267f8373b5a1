"""Reading of Moonshine's published weights, and conversion to the arrays that `Decoder` maps."""

from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

from signbox.backends.moonshine.decoder_layer import LayerWeights
from signbox.backends.moonshine.quantized_matmul import QuantizedMatrix, pack_matrix
from signbox.core.arrays import Float32Array

Weights = dict[str, Float32Array]

_PADDING_TOKENS = slice(32_100, None)
_MAX_UNTRAINED_DISTANCE_RATIO = 0.4
"""Tokens absent from the training data, a fifth of all, have embeddings near the padding tokens'.

Their distance from the padding embedding is within this fraction of the median distance.
"""


def read_weights(path: Path) -> Weights:
    """Return the weights of the ONNX graph at `path`, keyed by the consuming node's name."""
    graph = onnx.load(path).graph
    graphs = [graph, *(a.g for node in graph.node if node.op_type == "If" for a in node.attribute)]
    tensors = {
        t.name: numpy_helper.to_array(t) for subgraph in graphs for t in subgraph.initializer
    }
    weights = {}
    for node in (node for subgraph in graphs for node in subgraph.node):
        node_name = node.name.removeprefix("/model/decoder").removeprefix("/")
        for position, name in enumerate(node.input):
            if name in tensors:
                weights[node_name + (":bias" if position == 2 else "")] = tensors[name]
    return weights


def list_layer_names(weights: Weights) -> list[str]:
    return sorted({name.split("/")[0] for name in weights if name.startswith("layers.")})


def build_decoder_arrays(weights: Weights) -> dict[str, np.ndarray]:
    """Return the decoder's arrays, keyed by file stem. Per-layer arrays are stacked on axis 0."""
    embeddings = weights["embed_tokens/Gather"]
    distances = np.linalg.norm(embeddings - embeddings[_PADDING_TOKENS].mean(axis=0), axis=1)
    is_trained = distances > _MAX_UNTRAINED_DISTANCE_RATIO * np.median(distances)
    order = np.argsort(~is_trained, kind="stable")
    arrays = {
        "last_gains": weights["norm/Mul"],
        "frequencies": weights["rotary_emb/MatMul"].ravel(),
        "columns": np.argsort(order),
        "taught_count": is_trained.sum(keepdims=True),
    }
    layers = [_pack_decoder_layer(weights, name) for name in list_layer_names(weights)]
    stacks = {name: [getattr(layer, name) for layer in layers] for name in LayerWeights._fields}
    for name, stack in (stacks | {"embeddings": [pack_matrix(embeddings[order].T.copy())]}).items():
        if isinstance(stack[0], QuantizedMatrix):
            arrays |= {
                f"{name}.{field}": np.array([getattr(matrix, field) for matrix in stack])
                for field in QuantizedMatrix._fields
            }
        else:
            arrays[name] = np.array(stack)
    return arrays


def _pack_decoder_layer(weights: Weights, layer: str) -> LayerWeights:
    def pack_weights(node_name: str) -> QuantizedMatrix:
        return pack_matrix(weights[f"{layer}/{node_name}/MatMul"].copy())

    norms = "input_layernorm", "post_attention_layernorm", "final_layernorm"
    return LayerWeights(
        np.array([weights[f"{layer}/{norm}/Mul"] for norm in norms]),
        pack_matrix(np.hstack([weights[f"{layer}/self_attn/{n}_proj/MatMul"] for n in "qkv"])),
        pack_weights("self_attn/dense"),
        pack_weights("encoder_attn/q_proj"),
        pack_weights("encoder_attn/dense"),
        pack_weights("mlp/up_proj"),
        weights[f"{layer}/mlp/up_proj/Add"],
        pack_weights("mlp/down_proj"),
        weights[f"{layer}/mlp/down_proj/Add"],
    )
