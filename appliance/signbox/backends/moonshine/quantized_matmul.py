"""Multiplication of a few rows by a large int8 matrix, which is read from memory once.

The rows are quantized to 16 bits, with negligible error. As in `tiled_matmul`, the inner loop is
emitted as LLVM IR, and LLVM lowers its vectors to the processor's SIMD width.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from signbox.core.arrays import Float32Array, Int16Array, Int32Array
from signbox.core.jit import jit_compile

BLOCK_COLUMNS = 16
_ROWS_PER_TILE = 4
_MAX_ROW_VALUE = 8191  # a sum of 2,000 products of this and an int8 fits in int32
_PREFETCH_BYTES = 2048

Int8Array = NDArray[np.int8]


class QuantizedMatrix(NamedTuple):
    """Int8 weights, zero-padded to whole blocks, and a scale for each unpadded column."""

    blocks: Int8Array
    """(block of columns, pair of rows, column in the block, row in the pair)"""
    scales: Float32Array

    def get_column(self, index: int) -> Float32Array:
        block, lane = divmod(index, BLOCK_COLUMNS)
        weights: Float32Array = self.blocks[block, :, lane].ravel() * self.scales[index]
        return weights

    def get_first_columns(self, count: int) -> "QuantizedMatrix":
        return QuantizedMatrix(self.blocks[: -(-count // BLOCK_COLUMNS)], self.scales[:count])


@jit_compile
def pack_matrix(weights: Float32Array) -> QuantizedMatrix:
    """Quantize each column of `weights` to int8, in the block layout."""
    row_count, column_count = weights.shape
    scales = np.full(column_count, 1e-20, np.float32)
    for row in range(row_count):
        for column in range(column_count):
            scales[column] = max(scales[column], abs(weights[row, column]) / np.float32(127))
    blocks = np.zeros(
        (-(-column_count // BLOCK_COLUMNS), -(-row_count // 2), BLOCK_COLUMNS, 2), np.int8
    )
    quantized, gains = np.zeros(len(blocks) * BLOCK_COLUMNS, np.int8), np.float32(1) / scales
    for row in range(row_count):
        for column in range(column_count):
            quantized[column] = np.int32(np.rint(weights[row, column] * gains[column]))
        for block in range(len(blocks)):
            for lane in range(BLOCK_COLUMNS):
                blocks[block, row >> 1, lane, row & 1] = quantized[block * BLOCK_COLUMNS + lane]
    return QuantizedMatrix(blocks, scales)


def pack_matrices(matrices: Float32Array) -> QuantizedMatrix:
    """Pack and stack `matrices` on axis 0, because each array argument slows a kernel call."""
    return QuantizedMatrix(*map(np.stack, zip(*map(pack_matrix, matrices), strict=True)))


@jit_compile
def multiply_quantized(rows: Float32Array, matrix: QuantizedMatrix) -> Float32Array:
    """Return `rows @ matrix`."""
    row_count, width = rows.shape
    quantized = np.zeros((row_count, 2 * matrix.blocks.shape[1]), np.int16)
    row_scales, bits = np.empty(row_count, np.float32), rows.view(np.int32)
    for row in range(row_count):
        # Without the sign bit, floats order like their bit patterns, and integer max vectorizes.
        peak = np.int32(0)
        for index in range(width):
            peak = max(peak, np.int32(bits[row, index] & 0x7FFFFFFF))
        row_scales[row] = np.int32(peak).view(np.float32) / _MAX_ROW_VALUE + 1e-20
        gain = np.float32(1) / row_scales[row]
        for index in range(width):
            quantized[row, index] = np.int32(np.rint(rows[row, index] * gain))
    sums = np.empty((row_count, len(matrix.blocks) * BLOCK_COLUMNS), np.int32)
    for block in range(len(matrix.blocks)):
        for row in range(0, row_count, _ROWS_PER_TILE):
            _multiply_block(quantized, row, matrix.blocks, block, sums)
    products = np.empty((row_count, len(matrix.scales)), np.float32)
    for row in range(row_count):
        for column in range(len(matrix.scales)):
            products[row, column] = (
                np.float32(sums[row, column]) * row_scales[row] * matrix.scales[column]
            )
    return products


def _emit_block(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    rows, blocks, out = (
        context.make_array(signature.args[index])(context, builder, arguments[index])
        for index in (0, 2, 4)
    )
    first_row, block, intp = arguments[1], arguments[3], arguments[1].type
    int32, pair_count = ir.IntType(32), builder.extract_value(blocks.shape, 1)

    def make_vector(bits: int, length: int) -> Any:
        return ir.VectorType(ir.IntType(bits), length)

    def shuffle_lanes(values: Any, lanes: list[int]) -> Any:
        return builder.shuffle_vector(values, values, make_vector(32, len(lanes))(lanes))

    def get_pointer(array: Any, row: Any, stride: Any, offset: Any, ir_type: Any) -> Any:
        address = builder.gep(array.data, [builder.add(builder.mul(row, stride), offset)])
        return builder.bitcast(address, ir_type.as_pointer())

    def emit_rows(row_count: int) -> None:
        product_type, sum_type = make_vector(32, 2 * BLOCK_COLUMNS), make_vector(32, BLOCK_COLUMNS)
        row_indices = [builder.add(first_row, intp(step)) for step in range(row_count)]
        sums = [cgutils.alloca_once_value(builder, sum_type(None)) for _ in row_indices]
        with cgutils.for_range(builder, pair_count) as loop:
            pair_index = builder.add(builder.mul(block, pair_count), loop.index)
            prefetch_address = get_pointer(
                blocks, pair_index, intp(product_type.count), intp(_PREFETCH_BYTES), ir.IntType(8)
            )
            ir_type = ir.FunctionType(ir.VoidType(), [prefetch_address.type, int32, int32, int32])
            prefetch = cgutils.get_or_insert_function(builder.module, ir_type, "llvm.prefetch.p0")
            builder.call(prefetch, [prefetch_address, int32(0), int32(3), int32(1)])
            address = get_pointer(
                blocks,
                pair_index,
                intp(product_type.count),
                intp(0),
                make_vector(8, product_type.count),
            )
            weights = builder.sext(builder.load(address, align=1), product_type)
            for row, total in zip(row_indices, sums, strict=True):
                stride = builder.extract_value(rows.shape, 1)
                offset = builder.shl(loop.index, intp(1))
                pair = builder.load(
                    get_pointer(rows, row, stride, offset, make_vector(32, 1)), align=2
                )
                pairs = builder.bitcast(
                    shuffle_lanes(pair, [0] * BLOCK_COLUMNS), make_vector(16, product_type.count)
                )
                products = builder.mul(weights, builder.sext(pairs, product_type))
                # On x86, the multiplication and this pairwise addition compile to one instruction.
                halves = (
                    shuffle_lanes(products, [*range(n, product_type.count, 2)]) for n in (0, 1)
                )
                builder.store(builder.add(builder.load(total), builder.add(*halves)), total)
        stride = builder.extract_value(out.shape, 1)
        offset = builder.mul(block, intp(sum_type.count))
        for row, total in zip(row_indices, sums, strict=True):
            builder.store(
                builder.load(total), get_pointer(out, row, stride, offset, sum_type), align=4
            )

    remaining_rows = builder.sub(builder.extract_value(rows.shape, 0), first_row)
    for row_count in range(1, _ROWS_PER_TILE + 1):
        comparison = "==" if row_count < _ROWS_PER_TILE else ">="
        with builder.if_then(builder.icmp_signed(comparison, remaining_rows, intp(row_count))):
            emit_rows(row_count)


def _type_block_intrinsic(
    typing: Any, rows: Any, first_row: Any, blocks: Any, block: Any, out: Any
) -> Any:
    return types.void(rows, types.intp, blocks, types.intp, out), _emit_block


_multiply_block = cast(
    Callable[[Int16Array, int, Int8Array, int, Int32Array], None], intrinsic(_type_block_intrinsic)
)
"""Kernel intrinsic that writes one column block of `out`, for up to four rows from `first_row`."""
