"""A builder of ONNX graphs whose large matrix multiplications are quantized to int8."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike, NDArray
from onnx import TensorProto, helper, numpy_helper

from signbox.core.arrays import Float32Array

Calibration = Mapping[str, Float32Array]
"""Sample inputs (rows, width) of each matmul, keyed by the matmul's name."""

_RUNTIME_OPERATORS = {"DynamicQuantizeMatMul", "Gelu", "MultiHeadAttention", "RotaryEmbedding"}


def _quantize_columns(matrix: Float32Array) -> tuple[NDArray[np.int8], Float32Array]:
    """Return `matrix` quantized to int8, and the scale of each column.

    AVX2 adds adjacent products in 16 bits with saturation, so the sum of each pair of rows must
    also fit in int8.
    """
    pair_sums = matrix[0::2] + matrix[1::2]
    scales = np.maximum(np.abs(matrix).max(axis=0), np.abs(pair_sums).max(axis=0)) / 127 + 1e-12
    return np.rint(matrix / scales).astype(np.int8), scales


class GraphBuilder:
    """An ONNX graph under construction, whose values are identified by name.

    If `calibration` is None, the graph uses floating point and also outputs the input of every
    matmul as `probe:NAME`. Those outputs are the calibration for the quantized graph.
    """

    def __init__(self, calibration: Calibration | None) -> None:
        self._calibration = calibration
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []
        self._probes: list[str] = []

    def add_constant(self, value: ArrayLike) -> str:
        name = f"c{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.array(value, order="C"), name))
        return name

    def add_op(
        self, op_type: str, *inputs: str | ArrayLike, name: str = "", **attributes: Any
    ) -> str:
        name = name or f"v{len(self._nodes)}"
        input_names = [
            value if isinstance(value, str) else self.add_constant(value) for value in inputs
        ]
        domain = "com.microsoft" if op_type in _RUNTIME_OPERATORS else ""
        self._nodes.append(
            helper.make_node(op_type, input_names, [name], domain=domain, **attributes)
        )
        return name

    def add_matmul(
        self,
        name: str,
        x: str,
        matrix: Float32Array,
        bias: Float32Array | None = None,
        *,
        is_sparse: bool = False,
    ) -> str:
        """Add nodes that compute `x @ matrix + bias`, and return the output's name.

        Set `is_sparse` if each row of `x` has only a few large values, as after an activation.
        """
        bias = np.zeros(matrix.shape[1], np.float32) if bias is None else bias
        if self._calibration is None:
            self._probes.append(self.add_op("Identity", x, name=f"probe:{name}"))
            return self.add_op("Add", self.add_op("MatMul", x, matrix), bias)
        if is_sparse:
            # One scale for all rows would lose the precision of low-magnitude rows.
            negated_min = self.add_op("Neg", self.add_op("ReduceMin", x, axes=[-1]))
            peaks = self.add_op(
                "Max", self.add_op("ReduceMax", x, axes=[-1]), negated_min, np.float32(1e-6)
            )
            normalized = self.add_op(
                "Mul", x, self.add_op("Reciprocal", peaks)
            )  # Div is not vectorized
            y = self.add_op("DynamicQuantizeMatMul", normalized, *_quantize_columns(matrix))
            return self.add_op("Add", self.add_op("Mul", y, peaks), bias)
        # A few channels have a large mean or variance. Centering each channel and splitting its
        # range evenly with its weights (Xiao et al., SmoothQuant) cuts the error fourfold.
        rows = self._calibration[name]
        mean, std = rows.mean(axis=0), rows.std(axis=0)
        gain = np.sqrt((matrix.std(axis=1) + 1e-6) / (std + 0.1 * np.median(std)))
        x = self.add_op("Mul", self.add_op("Sub", x, mean), gain)
        quantized = _quantize_columns((matrix / gain[:, None]).astype(np.float32))
        return self.add_op("DynamicQuantizeMatMul", x, *quantized, "", bias + mean @ matrix)

    def serialize(self, inputs: Mapping[str, int], outputs: list[str]) -> bytes:
        """Return the ONNX model. `inputs` maps names to element types; `outputs` are floats."""
        graph = helper.make_graph(
            self._nodes,
            "moonshine",
            [
                helper.make_tensor_value_info(name, element_type, None)
                for name, element_type in inputs.items()
            ],
            [
                helper.make_tensor_value_info(name, TensorProto.FLOAT, None)
                for name in outputs + self._probes
            ],
            self._constants,
        )
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=8)
        return bytes(model.SerializeToString())
