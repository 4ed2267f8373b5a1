"""Labeled slots for training the combiner, from the tuning speakers under many vocabularies.

To avoid overfitting one task, the vocabularies are small and large, typed and recorded, English
and non-English, and each omits some of the spoken words.
"""

import functools
import random
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from rapidfuzz.distance import Indel
from tqdm import tqdm

from datasets import piper
from datasets.recognition_tasks import (
    ARABIC,
    COMMON_COMMANDS,
    Corpus,
    RecognitionTask,
    Trial,
    build_vocabulary,
    make_recorded_entries,
    make_typed_entries,
)
from signbox.audio.synthesis import convert_to_ipa
from signbox.backends.registry import load_best_model
from signbox.frontend.endpoint import speech_segments
from signbox.recognition.chunks import SpeechChunk
from signbox.recognition.decoding.isolated_words import (
    FREE_TEXT_KIND,
    list_entry_candidates,
    make_speech_candidate,
)
from signbox.recognition.fusion.combiner import Candidate
from signbox.recognition.fusion.rover import align_hypotheses
from signbox.recognition.recognizer import Recognizer
from signbox.recognition.templates.spelling_variants import make_comparison_key
from signbox.recognition.utterance import Utterance

NAMES = """Okonkwo Nakamura Szymanski Chaudhary Venkatesh Oyelaran Gallagher Beaumont Rasmussen
    Haddad Kowalczyk Thackeray Iyer Mbeki Fairclough Delacroix Yilmaz Pereira Abernathy Soriano
    Lindqvist Banerjee Adeyemi Castellano Hoffmeister Rao Leigh Kaur Marwick Tilbury Ashcombe
    Penrith Dunmore Kesler Amani Priya Tobiah Marisol Anouk Farouk""".split()  # noqa: SIM905
DRUGS = """metformin atorvastatin lisinopril amlodipine omeprazole sertraline gabapentin losartan
    levothyroxine salbutamol prednisolone warfarin clopidogrel naproxen cetirizine doxycycline
    furosemide bisoprolol tramadol citalopram Eliquis Jardiance Ventolin Zyrtec Lipitor Keflex
    Lasix Humira Nexium Ozempic""".split()  # noqa: SIM905
NAME_SENTENCES = (
    "Doctor {} will see you soon.",
    "Please ask for {} at the front desk.",
    "Is your last name {}?",
    "Go to the {} building and turn left.",
    "{} is not in today.",
)
DRUG_SENTENCES = ("Take the {} after a meal.", "Are you still on {}?", "We have no {} in stock.")
_pronounce_cached = functools.cache(convert_to_ipa)


@dataclass(frozen=True)
class SlotExample:
    """The candidates for one slot, and the keys of the correct candidates."""

    candidates: Sequence[Candidate]
    correct_keys: frozenset[str]
    speaker: str


