"""Recognition tasks, built from directories of real speech that each have a manifest.csv.

Speakers are split in two: "tuning" for all fitting, and "aside" (held out) for reported results.
"""

import csv
import functools
import random
import re
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.signal import fftconvolve, iirpeak, lfilter

from signbox.audio.files import read_speech
from signbox.audio.speech import MODEL_RATE_HZ, Resampler, Speech
from signbox.core.arrays import Float32Array
from signbox.frontend.endpoint import speech_span
from signbox.vocabulary.model import Entry, Recording, Vocabulary
from signbox.vocabulary.storage.store import load_factory_vocabulary

COMMANDS = ("bed", "cat", "down", "eight", "five", "go", "left", "one", "right", "up")
COMMON_COMMANDS = (*COMMANDS, "happy", "zero")
"""The words of the "commands" dataset that have many recordings."""
# The Arabic set's words by their English gloss, model-written with the vowels that espeak-ng needs.
ARABIC = {
    "zero": "صِفْرْ", "one": "وَاحِدْ", "two": "إِثْنَانْ", "three": "ثَلَاثَهْ",
    "four": "أَرْبَعَهْ", "five": "خَمْسَهْ", "six": "سِتَّهْ", "seven": "سَبْعَهْ",
    "eight": "ثَمَانِيَهْ", "nine": "تِسْعَهْ", "right": "يَمِينْ", "left": "يَسَارْ",
    "up": "أَعْلَى", "down": "أَسْفَلْ", "forward": "أَمَامْ", "backward": "خَلْفْ",
    "yes": "نَعَمْ", "no": "لَا", "start": "اِبْدَأْ", "stop": "تَوَقَّفْ",
    "enable": "تَفْعِيلْ", "disable": "تَعْطِيلْ", "ok": "مُوَافِقْ", "cancel": "إِلْغَاءْ",
    "open": "فَتْحْ", "close": "إِغْلَاقْ", "zoom in": "تَكْبِيرْ", "zoom out": "تَصْغِيرْ",
    "previous": "السَّابِقْ", "next": "التَّالِي", "send": "إِرْسَالْ", "receive": "اِسْتِقْبَالْ",
    "move": "تَحْرِيكْ", "rotate": "تَدْوِيرْ", "record": "تَسْجِيلْ", "enter": "إِدْخَالْ",
    "digit": "رَقَمْ", "direction": "اِتِّجَاهْ", "options": "خِيَارَاتْ", "undo": "تَرَاجُعْ",
}  # fmt: skip


