"""The probability and display state of each word of the decoder's transcript."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

from signbox.planning.plan import GAP
from signbox.recognition.caption import MIN_WORD_PROBABILITY, apply_written_forms
from signbox.recognition.phonetic.aligned_text import AlignedText
from signbox.recognition.result import RejectionReason, Word
from signbox.recognition.utterance import Utterance
from signbox.recognition.verification.classifiers import estimate_probability
from signbox.recognition.verification.omissions import find_omissions
from signbox.recognition.verification.word_features import list_checks

_MAX_GARBLED_PROBABILITY, _MIN_GARBLED_WORDS = 0.3, 3
"""This many consecutive words below this probability become a gap, as probable errors."""
_GAP_THRESHOLDS = {
    "number": (0.8, RejectionReason.NUMBER),
    "negation": (0.8, RejectionReason.NEGATION),
}
"""By check name: the probability below which the word becomes a gap, and the rejection reason."""
_LEAD_S, _TRAIL_S = 0.04, 0.12
"""Padding before a word's first phone frame, and the maximum padding after its last."""


def verify_words(utterance: Utterance, aligned: AlignedText) -> list[Word]:
    """Return one word for each decoded word of `utterance`, timed by its phones."""
    words = add_timestamps(utterance, aligned)
    for name, index, features in list_checks(utterance, aligned):
        probability = estimate_probability(utterance.model.name, name, features)
        if name == "word":
            is_uncertain = probability < MIN_WORD_PROBABILITY
            words[index] = replace(words[index], confidence=probability, is_uncertain=is_uncertain)
        elif probability < _GAP_THRESHOLDS[name][0]:
            words[index] = replace(words[index], rejection_reason=_GAP_THRESHOLDS[name][1])
    return words


def complete_caption(
    utterance: Utterance, aligned: AlignedText, words: Sequence[Word]
) -> list[Word]:
    """Return verified `words` in written forms, with gaps for garbled and for omitted speech."""
    completed = list_omission_gaps(utterance, aligned)
    for is_improbable, group in itertools.groupby(
        words, lambda w: w.confidence < _MAX_GARBLED_PROBABILITY
    ):
        run = list(group)
        is_garbled = is_improbable and len(run) >= _MIN_GARBLED_WORDS
        completed += [
            replace(w, rejection_reason=w.rejection_reason or RejectionReason.UNCLEAR)
            if is_garbled
            else w
            for w in run
        ]
    return apply_written_forms(sorted(completed, key=lambda word: word.start_s))


def list_omission_gaps(utterance: Utterance, aligned: AlignedText) -> list[Word]:
    """Return a gap for each piece of speech that the transcript leaves out."""
    return [
        Word(
            GAP, *utterance.get_span(omission.frames), 0.0, rejection_reason=RejectionReason.UNCLEAR
        )
        for omission in find_omissions(aligned, len(utterance.decoded_words))
    ]


def add_timestamps(utterance: Utterance, aligned: AlignedText) -> list[Word]:
    """Return the transcript's words, timed by their phones."""
    words, next_start_s = [], utterance.span[1]
    for index, decoded in reversed(list(enumerate(utterance.decoded_words))):
        phones = aligned.get_phone_range(range(index, index + 1))
        start_s, end_s = (
            utterance.get_span(aligned.get_frames(phones)) if phones else (next_start_s,) * 2
        )
        end_s = max(min(end_s + _TRAIL_S, next_start_s), utterance.span[0])
        next_start_s = min(max(start_s - _LEAD_S, utterance.span[0]), end_s)
        words.append(Word(decoded.word.text, next_start_s, end_s, decoded.word.confidence))
    return words[::-1]
