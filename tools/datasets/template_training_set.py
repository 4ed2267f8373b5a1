"""Labeled examples for the classifier that verifies a recorded or foreign entry.

A phrase is concatenated word clips or a Piper sentence. A near miss has one word inserted, deleted
or substituted, either in the entry or in the spoken text.
"""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from tqdm import tqdm

from datasets import augmentation, piper
from datasets.posterior_training_set import TRAINING_VOICES
from datasets.recognition_tasks import ARABIC, Trial
from datasets.verifier_training_set import LabeledFeatures, VerifierClipSource, make_near_miss
from signbox.audio.files import read_speech
from signbox.audio.synthesis import synthesize_speech
from signbox.core.arrays import Float32Array
from signbox.recognition.phonetic.pronunciation import split_words
from signbox.recognition.templates.compiler import (
    TemplateKind,
    TemplateSet,
    TemplateSource,
    compile_template_set,
    make_site_template,
)
from signbox.recognition.verification.template_fit import describe_fit

_SHORT_WORDS = {
    "fr": ["ne", "pas", "non"],
    "de": ["nicht", "kein"],
    "hi": ["नहीं", "मत"],
    "en": ["not", "no"],
}
_Case = tuple[TemplateSet, str, list[tuple[Float32Array, bool]]]
"""An entry's templates, its language, and (samples, is_entry) queries."""


def apply_word_edit(
    words: Sequence[str], pool: Sequence[str], short_words: Sequence[str], rng: random.Random
) -> list[str]:
    changed, index, kind = list(words), rng.randrange(len(words)), rng.random()
    if kind < 0.45:
        changed.insert(rng.randint(0, len(words)), rng.choice(short_words))
    elif kind < 0.6 and len(words) > 1:
        del changed[index]
    else:
        changed[index] = rng.choice([word for word in pool if word != words[index]])
    return changed


def collect_template_examples(
    clips: VerifierClipSource, sentences: Sequence[str]
) -> list[LabeledFeatures]:
    examples = []
    cases = (
        *_make_arabic_cases(clips),
        *_make_bank_cases(clips),
        *_make_sentence_cases(clips),
        *_make_synthetic_cases(clips, sentences),
    )
    for template_set, language, queries in tqdm(cases, mininterval=30):
        for samples, is_entry in queries if template_set.templates else ():
            samples = clips.augment_samples(samples, 12) if clips.rng.random() < 0.3 else samples
            if len(utterances := clips.make_utterances(samples)) == 1:
                examples.append((describe_fit(utterances[0], template_set, language), is_entry))
    return examples


def _make_recorded_templates(
    clips: VerifierClipSource, recordings: Sequence[Float32Array]
) -> TemplateSet:
    utterances = (clips.make_utterances(recording) for recording in recordings)
    return TemplateSet(
        [make_site_template(chunks[0]) for chunks in utterances if len(chunks) == 1], []
    )


def _make_typed_templates(clips: VerifierClipSource, text: str, language: str) -> TemplateSet:
    kind = TemplateKind.ENGLISH if language == "en" else TemplateKind.FOREIGN
    return compile_template_set(TemplateSource(kind, text, language, ()), clips.model)


def _make_arabic_cases(clips: VerifierClipSource) -> Iterator[_Case]:
    rng, recordings = clips.rng, defaultdict(list)
    for trial in (
        *clips.corpus.list_staff_trials(range(1, 4)),
        *clips.corpus.list_unenrolled_trials(),
    ):
        recordings[trial.speaker, trial.text].append(trial)
    speakers, pool = sorted({speaker for speaker, _ in recordings}, key=int), sorted(ARABIC)

    def join_words(words: Sequence[str], speaker: str) -> Float32Array:
        segments = [
            rng.choice(recordings[speaker, word]).load_speech().samples_16khz for word in words
        ]
        segments = (
            [augmentation.trim_silence(segment) for segment in segments]
            if len(segments) > 1
            else segments
        )
        return np.pad(np.concatenate(segments), 4000)

    for index in range(330):
        words = rng.sample(pool, rng.choice([1, 1, 2, 3]))
        changed = apply_word_edit(words, pool, ["no"], rng)
        listed, other = (words, changed) if index % 3 else (changed, words)
        if index % 2:
            staff = rng.sample(speakers[:5], rng.choice([1, 2, 3, 5]))
            template_set = _make_recorded_templates(
                clips, [join_words(listed, speaker) for speaker in staff]
            )
        else:
            template_set = _make_typed_templates(
                clips, " ".join(ARABIC[word] for word in listed), "ar"
            )
        talkers = rng.sample(speakers[5:], 2)
        yield (
            template_set,
            "ar",
            [
                (join_words(spoken_words, s), spoken_words is listed)
                for s in talkers
                for spoken_words in (listed, other)
            ],
        )


