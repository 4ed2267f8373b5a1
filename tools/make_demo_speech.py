"""Synthesize the sentences in models/demo/manifest.csv, and the warm-up speech."""

import csv

import numpy as np

from datasets import piper
from signbox.audio.files import read_speech
from signbox.audio.speech import MODEL_RATE_HZ
from signbox.core.paths import MODELS_DIRECTORY

if __name__ == "__main__":
    with (MODELS_DIRECTORY / "demo/manifest.csv").open(newline="") as manifest:
        for row in csv.DictReader(manifest):
            samples = np.pad(
                piper.synthesize_samples(row["text"], row["speaker"]), MODEL_RATE_HZ // 5
            )
            piper.save_opus(MODELS_DIRECTORY / "demo" / row["path"], samples)
    # Raw samples, so that the daemon does not have to load FFmpeg.
    np.save(
        MODELS_DIRECTORY / "warm-up.npy",
        read_speech(MODELS_DIRECTORY / "demo/2-name.opus").samples_16khz.astype(np.float16),
    )