@dataclass(frozen=True)
class Trial:
    """A clip, its reference text and its augmentation. Noise only if `path` is None."""

    path: Path | None
    text: str
    speaker: str = ""
    noise: Path | None = None
    snr_db: float = 10
    """Relative to the clip's loudest 0.3 s."""
    room: Path | None = None
    seed: int = 0
    is_cough: bool = False
    following_paths: tuple[Path, ...] = ()
    """Clips that are appended without a pause."""

    def load_speech(self) -> Speech:
        if self.path and not (self.noise or self.room or self.following_paths):
            return read_speech(self.path)
        samples = (
            read_speech(self.path).samples_16khz
            if self.path
            else np.zeros(MODEL_RATE_HZ, np.float32)
        )
        if self.is_cough:
            samples = make_cough(np.random.default_rng(self.seed))
        if self.following_paths:
            words = [read_speech(path) for path in (self.path, *self.following_paths)]
            words = [word.crop(*speech_span(word.samples_10khz)) for word in words]
            samples = np.pad(Speech.join(words).samples_16khz, MODEL_RATE_HZ // 4)
        if self.room:
            response = _read_cached_samples(self.room)
            samples = fftconvolve(
                samples, response[np.abs(response).argmax() :][: MODEL_RATE_HZ // 2]
            )
        if self.noise:
            noise = _read_cached_samples(self.noise)
            start = random.Random(f"{self.path and self.path.name}{self.seed}").randrange(
                len(noise)
            )
            noise = noise.take(range(start, start + len(samples)), mode="wrap")
            window = np.full(MODEL_RATE_HZ * 3 // 10, 10 / 3 / MODEL_RATE_HZ)
            peak_power = fftconvolve(samples**2, window).max() or 1.0
            gain = np.sqrt(peak_power / np.mean(noise**2)) * 10 ** (-self.snr_db / 20)
            samples = samples + gain * noise
        samples = (0.7 * samples / np.abs(samples).max()).astype(np.float32)
        return Resampler(MODEL_RATE_HZ).push(samples, is_last=True)


@dataclass(frozen=True)
class RecognitionTask:
    """A vocabulary and its trials."""

    name: str
    entries: tuple[Entry, ...]
    trials: tuple[Trial, ...]
    only_vocabulary: bool = True
    """If false, `entries` extend the factory vocabulary and free text is allowed."""
    metric: str = "accuracy"
    """Either "accuracy" or "WER"."""


def build_vocabulary(task: RecognitionTask) -> Vocabulary:
    """Return the entries of `task`, plus the other factory entries for an open-vocabulary task."""
    factory_entries = () if task.only_vocabulary else load_factory_vocabulary().entries
    task_words = {entry.word for entry in task.entries}
    return Vocabulary(
        (*task.entries, *(entry for entry in factory_entries if entry.word not in task_words))
    )


@functools.cache
def _read_cached_samples(path: Path) -> Float32Array:
    return read_speech(path).samples_16khz


def make_cough(rng: np.random.Generator) -> Float32Array:
    """Synthesize a cough: 1 to 3 bursts of noise and glottal pulses through 3 formant filters."""
    bursts = [np.zeros(MODEL_RATE_HZ // 4)]
    centers_hz = rng.uniform([300, 1000, 2200], [800, 1900, 3600])
    for _ in range(rng.integers(1, 4)):
        time_s = np.arange(rng.integers(MODEL_RATE_HZ // 6, MODEL_RATE_HZ // 2)) / MODEL_RATE_HZ
        pulses = np.diff(
            np.floor(np.cumsum(rng.uniform(50, 450, len(time_s))) / MODEL_RATE_HZ), prepend=0
        )
        source = rng.standard_normal(len(time_s)) + rng.uniform(0, 8) * pulses
        source *= np.exp(-time_s / rng.uniform(0.03, 0.15))
        bursts.append(
            sum(lfilter(*iirpeak(hz, 3, fs=MODEL_RATE_HZ), source) / hz for hz in centers_hz)
        )
    return np.concatenate([*bursts, bursts[0]])


def make_typed_entries(words: Iterable[str], language: str = "en") -> tuple[Entry, ...]:
    return tuple(Entry(word, language) for word in words)


def make_recorded_entries(trials: Sequence[Trial], language: str = "en") -> tuple[Entry, ...]:
    return tuple(
        Entry(
            word,
            language,
            recordings=tuple(Recording(t.path, t.speaker) for t in trials if t.text == word),
        )
        for word in sorted({trial.text for trial in trials})
    )


def get_recording_number(trial: Trial) -> int:
    """Return the 1-based repetition number of `trial` for its speaker and Arabic word."""
    return int(trial.path.stem[-2:])


class Corpus:
    """One speaker split, "tuning" or "aside", of the speech datasets in a directory."""

    def __init__(self, directory: Path, split: str) -> None:
        self.directory = directory
        self._is_held_out = split == "aside"
        self.noises = sorted((directory / "noise").glob("*.flac"))
        self.rooms = sorted((directory / "rooms").glob("*.flac"))

    def read_manifest(self, name: str) -> list[dict[str, str]]:
        with (self.directory / name / "manifest.csv").open(
            newline="", encoding="utf-8"
        ) as manifest:
            return list(csv.DictReader(manifest))

    def list_all_trials(self, name: str) -> list[Trial]:
        rows = self.read_manifest(name)
        return [Trial(self.directory / name / r["path"], r["text"], r["speaker"]) for r in rows]

    def has_speaker(self, speaker: str) -> bool:
        return (zlib.crc32(speaker.encode()) % 2 == 1) == self._is_held_out

    def list_trials(self, name: str) -> list[Trial]:
        return [trial for trial in self.list_all_trials(name) if self.has_speaker(trial.speaker)]

    def make_noise_trials(self, count: int) -> list[Trial]:
        seeds = range(count * self._is_held_out, count * (self._is_held_out + 1))
        return [Trial(None, "", noise=self.noises[n % len(self.noises)], seed=n) for n in seeds]

    def make_cough_trials(self, count: int) -> list[Trial]:
        return [replace(t, is_cough=True, snr_db=35) for t in self.make_noise_trials(count)]

    def add_babble(self, trials: Iterable[Trial]) -> tuple[Trial, ...]:
        return tuple(replace(t, noise=self.directory / "noise/cafe.flac") for t in trials)

    def list_staff_trials(self, numbers: range) -> list[Trial]:
        arabic = self.list_all_trials("arabic")
        return [t for t in arabic if int(t.speaker) <= 5 and get_recording_number(t) in numbers]

    def list_unenrolled_trials(self) -> tuple[Trial, ...]:
        return tuple(t for t in self.list_trials("arabic") if int(t.speaker) > 5)

    def build_tasks(self) -> dict[str, RecognitionTask]:
        """Return the standard tasks by name."""
        clips = self.list_trials("commands")
        known = [t for t in clips if t.text in COMMANDS]
        others = [replace(t, text="") for t in clips if t.text not in COMMANDS]
        negative_count = len(known) // 10
        commands = (
            *known,
            *random.Random(0).sample(others, negative_count),
            *self.make_noise_trials(negative_count),
        )
        far_field = tuple(
            replace(
                t, room=self.rooms[index % len(self.rooms)], noise=self.noises[index % 5], snr_db=20
            )
            for index, t in enumerate(commands)
        )
        unenrolled = self.list_unenrolled_trials()
        recorded_entries = make_recorded_entries(self.list_staff_trials(range(1, 2)))
        # Only five speakers have repeated recordings. The first two speakers are for tuning.
        staff = [
            t
            for t in self.list_staff_trials(range(4, 6))
            if (int(t.speaker) > 2) == self._is_held_out
        ]
        arabic_trials = tuple(replace(t, text=ARABIC[t.text]) for t in unenrolled)
        large_words = (self.directory / "words564/vocabulary.csv").read_text().splitlines()[1:]
        connected_words = sorted(
            {word for t in self.list_all_trials("connected") for word in t.text.split()}
        )
        sentences = tuple(self.list_trials("sentences"))
        long_words = {
            word
            for t in self.list_all_trials("sentences")
            for word in re.findall(r"\w{7,}", t.text)
        }
        names = {word for t in sentences for word in re.findall(r"(?<=\w )[A-Z]\w{3,}", t.text)}
        terms = make_typed_entries(
            sorted({word.lower(): word for word in sorted(long_words | names)}.values())
        )
        tasks = (
            RecognitionTask("commands", make_typed_entries(COMMANDS), commands),
            RecognitionTask(
                "commands in noise", make_typed_entries(COMMANDS), self.add_babble(commands)
            ),
            RecognitionTask("commands across a room", make_typed_entries(COMMANDS), far_field),
            RecognitionTask(
                "large vocabulary",
                make_typed_entries(large_words),
                tuple(self.list_all_trials("words564")),
            ),
            RecognitionTask("strangers", recorded_entries, unenrolled),
            RecognitionTask(
                "staff", make_recorded_entries(self.list_staff_trials(range(1, 4))), tuple(staff)
            ),
            RecognitionTask(
                "typed Arabic", make_typed_entries(ARABIC.values(), "ar"), arabic_trials
            ),
            RecognitionTask(
                "connected",
                make_typed_entries(connected_words),
                tuple(self.list_trials("connected")),
                metric="WER",
            ),
            RecognitionTask("sentences", (), sentences, False, "WER"),
            RecognitionTask("site terms", terms, sentences, False, "WER"),
            RecognitionTask("open words", (), tuple(clips), False),
            RecognitionTask("open long words", (), tuple(self.list_all_trials("words564")), False),
            RecognitionTask("open noise", (), tuple(self.make_noise_trials(200)), False),
            RecognitionTask("open coughs", (), tuple(self.make_cough_trials(100)), False),
            RecognitionTask("open recorded", recorded_entries, unenrolled, False),
        )
        return {task.name: task for task in tasks}
