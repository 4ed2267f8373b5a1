"""Fit the cepstral projection, models/frontend-projection.npz, on the tuning speakers' commands.

The classes are the states of each word's HMM. The data is augmented with reverberation, noise,
frequency warping, neighboring words and synthesized speech, to make the projection invariant to
those conditions.
"""

import argparse
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import soxr
from scipy import linalg

from datasets.recognition_tasks import Corpus
from signbox.audio.speech import FRONT_END_RATE_HZ
from signbox.audio.synthesis import VOICES, synthesize_speech
from signbox.core.arrays import Float32Array, Int16Array
from signbox.frontend.features import FEATURE_KINDS
from signbox.frontend.tables import FRAME_SIZE, HOP_SIZE
from signbox.recognition.cepstral import hmm
from signbox.recognition.cepstral.features import (
    PROJECTION_FILE,
    STATIC_COUNT,
    STEP_S,
    STREAMS,
    normalize_frames,
    stack_features,
)
from signbox.recognition.cepstral.trellis import compute_expectations

ITERATION_COUNT = 3
SHRINKAGE = 0.1
WARP_FACTOR = 1.1


def scale_frequencies(samples_10khz: Int16Array, factor: float) -> Int16Array:
    """Resample so that every frequency is multiplied by `factor`."""
    return soxr.resample(samples_10khz, factor, 1)


def trim_word(samples_10khz: Int16Array) -> Int16Array:
    """Trim a word to the boundaries that it would have in connected speech."""
    stacked, _, start_s = stack_features(samples_10khz)
    start = round(start_s * FRONT_END_RATE_HZ)
    return samples_10khz[
        start + 2 * HOP_SIZE : start
        + round(stacked.shape[1] * STEP_S * FRONT_END_RATE_HZ)
        - HOP_SIZE
    ]


def stack_in_context(before: Int16Array, word: Int16Array, after: Int16Array) -> Float32Array:
    """Return the stacked frames of `word`, computed between `before` and `after`."""
    stacked, _, start_s = stack_features(np.concatenate([before, word, after]))
    frame_centers = (
        start_s + STEP_S * np.arange(stacked.shape[1])
    ) * FRONT_END_RATE_HZ + FRAME_SIZE / 2
    return stacked[:, (frame_centers >= len(before)) & (frame_centers < len(before) + len(word))]


def collect_training_data(corpus: Corpus) -> tuple[list[Int16Array], list[list[Float32Array]]]:
    """Return the clean clips, and the stacked frames of each recording, grouped by word."""
    rng, clean_clips, recordings = np.random.default_rng(0), [], defaultdict(list)
    trials = corpus.list_trials("commands")
    for trial in trials:
        clean_clips.append(trial.load_speech().samples_10khz)
        recordings[trial.text].append(clean_clips[-1])
        for room in (None, rng.choice(corpus.rooms)):
            noise, snr_db = rng.choice(corpus.noises), rng.uniform(15, 40)
            degraded = replace(trial, room=room, noise=noise, snr_db=snr_db).load_speech()
            recordings[trial.text].append(
                scale_frequencies(degraded.samples_10khz, np.exp(rng.normal(0, 0.05)))
            )
    for word, clips in recordings.items():
        clips += [
            synthesize_speech(word, "en", voice).samples_10khz for voice in range(len(VOICES))
        ] * 2
    stacks = {
        word: [stack_features(samples)[0] for samples in clips]
        for word, clips in recordings.items()
    }
    trimmed_words = [trim_word(samples) for samples in clean_clips]
    for trial, word in zip(trials, trimmed_words, strict=True):
        before, after = (
            trimmed_words[n] // 4 * 3 for n in rng.integers(len(trimmed_words), size=2)
        )
        stacks[trial.text].append(stack_in_context(before, word, after))
    return clean_clips, [[frames for frames in word if frames.shape[1]] for word in stacks.values()]


