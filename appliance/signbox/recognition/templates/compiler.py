"""Compilation of a vocabulary entry into template sets: one typed, and one recorded.

The two are separate because they can differ: a site may type "water" and record "paani".
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from signbox.audio.files import read_speech
from signbox.audio.speech import Speech
from signbox.audio.synthesis import convert_to_ipa, synthesize_speech
from signbox.backends.protocol import FullModel
from signbox.core.arrays import Float32Array
from signbox.core.errors import UserError
from signbox.core.text_normalization import normalize_letters
from signbox.recognition.cepstral.features import Cepstra
from signbox.recognition.chunks import find_chunks
from signbox.recognition.phonetic.ctc import decode_greedily
from signbox.recognition.phonetic.verbalization import look_up_word_phones
from signbox.recognition.templates.projections import map_to_natural_speech
from signbox.recognition.templates.spelling_variants import (
    convert_ipa_to_latin,
    list_english_spellings,
    list_romanized_spellings,
)
from signbox.recognition.utterance import Utterance
from signbox.recognition.verification.voices import embed_voice
from signbox.vocabulary.model import Entry, Recording


class TemplateKind(StrEnum):
    """The origin of a template set, which selects the combiner's weight for each system."""

    ENGLISH = "english"
    FOREIGN = "foreign"
    RECORDED = "recorded"


@dataclass(frozen=True)
class TemplateSource:
    """The inputs of a template set. Without `recordings`, the templates are synthesized."""

    kind: TemplateKind
    word: str
    language: str
    recordings: tuple[Recording, ...]


@dataclass(frozen=True)
class Template:
    """The features of one recording for each family of systems."""

    frames: NDArray[np.float16]
    """Projected encoder frames; empty without a model."""
    cepstra: Cepstra
    speaker: str | None = None
    transcript: str = ""
    """The decoder's transcript of a site recording, which may be in an unsupported language."""
    phones: str = ""
    """The greedily decoded phones of a site recording."""
    voice_embedding: Float32Array | None = None
    """The voice embedding of a site recording."""


@dataclass(frozen=True)
class TemplateSet:
    """The compiled templates and spellings of a `TemplateSource`."""

    templates: Sequence[Template]
    spellings: Sequence[str]
    """The spellings that the decoder might output."""
    prior_log_probability: float = 0.0
    """The decoder's prior log probability of `spellings`, independent of the audio."""
    word_phones: Sequence[str] = ()
    """The pronunciation of each word, if the form is typed."""
    problems: Sequence[str] = ()


def list_sources(entry: Entry) -> list[TemplateSource]:
    """Return the typed source of `entry`, then its recorded source if it has site recordings."""
    factory_recordings = tuple(recording for recording in entry.recordings if recording.factory)
    site_recordings = tuple(recording for recording in entry.recordings if not recording.factory)
    is_english = entry.language == "en" and normalize_letters(entry.word).isascii()
    typed_source = TemplateSource(
        TemplateKind.ENGLISH if is_english else TemplateKind.FOREIGN,
        entry.word,
        entry.language,
        factory_recordings,
    )
    return (
        [
            typed_source,
            TemplateSource(TemplateKind.RECORDED, entry.word, entry.language, site_recordings),
        ]
        if site_recordings
        else [typed_source]
    )


def compile_template_set(source: TemplateSource, model: FullModel | None) -> TemplateSet:
    """Compile `source`. A read or synthesis error is recorded in `problems` and not raised."""
    templates, problems = [], []
    spellings = list_english_spellings(source.word) if source.kind is TemplateKind.ENGLISH else []
    for recording in source.recordings:
        try:
            templates.append(_make_recorded_template(recording, model))
        except UserError as error:
            problems.append(str(error))
    if not source.recordings:
        try:
            if source.kind is TemplateKind.ENGLISH:
                speech_variants = [
                    synthesize_speech(source.word, "en", voice) for voice in range(3)
                ]
            else:
                # The encoder is most accurate on English, so add English voices too.
                romanized = convert_ipa_to_latin(
                    convert_to_ipa(source.word, source.language)
                ) or normalize_letters(source.word)
                spellings = list_romanized_spellings(romanized)
                speech_variants = [
                    synthesize_speech(source.word, source.language, voice) for voice in range(2)
                ]
                speech_variants += [synthesize_speech(romanized, "en", voice) for voice in (2, 3)]
            templates = [
                _make_synthesized_template(speech, model, source.word) for speech in speech_variants
            ]
        except UserError as error:
            problems.append(str(error))
    if model and source.kind is not TemplateKind.RECORDED:
        templates = [_strip_to_dtw_features(template) for template in templates]
    prior_log_probability = (
        model.compute_prior_log_probability(spellings) if model and spellings else 0.0
    )
    is_typed = model and source.kind is not TemplateKind.RECORDED
    phones = look_up_word_phones(source.word.split(), source.language) if is_typed else []
    return TemplateSet(templates, spellings, prior_log_probability, phones, problems)


def _strip_to_dtw_features(template: Template) -> Template:
    """Keep only MFCC: with a model, synthetic voices are not used for HMMs or speaker ID."""
    frames, timbre, start_s = template.cepstra
    return replace(template, cepstra=Cepstra(frames[:, :1].copy(), timbre[:0].copy(), start_s))


def _make_synthesized_template(speech: Speech, model: FullModel | None, word: str) -> Template:
    template = make_template(speech, model, f"'{word}'")
    if not model:
        return template
    frames = map_to_natural_speech(template.frames.astype(np.float32), model.name)
    return Template(frames.astype(np.float16), template.cepstra)


def _make_recorded_template(recording: Recording, model: FullModel | None) -> Template:
    utterance = _find_longest_utterance(read_speech(recording.path), model, str(recording.path))
    if recording.factory:
        return _extract_template(utterance)
    return replace(make_site_template(utterance), speaker=recording.speaker)


def make_site_template(utterance: Utterance) -> Template:
    """Return the template of a site recording, with its transcript, phones and embedding."""
    if not utterance.has_model:
        return _extract_template(utterance)
    transcript = utterance.transcripts[0].key if utterance.transcripts else ""
    phones = decode_greedily(utterance.log_posteriors)[0]
    return replace(
        _extract_template(utterance),
        transcript=transcript,
        phones=phones,
        voice_embedding=embed_voice(utterance),
    )


def make_template(speech: Speech, model: FullModel | None, name: str) -> Template:
    return _extract_template(_find_longest_utterance(speech, model, name))


def _extract_template(utterance: Utterance) -> Template:
    frames = utterance.word_frames if utterance.has_model else np.empty((0, 0))
    return Template(frames.astype(np.float16), utterance.cepstra)


def _find_longest_utterance(speech: Speech, model: FullModel | None, name: str) -> Utterance:
    """Return the longest utterance in `speech`, to exclude a click before or after the word."""
    if chunks := find_chunks(speech):
        utterance = Utterance(max(chunks, key=lambda chunk: chunk.duration_s), model)
        if len(utterance.cepstra.frames):
            return utterance
    raise UserError(f"{name}: there is no speech in it")
