"""Labeled examples for the caption verifiers, from the tuning speakers and Piper's voices.

The real clips, clean and noisy, are those that the phone network was not trained on. Near misses
are generated: a phonetic neighbor, a prefix, a changed letter, or an inserted or deleted word.
"""

import random
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein
from tqdm import tqdm

from datasets import augmentation, piper
from datasets.combiner_training_set import DRUG_SENTENCES, DRUGS, NAME_SENTENCES, NAMES
from datasets.posterior_training_set import TRAINING_NOISES, TRAINING_VOICES, is_network_speaker
from datasets.recognition_tasks import Corpus, Trial
from signbox.audio.files import read_speech
from signbox.backends.protocol import FullModel
from signbox.core.arrays import Float32Array
from signbox.recognition.phonetic.pronunciation import (
    load_pronunciations,
    look_up_phones,
    split_words,
)
from signbox.recognition.phonetic.verbalization import look_up_word_phones
from signbox.recognition.segmentation import split_speech
from signbox.recognition.utterance import Utterance
from signbox.recognition.verification.near_misses import NEGATIONS, NUMBER_VALUES
from signbox.recognition.verification.substitutions import (
    Substitution,
    describe_substitutions,
    extract_critical_tokens,
    find_substitutions,
)
from signbox.recognition.verification.transcript import add_timestamps
from signbox.recognition.verification.voices import describe_voices
from signbox.recognition.verification.word_features import list_checks

LabeledFeatures = tuple[dict[str, float], bool]
_PREFIXES = ("in", "un", "non", "dis", "re", "a")
_RESPELLINGS = (
    ("c(?=[aou])", "k"),
    ("i", "y"),
    ("(?<=[aeiou])([lnt])", r"\1\1"),
    ("f", "ph"),
    ("$", "h"),
)
_FILLERS = ("uh", "um", "uhm", "ah", "er", "oh", "mhm")
_NEGATED_PATTERN = re.compile(
    r"\b(can|do|does|did|is|are|was|were|has|have|could|should|would|will)\b(?!'| not)"
)
_IRREGULAR_NEGATIONS = {"can": "can't", "will": "won't"}


