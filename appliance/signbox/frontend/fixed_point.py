"""Fixed-point arithmetic for the front end's kernels. Everything fits in 64 bits."""

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros

from signbox.core.jit import jit_compile

LOG_BITS = 20
"""Fractional bits in a logarithm."""
_ONE = 1 << LOG_BITS
# Least-squares fits to log2(1 + x) and 2**x - 1 between 0 and 1, from x**5 down to x.
_LOG2_COEFFICIENTS = (46153, -199588, 432393, -742156, 1511775)
_EXP2_COEFFICIENTS = (1987, 9383, 58572, 251809, 726824)


@jit_compile
def round_shift(value: int, bits: int) -> int:
    """Shift `value` right by `bits`, rounding to nearest."""
    return (value + (1 << bits >> 1)) >> bits


@jit_compile
def multiply_int32(a: int, b: int) -> int:
    """Multiply `a` and `b`, which must fit in 32 bits. The casts enable vectorization."""
    return int(np.int64(np.int32(a)) * np.int32(b))


@jit_compile
def shift_left(value: int, bits: int) -> int:
    """Multiply `value` by 2**`bits`, where `bits` may be negative."""
    return value << bits if bits >= 0 else value >> -bits


@jit_compile
def bit_length(value: int) -> int:
    zero_count: int = leading_zeros(value)
    return 64 - zero_count


@jit_compile
def log2(value: int) -> int:
    """Return the base-2 logarithm of positive `value`, to within 0.00003."""
    exponent = bit_length(value) - 1
    return (exponent << LOG_BITS) + _evaluate_polynomial(
        _LOG2_COEFFICIENTS, shift_left(value, LOG_BITS - exponent) - _ONE
    )


@jit_compile
def exp2(logarithm: int) -> int:
    """Return the inverse of `log2`."""
    mantissa = _ONE + _evaluate_polynomial(_EXP2_COEFFICIENTS, logarithm & (_ONE - 1))
    return shift_left(mantissa, (logarithm >> LOG_BITS) - LOG_BITS)


@jit_compile
def _evaluate_polynomial(coefficients: tuple[int, ...], fraction: int) -> int:
    total = 0
    for coefficient in coefficients:
        total = (total + coefficient) * fraction >> LOG_BITS
    return total
