import numpy as np
import pytest

from signbox.frontend.endpoint import Endpointer, speech_segments, speech_span

RATE_HZ = 10_000


def make_noise(duration_s, amplitude, seed=0):
    return np.random.default_rng(seed).normal(0, amplitude, round(duration_s * RATE_HZ))


def make_vowel(duration_s, amplitude=6000):
    times_s = np.arange(round(duration_s * RATE_HZ)) / RATE_HZ
    harmonics = sum(np.sin(2 * np.pi * 130 * k * times_s) / k for k in range(1, 8))
    return amplitude * harmonics * np.sin(np.pi * times_s / duration_s) ** 0.5


def make_silence(duration_s):
    return np.zeros(round(duration_s * RATE_HZ))


def make_clip(*segments, noise_std=0.0, dc_offset=0):
    samples = np.concatenate(segments)
    return np.rint(samples + make_noise(len(samples) / RATE_HZ, noise_std, 1) + dc_offset).astype(
        np.int16
    )


@pytest.mark.parametrize(
    ("amplitude", "noise_std", "dc_offset"),
    [(6000, 0, 0), (6000, 30, 0), (6000, 700, 0), (12, 0.3, 0), (12, 0, 0), (3000, 30, 9000)],
)
def test_word_is_detected_at_any_level(amplitude, noise_std, dc_offset):
    samples = make_clip(
        make_silence(0.5),
        make_vowel(0.4, amplitude),
        make_silence(0.6),
        noise_std=noise_std,
        dc_offset=dc_offset,
    )
    assert speech_span(samples) == pytest.approx((0.5, 0.9), abs=0.04)


@pytest.mark.parametrize(
    "samples",
    [[], [5], make_silence(2), make_silence(2) + 4000, make_noise(5, 2), make_noise(5, 4000)],
)
def test_silence_and_steady_noise_are_not_speech(samples):
    samples = make_clip(np.array(samples))
    endpointer = Endpointer()
    endpointer.push(samples)
    assert speech_span(samples) is None
    assert not endpointer.has_speech


def test_click_is_not_speech():
    assert (
        speech_span(
            make_clip(make_silence(1), make_noise(0.008, 9000), make_silence(1), noise_std=20)
        )
        is None
    )


def test_span_includes_weak_fricatives_across_closure():
    fricative = np.diff(make_noise(0.15, 60))
    samples = make_clip(
        make_silence(0.5),
        fricative,
        make_vowel(0.2),
        make_silence(0.08),
        fricative,
        make_silence(0.5),
    )
    rumble = np.convolve(make_noise(len(samples) / RATE_HZ, 25), np.ones(20), "same")
    assert speech_span(make_clip(samples + rumble)) == pytest.approx((0.5, 1.08), abs=0.03)


def test_span_covers_all_of_trimmed_clip():
    assert speech_span(make_clip(make_noise(0.06, 100), make_vowel(0.3))) == (0, 0.36)


def test_zero_padding_does_not_lower_noise_floor():
    word = make_clip(make_silence(0.5), make_vowel(0.4), make_silence(0.5), noise_std=200)
    assert speech_span(make_clip(make_silence(4), word, make_silence(4))) == pytest.approx(
        (4.5, 4.9), abs=0.04
    )


def test_segments_split_only_at_long_pauses():
    samples = make_clip(
        make_silence(1),
        make_vowel(0.3),
        make_silence(0.2),
        make_vowel(0.3),
        make_silence(8),
        make_vowel(0.4, 900),
        noise_std=20,
    )
    expected = np.array([(1, 1.8), (9.8, 10.2)])
    assert np.array(speech_segments(samples)) == pytest.approx(expected, abs=0.04)


@pytest.mark.parametrize("block_size", [7, 160, 100_000])
def test_endpointer_is_independent_of_block_size(block_size):
    samples = make_clip(make_silence(3.5), make_vowel(0.4), make_silence(0.5), noise_std=30)
    endpointer = Endpointer()
    for start in range(0, len(samples), block_size):
        endpointer.push(samples[start : start + block_size])
    assert endpointer.has_speech
    assert endpointer.silence_s == 0.49


def test_endpointer_adapts_to_steady_noise():
    endpointer = Endpointer()
    endpointer.push(make_clip(make_noise(3, 10), make_noise(8, 300)))
    assert endpointer.silence_s > 4
    noise_level = endpointer.level
    endpointer.push(make_clip(make_vowel(0.4)[:2500], noise_std=300))
    assert endpointer.silence_s == 0
    assert 0 < noise_level < endpointer.level < 1
