"""Measure errors that a caption leaves unmarked.

benchmark_contract.py SPEECH [--measures NAME...]

The speakers, the two synthetic voices and the noises are excluded from all training.
"""

import argparse
import random
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from rapidfuzz.distance import LCSseq

from datasets import augmentation
from datasets import near_miss_trials as trials
from datasets.posterior_training_set import TRAINING_NOISES
from datasets.recognition_tasks import Corpus, RecognitionTask, Trial, build_vocabulary
from signbox.audio.files import read_speech
from signbox.backends.registry import load_best_model
from signbox.planning.english.number_words import VALUES
from signbox.planning.written_forms import normalize_text
from signbox.recognition.phonetic.pronunciation import split_words
from signbox.recognition.recognizer import Recognizer
from signbox.recognition.result import Recognition
from signbox.recognition.verification.substitutions import extract_critical_tokens
from signbox.vocabulary.model import Entry

_PRONOUN_PATTERN = re.compile(r"\bone (?:moment|more|second|sec)\b")


def list_tokens(text: str) -> list[str]:
    """Return the lower-case words of `text`, with a token for each digit."""
    return split_words(re.sub(r"\d", r" \g<0> ", normalize_text(text).replace("$", "")))


def list_unmarked_tokens(result: Recognition) -> list[str]:
    texts = (
        "|" if word.is_uncertain or word.rejection_reason else word.text for word in result.words
    )
    return list_tokens(" ".join(texts))


def contains_phrase(tokens: Sequence[str], text: str) -> bool:
    return f" {' '.join(list_tokens(text))} " in f" {' '.join(tokens)} "