def fit_discriminants(words: list[Float32Array], occupancies: list[Float32Array]) -> Float32Array:
    """Return each stream's directions with the highest between- to within-state variance ratio."""
    total = within = sum(frames.T @ frames for frames in words).astype(np.float64)
    for frames, occupancy in zip(words, occupancies, strict=True):
        sums = occupancy @ frames
        within = within - (sums.T / (occupancy.sum(axis=1) + 1e-3)) @ sums
    within = (1 - SHRINKAGE) * within + SHRINKAGE * np.diag(np.diag(within))
    blocks = []
    for columns, stream in zip(
        (slice(STATIC_COUNT), slice(STATIC_COUNT, None)), STREAMS, strict=True
    ):
        directions = linalg.eigh(total[columns, columns], within[columns, columns])[1]
        blocks.append(directions[:, ::-1][:, : int(stream.sum())])
    return (linalg.block_diag(*blocks) * np.sqrt(sum(map(len, words)))).astype(np.float32)


def fit_projection(words: list[list[Float32Array]]) -> tuple[Float32Array, Float32Array]:
    """Return the center and the matrix, by alternating HMM alignment and discriminant analysis."""
    pooled = np.concatenate([recording for word in words for recording in word])
    center, deviation = pooled.mean(axis=0), pooled.std(axis=0)
    words = [[recording - center for recording in word] for word in words]
    # The initial matrix selects the lowest cepstra and their deltas at the center frame.
    static, dynamic = STREAMS.sum(axis=1).astype(int)
    matrix = np.diag(1 / deviation)[
        :, np.r_[:static, 3 * STATIC_COUNT : 3 * STATIC_COUNT + dynamic]
    ]
    for _ in range(ITERATION_COUNT):
        occupancies = []
        for word in words:
            recordings = [normalize_frames(recording @ matrix) for recording in word]
            model = hmm.train_word_model(recordings, STREAMS, hmm.Prior())
            emissions = model.compute_emissions(hmm.compute_moments(np.concatenate(recordings)))
            ends = np.cumsum([len(recording) for recording in recordings])
            occupancies.append(compute_expectations(emissions, model.log_transitions, ends)[0])
        matrix = fit_discriminants([np.concatenate(word) for word in words], occupancies)
    return center, matrix


def fit_warp(
    clean_clips: list[Int16Array], center: Float32Array, matrix: Float32Array, factor: float
) -> Float32Array:
    """Fit a least-squares map from each clip's frames to those of the clip warped by `factor`."""
    before, after = [], []
    for samples in clean_clips:
        (original, _, start_s), (warped, _, warped_start_s) = (
            stack_features(samples),
            stack_features(scale_frequencies(samples, factor)),
        )
        times_s = start_s + STEP_S * np.arange(original.shape[1])
        warped_indices = np.rint((times_s / factor - warped_start_s) / STEP_S).astype(int)
        valid_mask = (warped_indices >= 0) & (warped_indices < warped.shape[1])
        before.append(original[:, valid_mask])
        after.append(warped[:, warped_indices[valid_mask]])
    sources, targets = (
        normalize_frames((np.hstack(x) - center[:, None]) @ matrix) for x in (before, after)
    )
    sources = np.pad(sources, ((0, 0), (0, 0), (0, 1)), constant_values=1)
    return np.array([linalg.lstsq(*pair)[0] for pair in zip(sources, targets, strict=True)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path, help="the directory of speech sets")
    clean_clips, words = collect_training_data(Corpus(parser.parse_args().speech, "tuning"))
    fits = [
        fit_projection([[recording[k] for recording in word] for word in words])
        for k in range(len(FEATURE_KINDS))
    ]
    center, matrix = map(np.array, zip(*fits, strict=True))
    warps = np.array(
        [fit_warp(clean_clips, center, matrix, factor) for factor in (WARP_FACTOR, 1 / WARP_FACTOR)]
    )
    np.savez(PROJECTION_FILE, centre=center, matrix=matrix, warps=warps)


if __name__ == "__main__":
    main()
