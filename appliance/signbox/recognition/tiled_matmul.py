"""Tiled matrix multiplication, so that a search computes only the cells that it visits.

numba does not keep a tile's accumulators in vector registers, so the loop is emitted as LLVM IR.
LLVM lowers the vectors for the target, x86 or Arm.
"""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from signbox.core.arrays import Float32Array

TILE_ROWS = 4
TILE_COLUMNS = 16

_VECTOR_TYPE = ir.VectorType(ir.FloatType(), TILE_COLUMNS)


def transpose_and_pad(frames: Float32Array) -> Float32Array:
    """Return `frames` transposed, zero-padded so that a tile can start at the last frame."""
    columns = np.zeros((frames.shape[1], len(frames) + TILE_COLUMNS), np.float32)
    columns[:, : len(frames)] = frames.T
    return columns


def _emit_tile(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    rows, columns, out = (
        context.make_array(signature.args[index])(context, builder, arguments[index])
        for index in (0, 2, 5)
    )
    first_row, column, apply_sqrt = arguments[1], arguments[3], arguments[4]
    zeros, index_type = ir.Constant(_VECTOR_TYPE, None), first_row.type

    def get_address(matrix: Any, row: Any, offset: Any) -> Any:
        stride = builder.extract_value(matrix.shape, 1)
        return builder.gep(matrix.data, [builder.add(builder.mul(row, stride), offset)])

    def get_vector_pointer(matrix: Any, row: Any) -> Any:
        return builder.bitcast(get_address(matrix, row, column), _VECTOR_TYPE.as_pointer())

    def call_intrinsic(name: str, *values: Any) -> Any:
        function_type = ir.FunctionType(_VECTOR_TYPE, [_VECTOR_TYPE] * len(values))
        name = f"llvm.{name}.v{TILE_COLUMNS}f32"
        return builder.call(
            cgutils.get_or_insert_function(builder.module, function_type, name), values
        )

    # A tile that extends past the last row repeats that row.
    last_row = builder.sub(builder.extract_value(rows.shape, 0), index_type(1))
    row_indices = [builder.add(first_row, index_type(step)) for step in range(TILE_ROWS)]
    clamped_rows = [
        builder.select(builder.icmp_signed("<", row, last_row), row, last_row)
        for row in row_indices
    ]
    sums = [cgutils.alloca_once_value(builder, zeros) for _ in clamped_rows]
    broadcast_mask = ir.Constant(ir.VectorType(ir.IntType(32), TILE_COLUMNS), None)
    with cgutils.for_range(builder, builder.extract_value(rows.shape, 1)) as loop:
        values = builder.load(get_vector_pointer(columns, loop.index), align=4)
        for row, total in zip(clamped_rows, sums, strict=True):
            weight = builder.load(get_address(rows, row, loop.index))
            weights = builder.insert_element(zeros, weight, index_type(0))
            weights = builder.shuffle_vector(weights, zeros, broadcast_mask)
            builder.store(call_intrinsic("fmuladd", weights, values, builder.load(total)), total)
    with builder.if_then(apply_sqrt):
        for total in sums:
            builder.store(
                call_intrinsic("sqrt", call_intrinsic("fabs", builder.load(total))), total
            )
    for step, total in enumerate(sums):
        builder.store(builder.load(total), get_vector_pointer(out, index_type(step)), align=4)


def _infer_tile_signature(
    typing_context: Any,
    rows: Any,
    first_row: Any,
    columns: Any,
    column: Any,
    apply_sqrt: Any,
    out: Any,
) -> Any:
    matrix_type = types.Array(types.float32, 2, "C")
    return types.void(
        matrix_type, types.intp, matrix_type, types.intp, types.boolean, matrix_type
    ), _emit_tile


multiply_tile = cast(
    Callable[[Float32Array, int, Float32Array, int, bool, Float32Array], None],
    intrinsic(_infer_tile_signature),
)
"""In a kernel, `multiply_tile(rows, first_row, columns, column, apply_sqrt, out)` fills a tile.

It sets `out[:4, column:column + 16]` to the product of `rows[first_row:first_row + 4]` and
`columns[:, column:column + 16]`, or to its square root if `apply_sqrt` is true.
"""
