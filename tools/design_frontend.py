"""Design the front end's filters and write them, as integers, to models/frontend.json."""

import json

import numpy as np
from scipy import fft, signal

from signbox.audio.speech import FRONT_END_RATE_HZ
from signbox.core.arrays import Float64Array
from signbox.frontend.tables import (
    BAND_COUNT,
    FRAME_SIZE,
    ORDER,
    TABLE_BITS,
    TABLES_FILE,
    WEIGHT_BITS,
)

HIGH_PASS_HZ = 150
PRE_EMPHASIS = 0.95
MIN_FREQUENCY_HZ, MAX_FREQUENCY_HZ = 100, 4600
LIFTER = 22


def compute_band_edges_hz() -> Float64Array:
    """Return mel-spaced edges. Band i starts at edge i, peaks at i + 1 and ends at i + 2."""
    return np.geomspace(MIN_FREQUENCY_HZ + 700, MAX_FREQUENCY_HZ + 700, BAND_COUNT + 2) - 700


def design_tables() -> dict[str, Float64Array]:
    """Return each table of `signbox.frontend.tables.Tables` in floating point."""
    (gain, _), (_, feedback) = signal.butter(1, HIGH_PASS_HZ, "highpass", fs=FRONT_END_RATE_HZ)
    edges_hz = compute_band_edges_hz()
    bins_hz = fft.rfftfreq(FRAME_SIZE, 1 / FRONT_END_RATE_HZ)[:-1]
    mel = np.array([np.interp(bins_hz, edges_hz[i : i + 3], [0, 1, 0]) for i in range(BAND_COUNT)])
    steps = np.arange(FRAME_SIZE // 4 + 1)
    stage_steps = [steps] + [steps >> stage << stage + 1 for stage in range(7)]
    angles = 2 * np.pi * np.array(stage_steps) / FRAME_SIZE
    # Hermansky's equal-loudness curve, divided by the power response of the pre-emphasis.
    omega_squared = (2 * np.pi * edges_hz[1:-1]) ** 2
    loudness = (
        (omega_squared + 56.8e6)
        * omega_squared**2
        / ((omega_squared + 6.3e6) ** 2 * (omega_squared + 0.38e9))
    )
    loudness /= (
        abs(signal.freqz([1, -PRE_EMPHASIS], worN=edges_hz[1:-1], fs=FRONT_END_RATE_HZ)[1]) ** 2
    )
    return {
        "filters": np.array([gain, -feedback, PRE_EMPHASIS]),
        "window": signal.get_window("hamming", FRAME_SIZE, fftbins=False),
        "twiddles": np.stack([np.cos(angles), -np.sin(angles)], axis=1).reshape(-1, len(steps)),
        "mel": mel,
        "spans": np.array([np.flatnonzero(weights)[[0, -1]] + [0, 1] for weights in mel]),
        "dct": fft.dct(np.eye(BAND_COUNT), norm="ortho", axis=0)[1 : ORDER + 1] * np.log(2),
        "loudness": np.log2(loudness / loudness.max()),
        "cosines": fft.dct(np.eye(BAND_COUNT), axis=0)[: ORDER + 1] / 2,
        "lifter": 1 + LIFTER / 2 * np.sin(np.pi * np.arange(1, ORDER + 1) / LIFTER),
    }


def format_tables() -> str:
    """Return the fixed-point tables as JSON text, one table per line."""
    lines = []
    for name, table in design_tables().items():
        bits = {"mel": WEIGHT_BITS, "spans": 0}.get(name, TABLE_BITS)
        lines.append(f'"{name}": {json.dumps(np.rint(table * 2**bits).astype(int).tolist())}')
    return "{\n" + ",\n".join(lines) + "\n}\n"


if __name__ == "__main__":
    TABLES_FILE.write_text(format_tables())
