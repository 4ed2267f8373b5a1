"""Nearest-neighbor classifier for the template peers: returns the nearest recording's word."""

from collections.abc import Callable, Sequence

from signbox.audio.files import read_speech
from signbox.core.arrays import Float32Array
from signbox.vocabulary.model import Entry


def create_template_matcher(
    entries: Sequence[Entry],
    extract_features: Callable[[Float32Array], Float32Array],
    compute_distance: Callable[[Float32Array, Float32Array], float],
) -> Callable[[Float32Array], str]:
    templates = [
        (entry.word, extract_features(read_speech(recording.path).samples_16khz))
        for entry in entries
        for recording in entry.recordings
    ]

    def recognize_samples(samples: Float32Array) -> str:
        query = extract_features(samples)
        return min(templates, key=lambda template: compute_distance(query, template[1]))[0]

    return recognize_samples
