"""Signal transforms for training and benchmark clips. All take and return 16 kHz samples."""

import random
from collections.abc import Sequence

import numpy as np
import soxr
from scipy.signal import fftconvolve

from signbox.audio.speech import MODEL_RATE_HZ, Resampler, Speech
from signbox.core.arrays import Float32Array
from signbox.frontend.endpoint import speech_span


def make_speech(samples: Float32Array) -> Speech:
    return Resampler(MODEL_RATE_HZ).push(np.asarray(samples, np.float32), is_last=True)


def make_silence(duration_s: float) -> Float32Array:
    return np.zeros(round(duration_s * MODEL_RATE_HZ), np.float32)


def trim_silence(samples: Float32Array) -> Float32Array:
    speech = make_speech(samples)
    span = speech_span(speech.samples_10khz)
    return speech.crop(*span).samples_16khz if span else samples


def scale_to_level(samples: Float32Array, level_db: float) -> Float32Array:
    """Scale so that the RMS level is `level_db` relative to full scale."""
    return samples * np.float32(10 ** (level_db / 20) / np.sqrt(np.mean(samples**2) + 1e-12))


def measure_level_db(samples: Float32Array) -> float:
    return float(10 * np.log10(np.mean(samples**2) + 1e-12))


def change_speed(samples: Float32Array, factor: float) -> Float32Array:
    """Resample by `factor`, which also shifts the pitch and the formants."""
    return soxr.resample(samples, MODEL_RATE_HZ * factor, MODEL_RATE_HZ)


def limit_bandwidth(samples: Float32Array) -> Float32Array:
    return soxr.resample(soxr.resample(samples, MODEL_RATE_HZ, 8000), 8000, MODEL_RATE_HZ)


def add_reverberation(samples: Float32Array, impulse_response: Float32Array) -> Float32Array:
    response = impulse_response[np.abs(impulse_response).argmax() :][: MODEL_RATE_HZ // 2]
    return fftconvolve(samples, response)[: len(samples) + MODEL_RATE_HZ // 5]


def cut_excerpt(samples: Float32Array, sample_count: int, rng: random.Random) -> Float32Array:
    """Return `sample_count` samples from a random offset, wrapping around."""
    start = rng.randrange(len(samples))
    return samples.take(np.arange(start, start + sample_count), mode="wrap")


def add_noise(
    samples: Float32Array, noises: Sequence[Float32Array], snr_db: float, rng: random.Random
):
    """Add the sum of one excerpt from each of `noises`, `snr_db` below the mean level."""
    noise = sum(scale_to_level(cut_excerpt(source, len(samples), rng), 0) for source in noises)
    return samples + scale_to_level(noise, measure_level_db(samples) - snr_db)


def add_background_talker(
    samples: Float32Array, background: Float32Array, drop_db: float, margins_s: Sequence[float]
) -> tuple[Float32Array, tuple[float, float]]:
    """Pad by `margins_s` and mix in `background`. Return the mix and the span of `samples`."""
    padded = np.pad(samples, [round(margin_s * MODEL_RATE_HZ) for margin_s in margins_s])
    talker = scale_to_level(np.resize(background, len(padded)), measure_level_db(samples) - drop_db)
    return padded + talker, (margins_s[0], margins_s[0] + len(samples) / MODEL_RATE_HZ)


def attenuate_clause(samples: Float32Array, drop_db: float, rng: random.Random) -> Float32Array:
    """Attenuate about the first or last third of `samples`, split at an energy minimum."""
    window = np.ones(MODEL_RATE_HZ // 20)
    energy = fftconvolve(samples**2, window, "same")
    is_first = rng.random() < 0.5
    low, high = (
        round(len(samples) * fraction) for fraction in ((0.25, 0.5) if is_first else (0.5, 0.75))
    )
    split_index = low + int(energy[low:high].argmin())
    is_quiet = (np.arange(len(samples)) < split_index) == is_first
    return (samples * np.where(is_quiet, 10 ** (-drop_db / 20), 1)).astype(np.float32)
