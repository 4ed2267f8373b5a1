"""Conversion of verified words to a caption: written forms and gaps."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

from signbox.planning.english.number_words import ORDINALS
from signbox.planning.numbers.ambiguity import find_ambiguous_numbers
from signbox.planning.plan import GAP, TextSpan
from signbox.planning.uncertainty import has_overlap
from signbox.planning.written_forms import apply_replacements, find_replacements
from signbox.recognition.decoding.edit_scoring import PUNCTUATION
from signbox.recognition.result import RejectionReason, Word

MIN_WORD_PROBABILITY = 0.5
"""A less probable word is marked as uncertain."""
_REASON_PRIORITY = (
    RejectionReason.NEGATION,
    RejectionReason.NUMBER,
    RejectionReason.LANGUAGE,
    RejectionReason.UNCLEAR,
)


def apply_written_forms(words: Sequence[Word]) -> list[Word]:
    """Return `words` in written forms. A number is one word, rejected if any part of it was."""
    transcript = " ".join(word.text for word in words)
    starts = list(itertools.accumulate((len(word.text) + 1 for word in words), initial=0))
    spans = [(start, stop - 1) for start, stop in itertools.pairwise(starts)]
    ambiguous_spans = find_ambiguous_numbers(transcript)
    replacements = find_replacements(transcript)
    groups: list[tuple[TextSpan, list[Word]]] = []
    for word, span in zip(words, spans, strict=True):
        if has_overlap(span, ambiguous_spans):
            word = replace(word, rejection_reason=RejectionReason.NUMBER)
        if any(replacement.span[0] < span[0] < replacement.span[1] for replacement in replacements):
            groups[-1] = (groups[-1][0][0], span[1]), [*groups[-1][1], word]
        else:
            groups.append((span, [word]))
    formatted_words: list[Word] = []
    number_indices = []
    for span, group in groups:
        merged = _merge_words(group, apply_replacements(transcript, replacements, span))
        if any(
            replacement.is_number and has_overlap(replacement.span, [span])
            for replacement in replacements
        ):
            merged = replace(
                merged,
                is_uncertain=_is_number_uncertain(group),
                rejection_reason=merged.rejection_reason and RejectionReason.NUMBER,
            )
            number_indices.append(len(formatted_words))
        formatted_words.append(merged)
    # A number adjacent to a gap or to a rejected number may be part of a longer number.
    for index in (*number_indices, *reversed(number_indices)):
        neighbours = formatted_words[max(index - 1, 0) : index + 2]
        if any(
            word.rejection_reason is RejectionReason.NUMBER or word.text == GAP
            for word in neighbours
        ):
            formatted_words[index] = replace(
                formatted_words[index], rejection_reason=RejectionReason.NUMBER
            )
    return formatted_words


def render_gaps(words: Sequence[Word]) -> tuple[tuple[Word, ...], RejectionReason | None]:
    """Return `words` with each run of rejected words as "[?]", and the highest-priority reason."""
    rendered: list[Word] = []
    for is_gap, group in itertools.groupby(
        words, key=lambda word: word.rejection_reason is not None
    ):
        run = list(group)
        if is_gap:
            punctuation = run[-1].text[len(run[-1].text.rstrip(PUNCTUATION)) :]
            run = [
                replace(_merge_words(run, GAP + punctuation), confidence=0.0, is_uncertain=False)
            ]
        rendered += run
    return tuple(rendered), _select_rejection_reason(rendered)


def _is_number_uncertain(words: Sequence[Word]) -> bool:
    """Return whether the `words` of one number are marked for more than their spelling.

    A low probability may only reflect "5" versus "five", and digits have a separate check. But a
    lone ordinal may be another word, and a probable word was marked by some other check.
    """
    is_lone_ordinal = len(words) == 1 and words[0].text.rstrip(PUNCTUATION).lower() in ORDINALS
    return any(
        word.is_uncertain and (is_lone_ordinal or word.confidence >= MIN_WORD_PROBABILITY)
        for word in words
    )


def _merge_words(words: Sequence[Word], text: str) -> Word:
    confidence = min(word.confidence for word in words)
    is_uncertain = any(word.is_uncertain for word in words)
    return Word(
        text,
        words[0].start_s,
        words[-1].end_s,
        confidence,
        is_uncertain,
        _select_rejection_reason(words),
    )


def _select_rejection_reason(words: Sequence[Word]) -> RejectionReason | None:
    reasons = {word.rejection_reason for word in words}
    return next((reason for reason in _REASON_PRIORITY if reason in reasons), None)
