"""MFCC and DTW from librosa, with silence trimming, cepstral mean subtraction and deltas."""

from collections.abc import Callable, Sequence

import librosa
import numpy as np

from peers.nearest import create_template_matcher
from signbox.audio.speech import MODEL_RATE_HZ
from signbox.core.arrays import Float32Array
from signbox.vocabulary.model import Entry

INPUT_KIND = "recordings"


def create_recognizer(entries: Sequence[Entry]) -> Callable[[Float32Array], str]:
    return create_template_matcher(entries, _extract_features, _compute_distance)


def _extract_features(samples: Float32Array) -> Float32Array:
    trimmed, _ = librosa.effects.trim(samples, top_db=25, frame_length=512, hop_length=160)
    options = {"n_mfcc": 13, "n_fft": 512, "hop_length": 160, "n_mels": 40}
    cepstra = librosa.feature.mfcc(y=trimmed, sr=MODEL_RATE_HZ, **options)[1:]
    cepstra -= cepstra.mean(axis=1, keepdims=True)
    return np.vstack([cepstra, librosa.feature.delta(cepstra, width=5, mode="nearest")])


def _compute_distance(query: Float32Array, template: Float32Array) -> float:
    totals = librosa.sequence.dtw(query, template, metric="cosine", backtrack=False)
    return totals[-1, -1] / sum(totals.shape)
