"""Log mel band energies of one frame of samples."""

import numpy as np

from signbox.core.arrays import Int32Array, Int64Array
from signbox.core.jit import jit_compile
from signbox.frontend.fixed_point import bit_length, log2, multiply_int32, round_shift
from signbox.frontend.tables import BAND_COUNT, FRAME_SIZE, TABLE_BITS, WEIGHT_BITS

RANGE_BITS = 26
"""A floor of 2**-RANGE_BITS (-78 dB) of the frame's power in each band masks rounding error."""
_FRAME_BITS = 21
"""A frame is normalized to this bit length, so its power spectrum sums to less than 2**60."""
_HALF_SIZE = FRAME_SIZE // 2
_BIT_REVERSED = np.array([int(f"{index:07b}"[::-1], 2) for index in range(_HALF_SIZE)], np.uint64)


@jit_compile
def apply_window(samples: Int32Array, window: Int64Array, frame: Int32Array) -> int:
    """Write windowed, normalized `samples` to `frame`, and return the gain as a power of 2."""
    peak_bits = 1 << TABLE_BITS
    for index in range(FRAME_SIZE):
        peak_bits |= abs(multiply_int32(samples[index], window[index]))
    shift = bit_length(peak_bits) - _FRAME_BITS
    for index in range(FRAME_SIZE):
        frame[index] = round_shift(multiply_int32(samples[index], window[index]), shift)
    return TABLE_BITS - shift


@jit_compile
def compute_power_spectrum(
    frame: Int32Array, twiddles: Int64Array, scratch: Int32Array, power: Int64Array
) -> None:
    """Fill `power` with 4 |X[k]|**2 for each bin below Nyquist. `scratch` is (4, FRAME_SIZE / 2).

    The even and odd samples share one complex FFT of half the length and are then separated. The
    FFT is Pease's constant-geometry form, in which every stage has the same vectorizable loop.
    """
    real, imaginary, next_real, next_imaginary = scratch[0], scratch[1], scratch[2], scratch[3]
    for index in range(_HALF_SIZE):
        real[index], imaginary[index] = frame[2 * index], frame[2 * index + 1]
    for stage in range(1, 8):
        _apply_butterflies(real, imaginary, twiddles[2 * stage :], next_real, next_imaginary)
        real, imaginary, next_real, next_imaginary = next_real, next_imaginary, real, imaginary
    power[0] = _compute_power(2 * (np.int64(real[0]) + imaginary[0]), 0)
    for index in range(1, _HALF_SIZE // 2 + 1):
        direct, mirror = _BIT_REVERSED[index], _BIT_REVERSED[_HALF_SIZE - index]
        even_real = real[direct] + real[mirror]
        even_imaginary = imaginary[direct] - imaginary[mirror]
        odd_real, odd_imaginary = imaginary[direct] + imaginary[mirror], real[mirror] - real[direct]
        cosine, sine = twiddles[0, index], twiddles[1, index]
        x = round_shift(odd_real * cosine - odd_imaginary * sine, TABLE_BITS)
        y = round_shift(odd_real * sine + odd_imaginary * cosine, TABLE_BITS)
        power[index] = _compute_power(even_real + x, even_imaginary + y)
        power[_HALF_SIZE - index] = _compute_power(even_real - x, even_imaginary - y)


@jit_compile
def _compute_power(real: int, imaginary: int) -> int:
    # Avoid **, which numba compiles with a floating-point branch.
    return real * real + imaginary * imaginary


@jit_compile
def _apply_butterflies(
    real: Int32Array,
    imaginary: Int32Array,
    twiddles: Int64Array,
    next_real: Int32Array,
    next_imaginary: Int32Array,
) -> None:
    for top in range(_HALF_SIZE // 2):
        bottom = top + _HALF_SIZE // 2
        x, y = real[top] - real[bottom], imaginary[top] - imaginary[bottom]
        cosine, sine = twiddles[0, top], twiddles[1, top]
        next_real[2 * top] = real[top] + real[bottom]
        next_real[2 * top + 1] = round_shift(
            multiply_int32(x, cosine) - multiply_int32(y, sine), TABLE_BITS
        )
        next_imaginary[2 * top] = imaginary[top] + imaginary[bottom]
        next_imaginary[2 * top + 1] = round_shift(
            multiply_int32(x, sine) + multiply_int32(y, cosine), TABLE_BITS
        )


@jit_compile
def compute_log_mel(
    power: Int64Array, mel: Int64Array, spans: Int64Array, bands: Int64Array
) -> None:
    """Fill `bands` with the base-2 logarithms of the `mel`-weighted sums of `power`."""
    floor = (power.sum() >> RANGE_BITS) + 1
    for band in range(BAND_COUNT):
        energy = floor
        for index in range(np.uint64(spans[band, 0]), np.uint64(spans[band, 1])):
            energy += (power[index] >> WEIGHT_BITS) * mel[band, index]
        bands[band] = log2(int(energy))
