"""Fit models/*/voice.npz: fit_voices.py SPEECH {base,tiny}.

The model is a linear discriminant of the tuning speakers, on clean and noisy excerpts of about 1 s.
"""

import random
import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import scipy.linalg

from datasets.posterior_training_set import TRAINING_NOISES
from datasets.recognition_tasks import Corpus
from signbox.backends.registry import load_model
from signbox.recognition.chunks import find_chunks
from signbox.recognition.utterance import Utterance
from signbox.recognition.verification.voices import LAYER_COUNT, get_projection_path

DATASETS = ("commands", "connected", "accents", "languages", "bank")
PROJECTION_WIDTH, SHRINKAGE, EXCERPT_FRAMES = 96, 0.1, 35


def main() -> None:
    corpus, model = Corpus(Path(sys.argv[1]), "tuning"), load_model(sys.argv[2])
    noises = [path for path in corpus.noises if path.stem in TRAINING_NOISES]
    rng, means_by_speaker = random.Random(0), defaultdict(list)
    for trial in (trial for name in DATASETS for trial in corpus.list_trials(name)):
        noisy = replace(trial, noise=rng.choice(noises), snr_db=rng.uniform(15, 35))
        for chunk in find_chunks(rng.choice([trial, trial, noisy]).load_speech()):
            utterance = Utterance(chunk, model)
            frames = np.hstack(list(utterance.encoding.layers[:LAYER_COUNT]))
            for start in range(0, max(len(frames) - EXCERPT_FRAMES, 1), EXCERPT_FRAMES):
                excerpt = slice(start, start + 2 * EXCERPT_FRAMES - 15)
                weights = utterance.compute_frame_weights(excerpt)
                means_by_speaker[trial.speaker].append(weights @ frames[excerpt] / weights.sum())
    groups = [np.array(means) for means in means_by_speaker.values() if len(means) > 1]
    centroids = np.array([group.mean(axis=0) for group in groups])
    within = np.cov(np.vstack([group - group.mean(axis=0) for group in groups]).T)
    within += SHRINKAGE * np.diag(within).mean() * np.eye(len(within))
    matrix = scipy.linalg.eigh(np.cov(centroids.T), within)[1][:, -PROJECTION_WIDTH:]
    arrays = {"centre": centroids.mean(axis=0), "matrix": matrix}
    np.savez(
        get_projection_path(model.name), **{k: v.astype(np.float16) for k, v in arrays.items()}
    )


if __name__ == "__main__":
    main()