def make_near_miss(word: str, rng: random.Random) -> str:
    """Return a word whose pronunciation is close to that of `word` but not identical."""
    table, phones = load_pronunciations(), look_up_phones([word])[word]
    for _ in range(20):
        kind = rng.random()
        if kind < 0.4:
            neighbors = process.extract(phones, table, scorer=Levenshtein.distance, limit=6)
            other = rng.choice(neighbors)[2]
        elif kind < 0.5:
            other = rng.choice(_PREFIXES) + word
        elif kind < 0.6 and len(word) > 6:
            other = word[2:]
        else:
            other = word
            for _ in range(rng.randint(1, 1 + len(word) // 4)):
                index = rng.randrange(len(other))
                pool = "aeiou" if other[index] in "aeiouy" else "bdfgklmnprstvz"
                other = other[:index] + rng.choice(pool) + other[index + 1 :]
        skeletons = (
            re.sub("[əɪʌɛ]", "ə", pronunciation)
            for pronunciation in (phones, look_up_phones([other])[other])
        )
        if len(set(skeletons)) == 2:  # the words must differ by more than a reduced vowel
            return other
    return word + "ing"


def negate_sentence(text: str, rng: random.Random) -> str:
    """Return `text` with its first auxiliary negated, if it has one."""

    def add_negation(match: re.Match[str]) -> str:
        contraction = _IRREGULAR_NEGATIONS.get(match[0], f"{match[0]}n't")
        return rng.choice([contraction, contraction, f"{match[0]} not"])

    return _NEGATED_PATTERN.sub(add_negation, text, count=1)


class VerifierClipSource:
    """The tuning clips that the phone network has not been trained on, and noise to add to them."""

    def __init__(self, corpus: Corpus, model: FullModel | None) -> None:
        self.corpus, self.model, self.rng = corpus, model, random.Random(0)
        self._noises = [
            read_speech(p).samples_16khz for p in corpus.noises if p.stem in TRAINING_NOISES
        ]
        self._rooms = [read_speech(path).samples_16khz for path in corpus.rooms]
        self._talkers = [
            t.load_speech().samples_16khz for t in corpus.list_trials("accents-training")[:60]
        ]

    def list_trials(self, name: str) -> list[Trial]:
        pairs = zip(self.corpus.read_manifest(name), self.corpus.list_all_trials(name), strict=True)
        trials = [
            t for row, t in pairs if row["language"] == "en" and self.corpus.has_speaker(t.speaker)
        ]
        is_shared = name in ("connected", "commands", "languages")
        return [t for t in trials if not (is_shared and is_network_speaker(t.speaker))]

    def augment_samples(self, samples: Float32Array, min_snr_db: float = 5) -> Float32Array:
        rng = self.rng
        samples = augmentation.change_speed(samples, rng.uniform(0.92, 1.1))
        if rng.random() < 0.2:
            samples = augmentation.add_reverberation(samples, rng.choice(self._rooms))
        noises = rng.sample(self._talkers, 6) if rng.random() < 0.3 else [rng.choice(self._noises)]
        return augmentation.add_noise(samples, noises, rng.uniform(min_snr_db, 25), rng)

    def make_utterances(self, samples: Float32Array) -> list[Utterance]:
        speech = augmentation.make_speech(0.5 * samples / np.abs(samples).max())
        utterances = [
            Utterance(chunk, self.model) for chunk in split_speech(speech, self.model, None)
        ]
        return [utterance for utterance in utterances if len(utterance.cepstra.frames)]


def collect_transcript_examples(
    clips: VerifierClipSource, sentences: Sequence[str]
) -> dict[str, list[LabeledFeatures]]:
    """Return examples for the classifiers "word", "number", "negation" and "substitution"."""
    examples: dict[str, list[LabeledFeatures]] = defaultdict(list)
    for samples, text, lookalike in tqdm(
        list(_list_transcribed_clips(clips, sentences)), mininterval=30
    ):
        utterances = clips.make_utterances(samples)
        if len(utterances) == 1 and utterances[0].decoded_words and utterances[0].aligned:
            for name, example in _label_checks(utterances[0], text):
                examples[name].append(example)
            examples["substitution"] += _label_substitutions(
                utterances[0], text, lookalike, clips.rng
            )
    return examples


def _list_transcribed_clips(
    clips: VerifierClipSource, sentences: Sequence[str]
) -> Iterator[tuple[Float32Array, str, str | None]]:
    rng = random.Random(1)  # independent of the noise, so that Piper's cache is hit
    copies = {
        "bank": 2,
        "accents": 2,
        "sentences": 4,
        "languages": 4,
        "connected": 3,
        "commands": 1,
    }
    trials = [(t, count) for name, count in copies.items() for t in clips.list_trials(name)]
    short_texts = [text for text in sentences if re.fullmatch(r"[A-Za-z' ,.?]{15,50}", text)]
    affirmative = rng.sample([text for text in short_texts if _NEGATED_PATTERN.search(text)], 300)
    texts = [*affirmative[:100], *(negate_sentence(text, rng) for text in affirmative[100:])]
    words = [word for word in load_pronunciations() if len(word) > 6 and word.isalpha()]
    for term in [*NAMES, *DRUGS] * 3 + [make_near_miss(w, rng) for w in rng.sample(words, 150)]:
        texts.append(rng.choice([*NAME_SENTENCES, *DRUG_SENTENCES, *["{}"] * 5]).format(term))
    trials += [(Trial(piper.synthesize_file(t, rng.choice(TRAINING_VOICES)), t), 1) for t in texts]
    for trial, count in trials:
        samples = trial.load_speech().samples_16khz
        yield samples, trial.text, None
        yield from ((clips.augment_samples(samples), trial.text, None) for _ in range(count))
    # The audio contains the near miss, and the entry is the word that fits the sentence.
    for text in rng.sample([text for text in short_texts if re.search(r"[a-z]{7}", text)], 450):
        word = max(split_words(text), key=len)
        text = word if rng.random() < 0.3 else text.lower()
        altered_text = text.replace(word, make_near_miss(word, rng))
        samples = read_speech(
            piper.synthesize_file(altered_text, rng.choice(TRAINING_VOICES))
        ).samples_16khz
        yield rng.choice([samples, samples, clips.augment_samples(samples, 15)]), altered_text, text


def _label_checks(utterance: Utterance, text: str) -> Iterator[tuple[str, LabeledFeatures]]:
    aligned_words, reference = utterance.aligned.spoken_words, split_words(text)
    table = look_up_phones(reference)
    hypothesis_phones = [
        utterance.aligned.phones[word.phones.start : word.phones.stop] for word in aligned_words
    ]
    keys = [
        NUMBER_VALUES.get(word.text, phones)
        for word, phones in zip(aligned_words, hypothesis_phones, strict=True)
    ]
    expected = [NUMBER_VALUES.get(word, table[word]) for word in reference]
    transcript = " ".join(decoded.word.text for decoded in utterance.decoded_words)
    hypothesis_tokens = extract_critical_tokens(transcript)
    reference_tokens = extract_critical_tokens(text)
    wrong, unknown = defaultdict(set), defaultdict(set)
    for start, stop, expected_start, expected_stop in _find_errors(keys, expected):
        if "".join(hypothesis_phones[start:stop]) != "".join(
            table[w] for w in reference[expected_start:expected_stop]
        ):
            wrong["word"] |= {word.word_index for word in aligned_words[start:stop]}
        differing = {word.text for word in aligned_words[start:stop]} | {
            *reference[expected_start:expected_stop]
        }
        blamed = aligned_words[start:stop] or aligned_words[max(start - 1, 0) : start + 1]
        for name, vocabulary, differs in (
            ("number", NUMBER_VALUES, hypothesis_tokens[0] != reference_tokens[0]),
            ("negation", NEGATIONS, hypothesis_tokens[1] != reference_tokens[1]),
        ):
            if differs and not differing.isdisjoint(vocabulary):
                # An error of more than two words cannot be attributed to a single word.
                is_local = max(stop - start, expected_stop - expected_start) <= 2
                (wrong if is_local else unknown)[name] |= {word.word_index for word in blamed}
    for name, index, features in list_checks(utterance, utterance.aligned):
        if index not in unknown[name]:
            yield name, (features, index not in wrong[name])


def _find_errors(actual: Sequence, expected: Sequence) -> Iterator[tuple[int, int, int, int]]:
    """Yield the ranges of `actual` and of `expected` between their matching blocks."""
    start = expected_start = 0
    for block in Levenshtein.opcodes(actual, expected).as_matching_blocks():
        if (block.a, block.b) != (start, expected_start):
            yield start, block.a, expected_start, block.b
        start, expected_start = block.a + block.size, block.b + block.size


def _label_substitutions(
    utterance: Utterance, text: str, lookalike: str | None, rng: random.Random
) -> list[LabeledFeatures]:
    """Label substitutions: positives from `text`, negatives from entries that differ by a word."""
    aligned, reference = utterance.aligned, [w for w in split_words(text) if w not in _FILLERS]
    hypothesis = [decoded.word.text for decoded in utterance.decoded_words]
    if not reference:
        return []

    def find_differences(entry: list[str]) -> set[Substitution]:
        pairs = list(zip(entry, look_up_word_phones(entry), strict=True))
        return set(find_substitutions(aligned, range(len(hypothesis)), hypothesis, pairs))

    def find_wrong_differences(entry: list[str]) -> set[Substitution]:
        # Only a difference that contains the change is wrong; others may just be resegmented.
        return {
            s
            for s in find_differences(entry) - correct
            if f" {s.text} " not in f" {' '.join(reference)} "
        }

    correct = find_differences(reference)
    wrong = find_wrong_differences(split_words(lookalike)) if lookalike else set()
    misrecognized = sorted(word for item in correct for word in item.text.split())
    for _ in range(2):
        entry = list(reference)
        pool = [index for index, word in enumerate(reference) if len(word) > 3] or range(
            len(reference)
        )
        is_misrecognized = misrecognized and rng.random() < 0.5
        index = reference.index(rng.choice(misrecognized)) if is_misrecognized else rng.choice(pool)
        kind = rng.random()
        if kind < 0.1:
            entry.insert(index, rng.choice(["not", "no", "the", "two"]))
        elif kind < 0.2 and len(entry) > 2 and len(entry[index]) > 2:
            del entry[index]
        elif kind < 0.3:
            entry[index] = rng.choice(NAMES).lower()
        else:
            entry[index] = make_near_miss(entry[index], rng)
        wrong |= find_wrong_differences(entry)
    # The hardest near misses fit the sentence, like the decoder's runner-up transcript. Use it only
    # if the top transcript is correct: otherwise a site is unlikely to list an unspoken variant.
    for transcript in () if correct else utterance.transcripts[1:2]:
        others = find_wrong_differences(split_words(transcript.key))
        wrong |= {item for item in others if len(item.phones) > 4}
    correct = {item for item in correct if len(item.text.split()) <= 2 and len(item.phones) > 3}
    labeled = [(_rewrite_spelling(s, rng), s in correct) for s in sorted(correct | wrong, key=repr)]
    feature_rows = describe_substitutions(utterance, aligned, [item for item, _ in labeled])
    return [(features, label) for features, (_, label) in zip(feature_rows, labeled, strict=True)]


def _rewrite_spelling(substitution: Substitution, rng: random.Random) -> Substitution:
    """Respell 30% of the substitutions in ways that the decoder never outputs, as with names."""
    text = substitution.text
    for _ in range(2 if rng.random() < 0.3 else 0):
        text = re.sub(*rng.choice(_RESPELLINGS), text, count=1).title()
    return replace(substitution, text=text)


def collect_voice_examples(clips: VerifierClipSource) -> dict[str, list[LabeledFeatures]]:
    """Return examples for the classifiers "clerk" and "speaker".

    The negatives of both are a background talker 10 to 26 dB quieter. The positives for "clerk" are
    a speaker's naturally quiet words. Those for "speaker" are an attenuated clause, so that only
    voice features separate the classes.
    """
    rng, examples = clips.rng, defaultdict(list)
    datasets = [clips.list_trials(name) for name in ("sentences", "languages", "bank", "accents")]
    for index in tqdm(range(1200), mininterval=30):
        pool = [trial for trial in rng.choice(datasets[:3] * 2 + datasets) if len(trial.text) < 110]
        clerk = rng.choice(pool)
        samples, span = augmentation.trim_silence(clerk.load_speech().samples_16khz), (0, np.inf)
        names = [["clerk", "speaker"], ["clerk"], ["speaker"], ["clerk"]][index % 4]
        if index % 4 == 0:
            other = rng.choice([trial for trial in pool if trial.speaker != clerk.speaker])
            samples, span = augmentation.add_background_talker(
                samples,
                other.load_speech().samples_16khz,
                rng.uniform(10, 26),
                rng.choices([0, 1, 1.5, 2], k=2),
            )
        elif index % 4 == 2:
            samples = augmentation.attenuate_clause(samples, rng.uniform(12, 30), rng)
        white_noise = np.random.default_rng(index).normal(size=50_000)
        samples = augmentation.add_noise(samples, [white_noise], rng.uniform(35, 55), rng)
        speech, spans = augmentation.make_speech(0.5 * samples / np.abs(samples).max()), []
        for utterance in clips.make_utterances(samples):
            if utterance.decoded_words and utterance.aligned:
                words, offset_s = add_timestamps(utterance, utterance.aligned), utterance.offset_s
                spans += [(offset_s + word.start_s, offset_s + word.end_s) for word in words]
        for word, features in describe_voices(speech, spans, clips.model).items() if spans else ():
            for name in names:
                examples[name].append((features, span[0] < sum(spans[word]) / 2 < span[1]))
    return dict(examples)
