"""Fit the projections in models/*/views.npz: fit_views.py SPEECH [--size tiny].

Pairs of clips with the same text are aligned frame by frame. Linear discriminant analysis then
keeps the directions in which paired frames agree. Training uses only the tuning speakers and
excludes the words of the isolated-word tasks, so those tasks measure unseen words.
"""

import argparse
import itertools
import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import scipy.linalg
from sklearn.linear_model import Ridge
from tqdm import tqdm

from datasets.recognition_tasks import COMMON_COMMANDS, Corpus, Trial
from signbox.audio.speech import Speech
from signbox.audio.synthesis import VOICES, synthesize_speech
from signbox.backends.protocol import FullModel
from signbox.backends.registry import load_model
from signbox.core.arrays import Float32Array, Int64Array
from signbox.core.memory_profile import MODEL_SIZES
from signbox.frontend.endpoint import speech_segments
from signbox.recognition.cepstral.features import normalize_frames
from signbox.recognition.chunks import SpeechChunk
from signbox.recognition.templates.projections import (
    VIEW_WIDTHS,
    get_projections_path,
    project_layers,
    stack_context,
    stack_layers,
)
from signbox.recognition.templates.warping_path import find_warping_path
from signbox.recognition.utterance import Utterance
from signbox.vocabulary.storage.store import load_factory_vocabulary

# Added to the covariance of the differences, as a multiple of its mean variance. A higher value
# preserves phones that are absent from the training pairs, which other languages require.
SHRINKAGE = {"phones": 0.4, "sound": 10.0}
RIDGE_PENALTY = 0.1  # per frame, for the map from espeak-ng to human speech


def generate_clip_groups(corpus: Corpus) -> Iterator[list[Speech]]:
    """Yield clips with the same text: the anchor, espeak-ng's, then others to pair with it."""
    counter = itertools.count()

    def make_group(trial, language="en"):
        index = next(counter)
        room = corpus.rooms[index % len(corpus.rooms)] if index % 4 == 0 else None
        noisy = replace(trial, noise=corpus.noises[index % len(corpus.noises)], room=room, seed=1)
        return [
            trial.load_speech(),
            synthesize_speech(trial.text, language, index % len(VOICES)),
            noisy.load_speech(),
        ]

    for name in ("sentences", "languages", "connected"):
        for row, trial in zip(
            corpus.read_manifest(name), corpus.list_all_trials(name), strict=True
        ):
            is_supported = row["language"] in ("en", "fr", "de", "hi")
            if corpus.has_speaker(trial.speaker) and is_supported and len(trial.text) < 200:
                yield make_group(trial, row["language"])
    by_word = defaultdict(list)
    for trial in corpus.list_trials("commands"):
        by_word[trial.text].append(trial)
    for word, recordings in by_word.items():
        if word not in COMMON_COMMANDS:
            for recording, other in zip(recordings, recordings[1:] + recordings[:1], strict=True):
                yield [*make_group(recording), other.load_speech()]
    # The speech datasets have few distinct isolated words, so add the factory vocabulary's.
    for entry in load_factory_vocabulary().entries:
        if entry.word not in COMMON_COMMANDS:
            recording = entry.recordings[zlib.crc32(entry.word.encode()) % len(entry.recordings)]
            yield make_group(Trial(recording.path, entry.word))


def match_frames(costs: Float32Array) -> Int64Array:
    """Return the diagonal steps of the minimum-cost warping path through `costs`."""
    path = find_warping_path(costs)
    return path[np.diff(path, axis=0, prepend=-1).all(axis=1)]


def encode_layers(speech: Speech, model: FullModel) -> Float32Array:
    segments = speech_segments(speech.samples_10khz) or [(0.0, speech.duration_s)]
    utterance = Utterance(SpeechChunk(speech, segments), model)
    return utterance.encoding.layers[:, utterance.get_frame_range(utterance.span)].astype(
        np.float16
    )


def fit_discriminants(
    pairs: list[tuple[Float32Array, Float32Array]], view: str
) -> tuple[Float32Array, Float32Array]:
    first, second = (np.concatenate(side, dtype=np.float32) for side in zip(*pairs, strict=True))
    means, differences = (first + second) / 2, first - second
    center = means.mean(axis=0)
    means -= center
    within, width = differences.T @ differences, len(center)
    within += SHRINKAGE[view] * np.trace(within) / width * np.eye(width, dtype=np.float32)
    index_range = [width - VIEW_WIDTHS[view], width - 1]
    ratios, directions = scipy.linalg.eigh(means.T @ means, within, subset_by_index=index_range)
    directions *= ratios**-0.25  # half-whitening, so that a few directions do not dominate
    return center, directions / (means[::50] @ directions).std()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path)
    parser.add_argument("--size", choices=MODEL_SIZES, default="base")
    arguments = parser.parse_args()
    model = load_model(arguments.size)
    clips = [
        [encode_layers(speech, model) for speech in group]
        for group in tqdm(generate_clip_groups(Corpus(arguments.speech, "tuning")), disable=None)
    ]
    # The second-to-last layer is the best single layer for frame alignment.
    center = np.concatenate([group[0][-2] for group in clips], dtype=np.float32).mean(axis=0)
    aligned, synthesized = [], []
    for first, *others in clips:
        for other in others:
            path = match_frames(
                1 - normalize_frames(first[-2] - center) @ normalize_frames(other[-2] - center).T
            )
            aligned.append((first[:, path[:, 0]], other[:, path[:, 1]]))
            if other is others[0]:
                synthesized.append((aligned[-1][0], other, path[:, 1]))
    arrays = {}
    for view in VIEW_WIDTHS:
        pairs = [
            (stack_layers(a, model.name, view), stack_layers(b, model.name, view))
            for a, b in aligned
        ]
        arrays[f"{view}_centre"], arrays[view] = fit_discriminants(pairs, view)
    human_frames = [project_layers(layers, model.name, arrays) for layers, _, _ in synthesized]
    espeak_frames = [
        stack_context(project_layers(layers, model.name, arrays))[indices]
        for _, layers, indices in synthesized
    ]
    ridge = Ridge(RIDGE_PENALTY * sum(map(len, espeak_frames)), fit_intercept=False)
    arrays["person"] = ridge.fit(
        np.concatenate(espeak_frames), np.concatenate(human_frames)
    ).coef_.T
    np.savez_compressed(
        get_projections_path(model.name), **{k: v.astype(np.float16) for k, v in arrays.items()}
    )


if __name__ == "__main__":
    main()
