"""Clips with phone labels for fit_posteriors.py, from the tuning speakers and synthetic voices.

The real datasets have a small vocabulary, so Piper and espeak-ng add rare words, invented words,
digit strings and other languages. The voices john and ljspeech, two of the noises, and half of the
tuning speakers in the smaller datasets are held out for the benchmarks and for the classifiers that
are fitted on the network's output.
"""

import random
import re
import zlib
from collections.abc import Iterator, Sequence

import numpy as np

from datasets import augmentation, piper
from datasets.recognition_tasks import Corpus, make_cough
from signbox.audio.files import read_speech
from signbox.audio.speech import MODEL_RATE_HZ
from signbox.audio.synthesis import VOICES, synthesize_speech
from signbox.core.arrays import Float32Array
from signbox.recognition.phonetic.pronunciation import (
    load_pronunciations,
    look_up_phones,
    split_words,
)

TRAINING_VOICES = ("kristin", "norman", "bryce")
TRAINING_NOISES = ("boiler", "cafe", "train")
DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_NUMBERS = """oh ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen
    twenty thirty forty fifty sixty seventy eighty ninety hundred thousand point"""
_PREFIXES = ("in", "un", "non", "dis", "hypo", "hyper", "re", "pre", "de", "anti")
_FOREIGN_LANGUAGES = ("fr", "de", "hi", "es", "it", "pt", "nl", "ru")
_REAL_COPY_COUNT = 3
_PIPER_CLIP_COUNT = 2000
_ESPEAK_CLIP_COUNT = 500
_FOREIGN_CLIP_COUNT = 700
_DIGIT_STRING_COUNT = 300


def is_network_speaker(speaker: str) -> bool:
    """Return whether the network is trained on `speaker`'s clips in the smaller sets."""
    return zlib.crc32(speaker.encode()) % 4 == 0


def label_phones(text: str, language: str = "en") -> str:
    words = split_words(text)
    phones = look_up_phones(words, language)
    labels = [phones[word] for word in words]
    for index, word in enumerate(words):
        neighbors = words[max(index - 1, 0) : index] + words[index + 1 : index + 2]
        if language == "en" and word == "a" and any(len(other) == 1 for other in neighbors):
            labels[index] = "e"  # the letter
    return "".join(labels)


