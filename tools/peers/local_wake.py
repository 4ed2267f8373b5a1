"""local-wake: DTW on Google's speech embedding. Importing it needs PortAudio."""

from collections.abc import Callable, Sequence

import numpy as np
from lwake.features import dtw_cosine_normalized_distance, extract_embedding_features

from peers.nearest import create_template_matcher
from signbox.audio.speech import MODEL_RATE_HZ
from signbox.core.arrays import Float32Array
from signbox.vocabulary.model import Entry

INPUT_KIND = "recordings"


def create_recognizer(entries: Sequence[Entry]) -> Callable[[Float32Array], str]:
    return create_template_matcher(entries, _extract_features, dtw_cosine_normalized_distance)


def _extract_features(samples: Float32Array) -> Float32Array:
    # The embedding window is 0.775 s long, so pad both sides to let it slide across the word.
    return extract_embedding_features(y=np.pad(samples, MODEL_RATE_HZ * 4 // 10))
