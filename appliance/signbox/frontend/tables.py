"""The front end's sizes, and the integer tables that tools/design_frontend.py generates."""

import json
from functools import cache
from typing import NamedTuple

import numpy as np

from signbox.audio.speech import FRONT_END_RATE_HZ
from signbox.core.arrays import Int64Array
from signbox.core.paths import MODELS_DIRECTORY

TABLES_FILE = MODELS_DIRECTORY / "frontend.json"

FRAME_SIZE = 256
HOP_SIZE = 100
FRAMES_PER_S = FRONT_END_RATE_HZ // HOP_SIZE
BAND_COUNT = 24
ORDER = 12
"""The LPC order, and the number of cepstra of each kind."""

TABLE_BITS = 20
"""Fractional bits in every table except `mel` and `spans`."""
WEIGHT_BITS = 12
"""Fractional bits in `mel`."""


class Tables(NamedTuple):
    """Fixed-point coefficients."""

    filters: Int64Array
    """The high-pass filter's gain and pole, then the pre-emphasis."""
    window: Int64Array
    twiddles: Int64Array
    """Alternating cosine and sine rows: one pair for the real-FFT split, then one per stage."""
    mel: Int64Array
    """Each band's weight on each bin of the spectrum."""
    spans: Int64Array
    """Each band's first bin, and the one after its last."""
    dct: Int64Array
    """The matrix from base-2 log band energies to cepstra in nepers."""
    loudness: Int64Array
    """The base-2 logarithm of the equal-loudness weight of each band."""
    cosines: Int64Array
    """The matrix from band loudness to autocorrelation."""
    lifter: Int64Array
    """Weights that equalize the magnitudes of the cepstra."""


@cache
def load_tables() -> Tables:
    stored = json.loads(TABLES_FILE.read_bytes())
    return Tables(**{name: np.array(table, np.int64) for name, table in stored.items()})