class SlotExampleCollector:
    """Collects training examples for each slot type."""

    def __init__(self, corpus: Corpus, use_model: bool) -> None:
        self.by_slot: dict[str, list[SlotExample]] = defaultdict(list)
        self._corpus, self._use_model = corpus, use_model
        self._rng = random.Random(0)
        self._english_trials = [
            trial
            for name in ("sentences", "languages")
            for row, trial in zip(
                corpus.read_manifest(name), corpus.list_all_trials(name), strict=True
            )
            if row["language"] == "en" and corpus.has_speaker(trial.speaker)
        ]
        words = {w for t in self._english_trials for w in re.findall("[a-z]{3,}", t.text.lower())}
        self._words = sorted(words)
        self._factory_recognizer = self._make_recognizer((), only_vocabulary=False)
        cases = [
            *self._generate_command_cases(),
            *self._generate_arabic_cases(),
            *self._generate_connected_cases(),
            *self._generate_sentence_cases(),
            *self._generate_term_cases(),
        ]
        for trial, targets in tqdm([*cases, *self._generate_isolated_term_cases()], disable=None):
            self._add_examples(trial, targets)

    def _make_recognizer(self, entries, only_vocabulary=True):
        vocabulary = build_vocabulary(RecognitionTask("", tuple(entries), (), only_vocabulary))
        return Recognizer(
            vocabulary,
            model=load_best_model() if self._use_model else None,
            only_vocabulary=only_vocabulary,
        )

    def _augment_trial(self, trial: Trial) -> Trial:
        """Return `trial` unchanged with probability 0.5, otherwise with noise and maybe reverb."""
        rng, corpus = self._rng, self._corpus
        if rng.random() < 0.5:
            return trial
        room = rng.choice(corpus.rooms) if rng.random() < 0.2 else None
        noise = rng.choice([*corpus.noises, corpus.directory / "noise/cafe.flac"])
        return replace(trial, noise=noise, snr_db=rng.uniform(7, 18), room=room, seed=2)

    def _generate_command_cases(self) -> Iterator[tuple[Trial, list]]:
        rng, clips = self._rng, self._corpus.list_trials("commands")
        small = [
            self._make_recognizer(make_typed_entries(rng.sample(COMMON_COMMANDS, 10)))
            for _ in range(6)
        ]
        large = self._make_recognizer(
            make_typed_entries({*COMMON_COMMANDS, *self._list_shortest_words(250)})
        )
        recordings = [
            t for word in COMMON_COMMANDS[:9] for t in [c for c in clips if c.text == word][:3]
        ]
        mixed = (*make_recorded_entries(recordings), *make_typed_entries(COMMON_COMMANDS[9:]))
        others = [
            large,
            self._make_recognizer(mixed),
            self._make_recognizer(mixed, only_vocabulary=False),
        ]
        non_speech = [*self._corpus.make_noise_trials(240), *self._corpus.make_cough_trials(60)]
        for trial in [
            self._augment_trial(clip) for clip in clips if clip not in recordings
        ] + non_speech:
            # Subsample words that are in no small vocabulary, or they would dominate the data.
            use_all_vocabularies = trial.text in COMMON_COMMANDS or rng.random() < 0.5
            recognizers = [
                self._factory_recognizer,
                *([rng.choice(small), rng.choice(others)] if use_all_vocabularies else []),
            ]
            yield trial, [(recognizer, trial.text) for recognizer in recognizers]

    def _list_shortest_words(self, count: int) -> list[str]:
        return sorted(self._words, key=len)[:count]

    def _generate_arabic_cases(self) -> Iterator[tuple[Trial, list]]:
        rng, corpus = self._rng, self._corpus

        def sample_entries(entries):
            return rng.sample(entries, 37)

        first_recordings = corpus.list_staff_trials(range(1, 2))
        three_recordings = corpus.list_staff_trials(range(1, 4))
        recording_sets = [
            first_recordings,
            first_recordings,
            [t for t in three_recordings if int(t.speaker) <= 2],
            first_recordings[::5],
        ]
        closed_recognizers = [
            self._make_recognizer(sample_entries(make_recorded_entries(recordings)))
            for recordings in recording_sets
        ]
        open_recognizers = [
            self._make_recognizer(
                sample_entries(make_recorded_entries(recordings)), only_vocabulary=False
            )
            for recordings in recording_sets[1:3]
        ]
        typed_recognizers = [
            self._make_recognizer(
                sample_entries(make_typed_entries(ARABIC.values(), "ar")), only_vocabulary
            )
            for only_vocabulary in (1, 1, 0)
        ]
        staff = [t for t in corpus.list_staff_trials(range(4, 6)) if int(t.speaker) <= 2]
        for trial in [*corpus.list_unenrolled_trials(), *staff]:
            targets = [
                (rng.choice(closed_recognizers), trial.text),
                (rng.choice(open_recognizers), trial.text),
            ]
            targets.append((rng.choice(typed_recognizers), ARABIC[trial.text]))
            yield (self._augment_trial(trial) if rng.random() < 0.4 else trial), targets
        # Negative examples: English and noise must not match a site's recordings.
        for trial in rng.sample(corpus.list_trials("commands"), 120) + corpus.make_noise_trials(60):
            recognizers = (
                rng.choice(open_recognizers),
                rng.choice(closed_recognizers + typed_recognizers),
            )
            yield trial, [(recognizer, trial.text) for recognizer in recognizers]
        by_speaker = defaultdict(list)
        for trial in [*corpus.list_unenrolled_trials(), *staff]:
            if " " not in trial.text:
                by_speaker[trial.speaker].append(trial)
        full_recognizers = (
            self._make_recognizer(make_recorded_entries(first_recordings)),
            self._make_recognizer(make_typed_entries(ARABIC.values(), "ar")),
        )
        for recordings in [*by_speaker.values()] * 6:
            sequence = rng.sample(recordings, rng.randint(2, 4))
            words = [recording.text for recording in sequence]
            trial = replace(
                sequence[0],
                text=" ".join(words),
                following_paths=tuple(t.path for t in sequence[1:]),
            )
            yield (
                trial,
                [
                    (full_recognizers[0], trial.text),
                    (full_recognizers[1], " ".join(map(ARABIC.get, words))),
                ],
            )

    def _generate_connected_cases(self) -> Iterator[tuple[Trial, list]]:
        task = self._corpus.build_tasks()["connected"]
        task_recognizer = self._make_recognizer(task.entries)
        small_recognizer = self._make_recognizer(make_typed_entries(COMMON_COMMANDS))
        for index, trial in enumerate(task.trials):
            other = self._factory_recognizer if index % 3 else small_recognizer
            trial = self._augment_trial(trial) if index % 4 == 0 else trial
            yield trial, [(task_recognizer, trial.text), (other, trial.text)]

    def _generate_sentence_cases(self) -> Iterator[tuple[Trial, list]]:
        rare_words = [word for word in self._words if len(word) > 5]
        recognizer = self._make_recognizer(
            make_typed_entries([*rare_words, *self._list_shortest_words(250)]),
            only_vocabulary=False,
        )
        for trial in self._english_trials:
            noises = self._rng.sample(self._corpus.noises, 2)
            for noise in (None, *noises):
                yield replace(trial, noise=noise, snr_db=14), [(recognizer, trial.text)]

    def _generate_term_cases(self) -> Iterator[tuple[Trial, list]]:
        """Synthesize terms in sentences: the datasets have few names that the decoder misspells."""
        rng, terms = self._rng, [*NAMES, *DRUGS]
        recognizer = self._make_recognizer(
            make_typed_entries([*rng.sample(terms, 60), *self._list_shortest_words(250)]),
            only_vocabulary=False,
        )
        for index, term in enumerate(terms * 2 if self._use_model else ()):
            carriers = NAME_SENTENCES if term in NAMES else DRUG_SENTENCES
            text = carriers[index % len(carriers)].format(term)
            voice = piper.VOICES[index % len(piper.VOICES)]
            path = piper.synthesize_file(text, voice)
            noise = rng.choice(self._corpus.noises)
            yield Trial(path, text, voice, noise, rng.uniform(12, 30)), [(recognizer, text)]

    def _generate_isolated_term_cases(self) -> Iterator[tuple[Trial, list]]:
        """Synthesize isolated terms, which the decoder scores far below any common word."""
        rng, terms = random.Random(1), [*NAMES, *DRUGS]
        recognizers = [
            self._make_recognizer(make_typed_entries(rng.sample(terms, 60)), only_vocabulary)
            for only_vocabulary in (False, True)
        ]
        for index, term in enumerate(terms * 3 if self._use_model else ()):
            voice = piper.VOICES[(index + index // len(terms)) % len(piper.VOICES)]
            noise, snr_db = rng.choice(self._corpus.noises), rng.uniform(12, 40)
            trial = Trial(piper.synthesize_file(term, voice), term, voice, noise, snr_db)
            yield trial, [(recognizer, term) for recognizer in recognizers]
        for trial in rng.sample(self._corpus.list_trials("commands"), 60):
            yield trial, [(recognizers[0], trial.text)]

    def _add_examples(self, trial: Trial, targets: list[tuple[Recognizer, str]]) -> None:
        speech = trial.load_speech()
        segments = speech_segments(speech.samples_10khz)
        if not segments:
            return
        utterance = Utterance(SpeechChunk(speech, segments), self._factory_recognizer.model)
        if not len(utterance.cepstra.frames):
            return

        def add_example(slot, candidates, correct_keys):
            if candidates:
                self.by_slot[slot].append(
                    SlotExample(candidates, frozenset(correct_keys), trial.speaker)
                )

        if self._use_model:
            add_example(
                "speech", [make_speech_candidate(utterance)], ["speech"] if trial.text else []
            )
        is_english = "arabic" not in str(trial.path)
        for recognizer, text in targets:
            only_vocabulary = bool(recognizer.only_vocabulary)
            candidates = list_entry_candidates(utterance, recognizer.lexicon, only_vocabulary)
            add_example(
                "entry",
                candidates,
                [p.key for p in candidates if _is_correct(p, text, is_english, recognizer)],
            )
            is_multiword = len(text.split()) > 1
            if only_vocabulary and (is_multiword or self._rng.random() < 0.15):
                slots = _build_word_slots(utterance, recognizer)
                for candidates, correct_keys in zip(
                    slots, _find_oracle_keys(slots, text), strict=True
                ):
                    add_example("word", candidates, correct_keys)


def _is_correct(candidate: Candidate, text: str, is_english: bool, recognizer: Recognizer) -> bool:
    if candidate.kind != FREE_TEXT_KIND:
        word = recognizer.lexicon.forms[candidate.form_index].entry.word
        return bool(text) and (
            word == text or (is_english and _pronounce_cached(word) == _pronounce_cached(text))
        )
    if not text or not is_english:
        return False
    if " " in text:  # a mostly correct sentence counts as correct
        return Indel.normalized_similarity(candidate.key, make_comparison_key(text)) > 0.6
    return candidate.key == make_comparison_key(text) or _pronounce_cached(
        candidate.key
    ) == _pronounce_cached(text)


def _build_word_slots(utterance: Utterance, recognizer: Recognizer) -> list[list[Candidate]]:
    sentences = recognizer.chunk_recognizer.word_decoder.decode_systems(utterance)
    return [
        recognizer.chunk_recognizer.word_decoder.list_candidates(utterance, sentences, slot)
        for slot in align_hypotheses(sentences)
    ]


def _find_oracle_keys(slots: list[list[Candidate]], text: str) -> list[list[str]]:
    """Return each slot's key on the path through `slots` that best matches `text`."""
    keys = [
        make_comparison_key(word) for word in ([text] if text.startswith("zoom") else text.split())
    ]
    path_scores = np.zeros((len(slots) + 1, len(keys) + 1))
    for i, candidates in enumerate(slots):
        votes = {
            p.key: sum(value for name, value in p.features.items() if "chose" in name)
            for p in candidates
        }
        for j, key in enumerate(keys):
            match = path_scores[i, j] + 1 + 0.01 * votes[key] if key in votes else 0
            path_scores[i + 1, j + 1] = max(match, path_scores[i, j + 1], path_scores[i + 1, j])
    correct_keys: list[list[str]] = [[] for _ in slots]
    i, j = len(slots), len(keys)
    while i and j:
        if path_scores[i, j] == path_scores[i - 1, j]:
            i -= 1
        elif path_scores[i, j] == path_scores[i, j - 1]:
            j -= 1
        else:
            i, j = i - 1, j - 1
            correct_keys[i] = [keys[j]]
    return correct_keys
