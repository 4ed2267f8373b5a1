"""Encoded and cached clips for training and evaluating language identification.

All languages get the same impulse responses, noises, speeds, bandwidths and synthetic voices, so
that none of these correlates with the language.
"""

import pickle
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import soxr
from tqdm import tqdm

from datasets.recognition_tasks import Corpus, Trial
from signbox.audio.speech import MODEL_RATE_HZ, Resampler, Speech
from signbox.audio.synthesis import VOICES, synthesize_speech
from signbox.backends.registry import load_language_scorer, load_model
from signbox.core.arrays import Float32Array
from signbox.recognition.chunks import find_chunks
from signbox.recognition.language.parameters import ENCODER_LAYERS
from signbox.recognition.language.scorers import NOISE
from signbox.recognition.templates.projections import VIEW_COLUMNS
from signbox.recognition.utterance import Utterance

CLEAN, NOISY, ALTERED, SYNTHESIZED = "clean", "noisy", "altered", "synthesized"


@dataclass(frozen=True)
class ClipLabel:
    """The metadata of a clip."""

    group: str
    language: str
    text: str
    speaker: str
    condition: str = CLEAN


@dataclass(frozen=True)
class EncodedClip:
    """The longest speech chunk of a recording, with the input features of each system."""

    label: ClipLabel
    duration_s: float
    is_complete: bool
    """Whether this is the recording's only chunk, and therefore covers all of the text."""
    layers: Float32Array
    frames: Float32Array
    """The `phones` projection, as stored in templates."""
    cepstra: Float32Array
    whisper_scores: dict[str, float]
    """Empty for the tiny model, which does not use Whisper."""


def load_encoded_clips(corpus: Corpus, size: str, cache_path: Path) -> list[EncodedClip]:
    """Load the clips from `cache_path`, encoding and writing them first if it does not exist."""
    if not cache_path.exists():
        model, records = load_model(size), []
        score_languages = load_language_scorer(model)
        for label, load_speech in tqdm(list(_generate_recordings(corpus)), disable=None):
            chunks = find_chunks(load_speech())
            if chunks:
                utterance = Utterance(max(chunks, key=lambda chunk: chunk.duration_s), model)
                layers = utterance.encoding.layers[
                    ENCODER_LAYERS, utterance.get_frame_range(utterance.span)
                ]
                frames = utterance.get_frames()[:, VIEW_COLUMNS["phones"]]
                arrays = (
                    layers.astype(np.float16),
                    frames.astype(np.float16),
                    utterance.cepstra.frames,
                )
                language_scores = (
                    score_languages(utterance.samples, None) if score_languages else {}
                )
                records.append(
                    (vars(label), utterance.duration_s, len(chunks) == 1, *arrays, language_scores)
                )
        cache_path.parent.mkdir(parents=True, exist_ok=True)
        cache_path.write_bytes(pickle.dumps(records))
    return [
        EncodedClip(ClipLabel(**label), *rest)
        for label, *rest in pickle.loads(cache_path.read_bytes())
    ]


def list_language_trials(corpus: Corpus, group: str) -> list[tuple[str, Trial]]:
    """Return (language, trial) pairs from the dataset `group`."""
    pairs = zip(corpus.read_manifest(group), corpus.list_all_trials(group), strict=True)
    return [(row["language"].split("-")[0], t) for row, t in pairs if corpus.has_speaker(t.speaker)]


def _generate_recordings(corpus: Corpus) -> Iterator[tuple[ClipLabel, Callable[[], Speech]]]:
    rng = random.Random(0)
    is_tuning = corpus.has_speaker("")  # the empty name hashes to the tuning split

    def add_noise(trial: Trial) -> Trial:
        room = rng.choice([None, None, None, *corpus.rooms])
        snr_db = rng.uniform(12, 25)
        return replace(trial, noise=rng.choice(corpus.noises), snr_db=snr_db, room=room)

    def generate_variants(label: ClipLabel, trial: Trial, *conditions: str) -> Iterator:
        for condition in conditions:
            speed, rate_hz = rng.choice([0.88, 0.93, 1.08, 1.15]), rng.choice([8000, MODEL_RATE_HZ])
            voice = rng.randrange(len(VOICES))
            load_speech = {
                CLEAN: trial.load_speech,
                NOISY: add_noise(trial).load_speech,
                ALTERED: partial(_resample_speech, trial, speed, rate_hz),
                SYNTHESIZED: partial(synthesize_speech, trial.text, label.language, voice),
            }[condition]
            yield replace(label, condition=condition), load_speech

    for language, trial in list_language_trials(corpus, "languages"):
        label = ClipLabel("languages", language, trial.text, trial.speaker)
        yield from generate_variants(label, trial, CLEAN, NOISY, ALTERED, SYNTHESIZED)
    for index, (_, trial) in enumerate(list_language_trials(corpus, "sentences")):
        label = ClipLabel("sentences", "en", trial.text, trial.speaker)
        yield from generate_variants(label, trial, CLEAN, (NOISY, ALTERED)[index % 2 and is_tuning])
    for group, count in (("connected", 60), ("commands", 90 * is_tuning)):
        for index, trial in enumerate(rng.sample(corpus.list_trials(group), count)):
            label = ClipLabel(group, "en", trial.text, trial.speaker)
            yield from generate_variants(label, trial, (CLEAN, CLEAN, NOISY)[index % 3])
    for index, trial in enumerate([*corpus.make_noise_trials(40), *corpus.make_cough_trials(15)]):
        yield (
            ClipLabel(NOISE, NOISE, "", f"noise {index}"),
            partial(_repeat_noise, trial, index % 4 + 2),
        )


def _resample_speech(trial: Trial, speed: float, rate_hz: int) -> Speech:
    """Simulate another vocal tract length with `speed`, and limit the bandwidth with `rate_hz`."""
    samples = soxr.resample(trial.load_speech().samples_16khz, MODEL_RATE_HZ * speed, rate_hz)
    return Resampler(rate_hz).push(samples, is_last=True)


def _repeat_noise(trial: Trial, repeat_count: int) -> Speech:
    return Speech.join(
        [
            replace(trial, seed=trial.seed + 1000 * index).load_speech()
            for index in range(repeat_count)
        ]
    )