class PosteriorTrainingSet:
    """Iterates over (samples, phones), with augmentation applied."""

    def __init__(self, corpus: Corpus, sentences: Sequence[str]) -> None:
        self._corpus, self._rng = corpus, random.Random(0)
        self._sentences = [s for s in sentences if re.fullmatch(r"[A-Za-z' ,.?]{12,70}", s)]
        self._words = [word for word in load_pronunciations() if len(word) > 2]
        self._noises = [
            read_speech(p).samples_16khz for p in corpus.noises if p.stem in TRAINING_NOISES
        ]
        self._rooms = [read_speech(path).samples_16khz for path in corpus.rooms]
        talkers = self._rng.sample(corpus.list_trials("accents-training"), 60)
        self._talkers = [read_speech(trial.path).samples_16khz for trial in talkers]

    def __iter__(self) -> Iterator[tuple[Float32Array, str]]:
        for samples, phones in self._read_real_clips():
            yield samples, phones
            yield from ((self._augment(samples), phones) for _ in range(_REAL_COPY_COUNT - 1))
        for samples, phones in (*self._synthesize_clips(), *self._join_digits()):
            yield self._augment(samples), phones
        yield from ((samples, "") for samples in self._make_non_speech())

    def _read_real_clips(self) -> Iterator[tuple[Float32Array, str]]:
        corpus = self._corpus
        for name in ("bank-training", "accents-training", "connected", "commands", "languages"):
            for row, trial in zip(
                corpus.read_manifest(name), corpus.list_all_trials(name), strict=True
            ):
                use_all_speakers = name.endswith("training") or row["language"] != "en"
                is_used = corpus.has_speaker if use_all_speakers else is_network_speaker
                if is_used(trial.speaker):
                    yield (
                        read_speech(trial.path).samples_16khz,
                        label_phones(trial.text, row["language"]),
                    )

    def _synthesize_clips(self) -> Iterator[tuple[Float32Array, str]]:
        rng = random.Random(1)  # independent of the augmentation, so that Piper's cache is hit
        for index in range(_PIPER_CLIP_COUNT + _ESPEAK_CLIP_COUNT):
            text = self._make_text(rng)
            if index < _PIPER_CLIP_COUNT:
                speech = read_speech(piper.synthesize_file(text, rng.choice(TRAINING_VOICES)))
            else:
                speech = synthesize_speech(text, "en", rng.randrange(len(VOICES)))
            yield speech.samples_16khz, label_phones(text)
        rows = self._corpus.read_manifest("languages")
        for index in range(_FOREIGN_CLIP_COUNT):
            language = rng.choice(_FOREIGN_LANGUAGES[:3] * 2 + _FOREIGN_LANGUAGES)
            language_rows = [
                r
                for r in rows
                if r["language"] == language and self._corpus.has_speaker(r["speaker"])
            ]
            words = [word for row in language_rows for word in split_words(row["text"])]
            if words:
                text = " ".join(rng.choices(words, k=rng.randint(1, 6)))
                if index % 2:
                    speech = read_speech(
                        piper.synthesize_file(text, rng.choice(TRAINING_VOICES), language)
                    )
                else:
                    speech = synthesize_speech(text, language, rng.randrange(len(VOICES)))
                yield speech.samples_16khz, label_phones(text, language)

    def _make_text(self, rng: random.Random) -> str:
        kind = rng.random()
        if kind < 0.1:
            numbers = rng.choices([*DIGITS, *_NUMBERS.split()], k=rng.randint(2, 6))
            return " ".join(word for word in numbers for _ in range(rng.choice([1, 1, 1, 2, 3])))
        if kind < 0.3:
            return self._make_word(rng)
        if kind < 0.5:
            return " ".join(self._make_word(rng) for _ in range(rng.randint(2, 5)))
        words = rng.choice(self._sentences).split()
        for _ in range(rng.randint(0, 2)):
            words[rng.randrange(len(words))] = self._make_word(rng)
        return " ".join(words)

    def _make_word(self, rng: random.Random) -> str:
        """Return a real word, one with a prefix, or a blend of two."""
        first, second = rng.choices(self._words, k=2)
        kind = rng.random()
        if kind < 0.1:
            return rng.choice(_PREFIXES) + first
        if kind < 0.5:
            return (first[: rng.randint(2, 5)] + second[-rng.randint(3, 5) :]).replace("'", "")
        return first

    def _join_digits(self) -> Iterator[tuple[Float32Array, str]]:
        rng, clips = self._rng, self._corpus.list_trials("commands")
        digits = [t for t in clips if t.text in DIGITS and is_network_speaker(t.speaker)]
        for _ in range(_DIGIT_STRING_COUNT):
            selected = [
                t for t in rng.sample(digits, 3) for _ in range(rng.choice([1, 1, 2, 3, 4]))
            ]
            segments = []
            for trial in selected:
                word = augmentation.trim_silence(read_speech(trial.path).samples_16khz)
                word = augmentation.change_speed(word, rng.uniform(0.95, 1.2))
                gap = augmentation.make_silence(rng.uniform(0, 0.2))
                segments += [augmentation.scale_to_level(word, -25), gap]
            yield np.concatenate(segments), label_phones(" ".join(trial.text for trial in selected))

    def _make_non_speech(self) -> Iterator[Float32Array]:
        rng = self._rng
        for seed in range(150):
            yield self._augment(make_cough(np.random.default_rng(seed + 1000)))
            yield augmentation.cut_excerpt(rng.choice(self._noises), rng.randint(8000, 40_000), rng)
            time_s = np.arange(rng.randint(2000, 12_000)) / MODEL_RATE_HZ
            beep = np.sin(2 * np.pi * rng.uniform(200, 3000) * time_s).astype(np.float32)
            yield self._augment(np.tile(np.pad(beep, 1500), rng.randint(1, 3)))

    def _augment(self, samples: Float32Array) -> Float32Array:
        rng = self._rng
        samples = augmentation.change_speed(samples, rng.uniform(0.87, 1.15))
        samples = np.pad(
            samples, [rng.choice([0, 0, 0, rng.randrange(MODEL_RATE_HZ)]) for _ in "ab"]
        )
        if rng.random() < 0.2:
            samples = augmentation.add_reverberation(samples, rng.choice(self._rooms))
        if rng.random() < 0.6:
            is_babble = rng.random() < 0.3
            noises = rng.sample(self._talkers, 6) if is_babble else [rng.choice(self._noises)]
            samples = augmentation.add_noise(samples, noises, rng.uniform(6, 30), rng)
        return augmentation.limit_bandwidth(samples) if rng.random() < 0.15 else samples
