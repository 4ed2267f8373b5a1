"""Synthesized speech for tests, and a writer for common audio formats."""

import av
import numpy as np
import soundfile
import soxr

from signbox.audio.files import read_speech
from signbox.audio.speech import MODEL_RATE_HZ, Resampler
from signbox.core.paths import FACTORY_VOCABULARY, MODELS_DIRECTORY


def load_sentence(name):
    return read_speech(MODELS_DIRECTORY / "demo" / f"{name}.opus").samples_16khz


def get_recording_path(word, voice="kristin"):
    return FACTORY_VOCABULARY / "recordings" / word / f"{voice}.ogg"


def load_word(text, voice="kristin"):
    return read_speech(get_recording_path(text, voice)).samples_16khz


def make_silence(duration_s):
    return np.zeros(round(duration_s * MODEL_RATE_HZ), np.float32)


def make_speech(*segments):
    return Resampler(MODEL_RATE_HZ).push(np.concatenate(segments).astype(np.float32), is_last=True)


def save_audio(path, samples, rate_hz=MODEL_RATE_HZ, subtype=None):
    samples = soxr.resample(samples, MODEL_RATE_HZ, rate_hz)
    if path.suffix != ".m4a":
        soundfile.write(path, samples, rate_hz, subtype)
        return path
    with av.open(str(path), "w") as container:
        stream = container.add_stream("aac", rate=rate_hz, layout="mono")
        frame = av.AudioFrame.from_ndarray(samples[None], format="fltp", layout="mono")
        frame.rate = rate_hz
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return path