def _make_bank_cases(clips: VerifierClipSource) -> Iterator[_Case]:
    """Yield cases from scripted bank calls, in which sentences and their near misses recur."""
    rng, by_text = clips.rng, defaultdict[str, list[Trial]](list)
    for trial in clips.corpus.list_trials("bank-training"):
        if 2 <= len(trial.text.split()) <= 9:
            by_text[trial.text].append(trial)
    for text, trials in by_text.items():
        words = set(text.split())
        similar_texts = [
            t for t in by_text if 0 < len(words ^ set(t.split())) <= min(2, len(words) - 2)
        ]
        if len(trials) > 1 and similar_texts:
            first, *others = rng.sample(trials, min(len(trials), 4))
            queries = [(trial, True) for trial in others[:2]]
            queries += [
                (rng.choice(by_text[similar_text]), False)
                for similar_text in rng.choices(similar_texts, k=2)
            ]
            template_set = _make_recorded_templates(
                clips, [trial.load_speech().samples_16khz for trial in (first, *others[2:])]
            )
            yield (
                template_set,
                "en",
                [(trial.load_speech().samples_16khz, label) for trial, label in queries],
            )


def _make_sentence_cases(clips: VerifierClipSource) -> Iterator[_Case]:
    """Yield real foreign sentences as entries, both verbatim and with one word changed."""
    corpus, rng = clips.corpus, clips.rng
    for row, trial in zip(
        corpus.read_manifest("languages"), corpus.list_all_trials("languages"), strict=True
    ):
        words, language = split_words(trial.text), row["language"]
        is_foreign = language != "en" and language in _SHORT_WORDS
        if is_foreign and corpus.has_speaker(trial.speaker) and len(words) > 2:
            shortened = list(words)
            del shortened[rng.randrange(len(words))]
            changed = apply_word_edit(words, words, _SHORT_WORDS[language], rng)
            # The phone network was trained on these clips, so always degrade them.
            degraded_clips = [
                clips.augment_samples(trial.load_speech().samples_16khz, 12) for _ in range(2)
            ]
            for listed in (words, words, shortened, changed):
                queries = [(rng.choice(degraded_clips), listed is words)]
                yield _make_typed_templates(clips, " ".join(listed), language), language, queries


def _make_synthetic_cases(clips: VerifierClipSource, sentences: Sequence[str]) -> Iterator[_Case]:
    rng = random.Random(2)  # independent of the noise, so that Piper's cache is hit
    pools = defaultdict(list, {"en": [w for text in sentences[:300] for w in split_words(text)]})
    for row in clips.corpus.read_manifest("languages"):
        if clips.corpus.has_speaker(row["speaker"]) and row["language"] != "en":
            pools[row["language"]] += split_words(row["text"])

    def synthesize_words(words: Sequence[str], language: str, voice: int) -> Float32Array:
        if voice < len(TRAINING_VOICES):
            path = piper.synthesize_file(" ".join(words), TRAINING_VOICES[voice], language)
            return read_speech(path).samples_16khz
        return synthesize_speech(" ".join(words), language, voice - 1).samples_16khz

    for index in range(320):
        language = list(_SHORT_WORDS)[index % 4]
        start = rng.randrange(len(pools[language]) - 6)
        words = pools[language][start : start + rng.randint(1, 5)]
        changed = apply_word_edit(words, pools[language], _SHORT_WORDS[language], rng)
        if rng.random() < 0.25:
            number = rng.randrange(20, 60, 10)
            words, changed = ([*words[:2], str(number + unit)] for unit in rng.sample(range(10), 2))
        elif language == "en" and rng.random() < 0.5:
            changed = [*words[:-1], make_near_miss(words[-1], rng)]
        listed, other = (words, changed) if index % 3 else (changed, words)
        talker, *staff = rng.sample(range(5), rng.randint(2, 3))
        if rng.random() < 0.35 or (language == "en" and clips.model):
            template_set = _make_recorded_templates(
                clips, [synthesize_words(listed, language, voice) for voice in staff]
            )
        else:
            template_set = _make_typed_templates(clips, " ".join(listed), language)
        yield (
            template_set,
            language,
            [
                (synthesize_words(spoken_words, language, talker), spoken_words is listed)
                for spoken_words in (listed, other)
            ],
        )
