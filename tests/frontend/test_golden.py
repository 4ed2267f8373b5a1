"""Bit-exact output on every CPU. Needs only numpy, numba and soxr, and also runs as a script."""

import hashlib

import numpy as np

from signbox.frontend.endpoint import speech_segments
from signbox.frontend.features import extract_features


def make_test_signal():
    """Return silence, resonant pulses that grow until they clip, then noise. Integer-only."""
    samples, seed, y1, y2 = [0] * 500, 1, 0, 0
    for index in range(14_000):
        seed = (seed * 1103515245 + 12345) % 2**31
        pulse = (index - 4000) * 6 if 4000 < index < 9000 and index % 83 == 0 else 0
        y1, y2 = pulse + (seed >> 27) - 8 + (y1 * 27 - y2 * 15) // 16, y1
        samples.append(max(-32768, min(32767, y1)))
    return np.array(samples, np.int16)


def test_front_end_matches_golden_digest():
    frames = extract_features(make_test_signal())
    arrays = (frames.features, frames.reflection, frames.energy)
    digest = hashlib.sha256(b"".join(array.astype("<i4").tobytes() for array in arrays))
    assert digest.hexdigest() == "22862d1c9519426403829f56b4e58dc77b653bcc3339a6ae75f127e34006dff0"
    assert speech_segments(make_test_signal()) == [(0.45, 0.97)]


if __name__ == "__main__":
    test_front_end_matches_golden_digest()
    print("The front end gives the expected bits.")
