"""The first stage: a 150 Hz high-pass filter, then pre-emphasis, on a stream of samples."""

import numpy as np

from signbox.core.arrays import Int16Array, Int32Array, Int64Array
from signbox.core.jit import jit_compile
from signbox.frontend.fixed_point import round_shift
from signbox.frontend.tables import TABLE_BITS, load_tables

SAMPLE_BITS = 11
"""Fractional bits in a filtered sample, which preserve the precision of very quiet speech."""


class Filters:
    """The streaming filters, with their state between blocks."""

    def __init__(self) -> None:
        self._state: Int64Array | None = None

    def push(self, block: Int16Array) -> Int32Array:
        """Return two rows: `block` high-passed, and `block` high-passed and pre-emphasized."""
        if len(block) == 0:
            return np.empty((2, 0), np.int32)
        if self._state is None:
            # Start in the steady state for the first sample, so a DC offset causes no transient.
            self._state = np.array([block[0], 0], np.int64)
        return _filter_block(
            np.require(block, requirements=["C", "W"]), load_tables().filters, self._state
        )


@jit_compile
def _filter_block(block: Int16Array, coefficients: Int64Array, state: Int64Array) -> Int32Array:
    gain, pole, emphasis = coefficients[0] << SAMPLE_BITS, coefficients[1], coefficients[2]
    previous_input, previous_output = state[0], state[1]
    filtered = np.empty((2, len(block)), np.int32)
    for index in range(len(block)):
        output = round_shift(
            gain * (block[index] - previous_input) + pole * previous_output, TABLE_BITS
        )
        filtered[0, index] = output
        filtered[1, index] = output - round_shift(emphasis * previous_output, TABLE_BITS)
        previous_input, previous_output = block[index], output
    state[0], state[1] = previous_input, previous_output
    return filtered
