"""Linear prediction, applied to the waveform for LPCC and to the mel bands for PLP."""

import numpy as np

from signbox.core.arrays import Int32Array, Int64Array
from signbox.core.jit import jit_compile
from signbox.frontend.fixed_point import bit_length, round_shift, shift_left
from signbox.frontend.tables import FRAME_SIZE, ORDER

COEFFICIENT_BITS = 23
"""Fractional bits in coefficients. A stable predictor's coefficients sum to at most 2**ORDER."""
_CORRELATION_BITS = 27
_CEPSTRUM_BITS = 20
NOISE_BITS = 13
"""White noise at 2**-NOISE_BITS of the frame's power keeps a pure tone well-conditioned."""


@jit_compile
def compute_autocorrelation(frame: Int32Array, correlation: Int64Array) -> None:
    """Fill `correlation` for lags 0 to `ORDER`. `frame` must be padded with `ORDER` zeros."""
    for lag in range(ORDER + 1):
        total = 0
        for index in range(FRAME_SIZE):
            total += np.int64(frame[index]) * frame[index + lag]
        correlation[lag] = total


@jit_compile
def solve_levinson_durbin(
    correlation: Int64Array, predictor: Int64Array, reflection: Int64Array
) -> None:
    """Solve for the `predictor` a that best estimates x[n] as the sum of a[i] x[n - 1 - i].

    `correlation` is rescaled in place. Silence yields zeros.
    """
    correlation[0] += (correlation[0] >> NOISE_BITS) + 1
    shift = _CORRELATION_BITS - bit_length(correlation[0])
    for lag in range(ORDER + 1):
        correlation[lag] = shift_left(correlation[lag], shift)
    error, limit = correlation[0], (1 << COEFFICIENT_BITS) - 1
    for order in range(ORDER):
        residual = correlation[order + 1] << COEFFICIENT_BITS
        for index in range(order):
            residual -= predictor[index] * correlation[order - index]
        # Clamp to |k| < 1 despite rounding. This bounds every sum in this function.
        k = max(-limit, min(limit, residual // error))
        for index in range((order + 1) // 2):
            lower, upper = predictor[index], predictor[order - 1 - index]
            predictor[index] = lower - round_shift(k * upper, COEFFICIENT_BITS)
            predictor[order - 1 - index] = upper - round_shift(k * lower, COEFFICIENT_BITS)
        predictor[order] = reflection[order] = k
        error = max(
            error - round_shift(k * round_shift(k * error, COEFFICIENT_BITS), COEFFICIENT_BITS), 1
        )


@jit_compile
def convert_lpc_to_cepstra(predictor: Int64Array, cepstra: Int64Array) -> None:
    """Fill `cepstra` with the all-pole model's cepstra from c1, with 20 fractional bits."""
    # The recursion runs on n times c[n], which needs no division and never exceeds ORDER.
    for n in range(ORDER):
        total = (n + 1) * predictor[n] << _CEPSTRUM_BITS
        for index in range(n):
            total += cepstra[index] * predictor[n - 1 - index]
        cepstra[n] = round_shift(total, COEFFICIENT_BITS)
    for n in range(ORDER):
        cepstra[n] //= n + 1
