import numpy as np
import pytest

from signbox.audio.pitch import track_pitch
from signbox.frontend.low_level_speech import find_low_level_spans


def make_levels(*runs):
    """Return 10 ms levels from (duration_s, level_db) pairs."""
    return np.concatenate([np.full(round(100 * s), db, np.float32) for s, db in runs])


def test_low_level_syllables_are_found_around_loud_speech():
    levels = make_levels((0.5, 10), (0.3, 25), (0.5, 10), (1, 70), (0.5, 10), (0.3, 40), (1, 10))
    expected = np.array([(0.35, 0.9), (2.65, 3.2)])
    assert np.array(find_low_level_spans(levels)) == pytest.approx(expected, abs=0.06)


def test_echo_steady_noise_and_padding_are_not_low_level_speech():
    echo = np.linspace(70, 10, 80, dtype=np.float32)
    assert (
        find_low_level_spans(np.r_[make_levels((1, 10), (1, 70)), echo, make_levels((1, 10))]) == []
    )
    assert find_low_level_spans(make_levels((1, -66), (1, 30), (1, 70), (1, 30), (1, -66))) == []
    assert find_low_level_spans(make_levels((0.1, 10))) == []


@pytest.mark.parametrize("pitch_hz", [90, 140, 260])
def test_pitch_is_tracked_in_vowel_and_absent_in_noise(pitch_hz):
    time_s = np.arange(5000) / 10_000
    vowel = sum(np.sin(2 * np.pi * pitch_hz * k * time_s) / k for k in range(1, 8))
    assert track_pitch((3000 * vowel).astype(np.int16)) == pytest.approx(pitch_hz, rel=0.03)
    assert not track_pitch(np.random.default_rng(0).normal(0, 500, 5000).astype(np.int16)).any()
