"""Piper neural text-to-speech, which sounds more natural than espeak-ng. For tools only."""

import functools
import json
import os
import subprocess
import zlib
from pathlib import Path

import numpy as np
import onnxruntime
import soundfile
import soxr
from huggingface_hub import hf_hub_download

from signbox.audio.speech import MODEL_RATE_HZ
from signbox.core.arrays import Float32Array
from signbox.core.paths import get_cache_directory
from signbox.core.text_normalization import normalize_letters

REPOSITORY = "rhasspy/piper-voices"
REVISION = "787e2bde51f316fdd6727dbe37b765f37c766413"
VOICES = ("ljspeech", "john", "kristin", "norman", "bryce")
_NOISE_SCALE, _LENGTH_SCALE, _DURATION_NOISE_SCALE = 0.5, 1.1, 0.5


@functools.cache
def _load_voice(voice: str) -> tuple[onnxruntime.InferenceSession, dict]:
    name = f"en/en_US/{voice}/medium/en_US-{voice}-medium.onnx"
    model, config = (
        hf_hub_download(REPOSITORY, file, revision=REVISION) for file in (name, f"{name}.json")
    )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options), json.loads(Path(config).read_bytes())


def synthesize_samples(text: str, voice: str, language: str = "en") -> Float32Array:
    """Return `text` as 16 kHz samples. Output is nondeterministic and has an English accent."""
    session, config = _load_voice(voice)
    espeak_voice = config["espeak"]["voice"] if language == "en" else language
    command = ["espeak-ng", "-q", "--ipa", "--stdin", "-v", espeak_voice]
    clauses = subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout
    phonemes = ", ".join(clauses.strip().splitlines()) + ("?" if text.endswith("?") else ".")
    id_map = config["phoneme_id_map"]
    ids = [
        n for phoneme in f"^{phonemes}" if phoneme in id_map for n in id_map[phoneme] + id_map["_"]
    ]
    inputs = {
        "input": np.array([ids + id_map["$"]]),
        "input_lengths": np.array([len(ids) + 1]),
        "scales": np.array([_NOISE_SCALE, _LENGTH_SCALE, _DURATION_NOISE_SCALE], np.float32),
    }
    samples = soxr.resample(
        session.run(None, inputs)[0].ravel(), config["audio"]["sample_rate"], MODEL_RATE_HZ
    )
    return 0.7 * samples / np.abs(samples).max()


def save_opus(path: Path, samples: Float32Array) -> None:
    """Write Ogg Opus, at about 24 kbit/s."""
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(
        path, samples, MODEL_RATE_HZ, format="OGG", subtype="OPUS", compression_level=0.93
    )


def synthesize_file(text: str, voice: str, language: str = "en") -> Path:
    """Return the path of a synthesized clip, cached so that runs are comparable."""
    path = (
        get_cache_directory()
        / "piper"
        / f"{normalize_letters(text)[:60]}-{zlib.crc32(text.encode()):x}-{voice}.ogg"
    )
    if not path.exists():
        temporary_path = path.with_suffix(f".{os.getpid()}")  # fits may run concurrently
        save_opus(temporary_path, synthesize_samples(text, voice, language))
        temporary_path.replace(path)
    return path