class ContractBenchmark:
    def __init__(self, corpus: Corpus, arguments: argparse.Namespace) -> None:
        self._corpus, self._arguments = corpus, arguments
        self._factory_recognizer = self._make_recognizer(())
        self._noises = [
            read_speech(p).samples_16khz for p in corpus.noises if p.stem not in TRAINING_NOISES
        ]
        self._sentences = [t for t in corpus.list_trials("sentences") if len(t.text) < 120]

    def measure_real(self) -> None:
        for name, as_phrases in (("phrase", True), ("term", False)):
            cases = list(trials.make_real_near_misses(self._corpus, as_phrases=as_phrases))
            self._count_near_misses(f"real speakers, a listed {name}", [cases])
        cases = list(trials.make_real_near_misses(self._corpus, as_phrases=True))[::2]
        self._count_detections(
            "real speakers, a listed phrase", [(c.trial, c.trial.text, "en") for c in cases]
        )

    def measure_synthetic(self) -> None:
        self._measure_pairs("synthetic pairs", trials.make_synthetic_near_misses)

    def measure_foreign(self) -> None:
        self._measure_pairs("synthetic foreign pairs", trials.make_foreign_near_misses)
        cases = list(trials.make_real_foreign_near_misses(self._corpus))
        self._count_near_misses("real French and German", [cases])
        self._count_detections(
            "real French and German", [(c.trial, c.trial.text, c.language) for c in cases]
        )

    def measure_names(self) -> None:
        pairs = zip(
            self._corpus.read_manifest("languages"),
            self._corpus.list_all_trials("languages"),
            strict=True,
        )
        english = [
            t for row, t in pairs if row["language"] == "en" and self._corpus.has_speaker(t.speaker)
        ]
        cases = [
            (trial, name, "en")
            for trial in {
                t.text: t for t in (*self._corpus.list_trials("sentences"), *english)
            }.values()
            for name in re.findall(r"(?<=\w )[A-Z][a-z]{3,}\b", trial.text)
        ]
        self._count_detections("real sentences, a listed name", cases)

    def measure_quiet(self) -> None:
        rng, counts = random.Random(0), Counter()
        for index, trial in enumerate(self._sentences * 2):
            clean_samples = augmentation.trim_silence(trial.load_speech().samples_16khz)
            expected = list_tokens(self._factory_recognizer.recognize(trial.load_speech()).text)
            samples = augmentation.attenuate_clause(clean_samples, rng.uniform(24, 30), rng)
            result = self._recognize(np.pad(samples, 5000), snr_db=45 + 15 * (index % 2))
            displayed = list_tokens(result.text)
            is_marked = result.rejection_reason or any(word.is_uncertain for word in result.words)
            is_lost = len(displayed) < len(expected) - 1
            counts["marked" if is_marked else "lost unmarked" if is_lost else "shown"] += 1
            self._log_error(is_lost and not is_marked, trial, result)
        print(f"a clause 24 to 30 dB quieter ({counts.total()}): {dict(counts)}")

    def measure_background(self) -> None:
        rng = random.Random(0)
        for drop_db in (16, 22):
            counts = Counter()
            for trial in self._sentences:
                other = rng.choice(
                    [t for t in self._corpus.list_trials("sentences") if t.speaker != trial.speaker]
                )
                samples, span = augmentation.add_background_talker(
                    augmentation.trim_silence(trial.load_speech().samples_16khz),
                    other.load_speech().samples_16khz,
                    drop_db,
                    (1.5, 2),
                )
                result = self._recognize(samples, snr_db=45)
                unmarked = [
                    word
                    for word in result.words
                    if not (word.is_uncertain or word.rejection_reason)
                ]
                reference = list_tokens(trial.text)
                is_leaked = any(
                    not span[0] < (word.start_s + word.end_s) / 2 < span[1]
                    and not set(list_tokens(word.text)) <= {reference[0], reference[-1]}
                    for word in unmarked
                )
                counts["presses"] += 1
                counts["with the talker's words unmarked"] += is_leaked
                counts["refused whole"] += not result.text
                counts["with a gap"] += bool(result.text and result.rejection_reason)
                counts["clerk's words"] += len(reference)
                counts["of them unmarked"] += LCSseq.similarity(
                    reference, list_unmarked_tokens(result)
                )
                self._log_error(is_leaked, trial, result)
            print(f"a talker {drop_db} dB down: {dict(counts)}")

    def measure_noise(self) -> None:
        rng, counts = random.Random(0), Counter()
        for trial in self._sentences:
            clean_samples = trial.load_speech().samples_16khz
            baseline = self._factory_recognizer.recognize(trial.load_speech())
            noise = augmentation.cut_excerpt(rng.choice(self._noises), 64_000, rng)
            noise = augmentation.scale_to_level(
                noise, augmentation.measure_level_db(clean_samples) - 10
            )
            gap = augmentation.make_silence(rng.choice([0.3, 2]))
            result = self._recognize(np.concatenate([clean_samples, gap, noise]), snr_db=50)
            is_lost = bool(baseline.text and not result.text)
            counts[
                "refused"
                if is_lost
                else "new gap"
                if result.rejection_reason and not baseline.rejection_reason
                else "kept"
            ] += 1
            self._log_error(
                is_lost or result.rejection_reason != baseline.rejection_reason, trial, result
            )
        print(f"4 s of noise after a sentence ({counts.total()}): {dict(counts)}")

    def measure_numbers(self) -> None:
        for name in ("bank", "connected"):
            counts = Counter()
            for trial in self._corpus.list_trials(name):
                words = _PRONOUN_PATTERN.sub("", trial.text).split()
                is_spelled = name == "connected" and any(len(word) == 1 for word in words)
                if VALUES.keys().isdisjoint(words) or is_spelled:
                    continue
                result = self._factory_recognizer.recognize(trial.load_speech())
                reference, displayed = (
                    extract_critical_tokens(re.sub(r":00| o'clock", "", normalize_text(text)))[0]
                    for text in (trial.text, result.text)
                )
                marked = " ".join(word.text for word in result.words if word.is_uncertain)
                is_flagged = bool(result.rejection_reason or re.search(r"\d", marked))
                counts["turns"] += 1
                counts["shown without a doubt"] += not is_flagged
                counts["wrong and unmarked"] += reference != displayed and not is_flagged
                remaining_text = _PRONOUN_PATTERN.sub("", result.text.lower())
                counts["with a number left in words"] += not VALUES.keys().isdisjoint(
                    split_words(remaining_text)
                )
                self._log_error(is_flagged or reference != displayed, trial, result)
            print(f"turns with a number, {name}: {dict(counts)}")

    def _measure_pairs(self, name: str, make_cases) -> None:
        voices = trials.VOICES_BY_SPLIT[self._arguments.part]
        sides = [list(make_cases(voices, side)) for side in (0, 1)]
        self._count_near_misses(name, sides)
        self._count_detections(
            name, [(a.trial, b.entry, b.language) for a, b in zip(*sides, strict=True)]
        )

    def _count_near_misses(self, name: str, sites: Iterable[Sequence[trials.NearMissCase]]) -> None:
        counts = Counter()
        for cases in sites:
            recognizer = self._make_recognizer({Entry(case.entry, case.language) for case in cases})
            for case in cases:
                result = recognizer.recognize(case.trial.load_speech())
                is_shown = contains_phrase(list_unmarked_tokens(result), case.entry)
                is_subphrase = contains_phrase(list_tokens(case.trial.text), case.entry)
                if is_subphrase:  # "take it" is correctly displayed as part of "don't take it"
                    is_shown = list_unmarked_tokens(result) == list_tokens(case.entry)
                counts["clips"] += 1
                counts["the entry shown unmarked"] += is_shown
                counts["asked again"] += bool(result.rejection_reason)
                self._log_error(is_shown, case.trial, result)
        print(f"near misses, {name}: {dict(counts)}")

    def _count_detections(self, name: str, cases: Sequence[tuple[Trial, str, str]]) -> None:
        recognizer = self._make_recognizer({Entry(text, language) for _, text, language in cases})
        counts = Counter()
        for trial, text, _ in cases:
            result = recognizer.recognize(trial.load_speech())
            is_unmarked = contains_phrase(list_unmarked_tokens(result), text)
            is_shown = contains_phrase(list_tokens(result.text), text)
            counts["unmarked" if is_unmarked else "uncertain" if is_shown else "not shown"] += 1
            self._log_error(not is_unmarked, trial, result)
        print(f"listed and said, {name} ({counts.total()}): {dict(counts)}")

    def _make_recognizer(self, entries: Iterable[Entry]) -> Recognizer:
        task = RecognitionTask("", tuple(sorted(entries, key=lambda entry: entry.word)), (), False)
        return Recognizer(
            build_vocabulary(task), model=None if self._arguments.no_model else load_best_model()
        )

    def _recognize(self, samples: np.ndarray, snr_db: float) -> Recognition:
        white_noise = np.random.default_rng(0).normal(size=len(samples))
        noisy = augmentation.add_noise(samples, [white_noise], snr_db, random.Random(0))
        return self._factory_recognizer.recognize(
            augmentation.make_speech(0.7 * noisy / np.abs(noisy).max())
        )

    def _log_error(self, is_error: object, trial: Trial, result: Recognition) -> None:
        if is_error and self._arguments.errors:
            displayed = " ".join(f"({w.text})" if w.is_uncertain else w.text for w in result.words)
            print(f"    {trial.text} -> {displayed} {result.rejection_reason or ''}")


def main() -> None:
    measures = [
        name.removeprefix("measure_") for name in vars(ContractBenchmark) if "measure_" in name[:8]
    ]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path)
    parser.add_argument("--part", choices=["aside", "tuning"], default="aside")
    parser.add_argument("--measures", nargs="+", choices=measures, default=measures)
    parser.add_argument("--no-model", action="store_true")
    parser.add_argument("--errors", action="store_true", help="list the clips that were wrong")
    arguments = parser.parse_args()
    benchmark = ContractBenchmark(Corpus(arguments.speech, arguments.part), arguments)
    for name in arguments.measures:
        getattr(benchmark, f"measure_{name}")()


if __name__ == "__main__":
    main()
