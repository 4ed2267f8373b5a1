"""Verification of the entry that the combiner selected for a whole utterance.

The combiner uses average scores, so its selection may differ from the speech by a word or a
syllable.
"""

from dataclasses import replace

from signbox.recognition.phonetic.aligned_text import AlignedText
from signbox.recognition.phonetic.pronunciation import split_words
from signbox.recognition.result import Word
from signbox.recognition.templates.compiler import TemplateKind
from signbox.recognition.templates.lexicon import Lexicon, LexiconEntry
from signbox.recognition.templates.spelling_variants import make_comparison_key
from signbox.recognition.utterance import Utterance
from signbox.recognition.verification.listed import (
    MIN_CONFIDENT_PROBABILITY,
    MIN_DISPLAY_PROBABILITY,
    apply_match,
    match_entries,
)
from signbox.recognition.verification.substitutions import extract_critical_tokens
from signbox.recognition.verification.template_fit import estimate_fit
from signbox.recognition.verification.transcript import (
    complete_caption,
    list_omission_gaps,
    verify_words,
)

_MIN_DISPLAY_FIT, _MIN_WORD_FIT, _MIN_PHRASE_FIT = 0.02, 0.6, 0.9
"""Probabilities of an exact fit. A phrase has more near misses, so its threshold is higher."""
_MAX_SHORT_PHONES = 5
"""In a word this short, one wrong phone affects the average scores, so the combiner is reliable."""
_MIN_SHORT_PROBABILITY = 0.05


def verify_entry(
    utterance: Utterance,
    lexicon: Lexicon,
    lexicon_entry: LexiconEntry,
    word: Word,
    only_vocabulary: bool,
) -> list[Word]:
    """Return [`word`], possibly marked as uncertain, or the transcript's words, or [] to reject."""
    typed_entry = _find_typed_entry(lexicon, lexicon_entry) if utterance.has_model else None
    if typed_entry and utterance.decoded_words:
        is_short = len("".join(typed_entry.template_set.word_phones)) <= _MAX_SHORT_PHONES
        transcript = " ".join(decoded.word.text for decoded in utterance.decoded_words)
        if make_comparison_key(transcript) == typed_entry.key and (
            is_short or typed_entry.entry.factory
        ):
            return [word]
        if aligned := utterance.aligned:
            return _verify_by_transcript(
                utterance, aligned, typed_entry, word, only_vocabulary, is_short
            )
    probability = estimate_fit(utterance, lexicon_entry.template_set, lexicon_entry.entry.language)
    if probability < _MIN_DISPLAY_FIT:
        return []
    threshold = _MIN_PHRASE_FIT if len(split_words(word.text)) > 1 else _MIN_WORD_FIT
    return [replace(word, is_uncertain=probability < threshold)]


def _find_typed_entry(lexicon: Lexicon, lexicon_entry: LexiconEntry) -> LexiconEntry | None:
    """Return the typed English variant of `lexicon_entry`, if its pronunciation is the same."""
    if lexicon_entry.kind is not TemplateKind.RECORDED:
        return lexicon_entry if lexicon_entry.kind is TemplateKind.ENGLISH else None
    # One foreign recording may be transcribed as the typed word by chance.
    keys = list(map(make_comparison_key, lexicon_entry.decoder_texts))
    if 2 * keys.count(lexicon_entry.key) <= len(keys):
        return None
    variants = (variant for variant in lexicon.forms if variant.entry is lexicon_entry.entry)
    return next((variant for variant in variants if variant.kind is TemplateKind.ENGLISH), None)


def _verify_by_transcript(
    utterance: Utterance,
    aligned: AlignedText,
    lexicon_entry: LexiconEntry,
    word: Word,
    only_vocabulary: bool,
    is_short: bool,
) -> list[Word]:
    hypothesis = verify_words(utterance, aligned)
    candidate = range(len(hypothesis)), word.text, lexicon_entry.template_set.word_phones
    (match,) = match_entries(utterance, aligned, hypothesis, [candidate])
    displayed = apply_match(match, aligned, hypothesis)
    gaps = list_omission_gaps(utterance, aligned)
    is_flagged = any(item.is_uncertain or item.rejection_reason for item in displayed + gaps)
    if match.probability >= MIN_CONFIDENT_PROBABILITY and not is_flagged:
        return [word]
    is_plausible_short = is_short and match.probability > _MIN_SHORT_PROBABILITY and not gaps
    if only_vocabulary:  # no transcript may be displayed, so mark or reject the entry
        if is_plausible_short:
            return [word]
        is_contradicted = match.probability < _MIN_DISPLAY_FIT and not is_flagged
        is_critical = any(extract_critical_tokens(" ".join(w.text for w in (word, *hypothesis))))
        is_withheld = is_contradicted and (is_critical or not is_short)
        return [] if is_withheld else [replace(word, is_uncertain=True)]
    is_probable = match.probability >= MIN_DISPLAY_PROBABILITY and not gaps
    if len(displayed) == 1 and (is_probable or (is_plausible_short and is_flagged)):
        return [replace(word, is_uncertain=True, rejection_reason=displayed[0].rejection_reason)]
    return [] if displayed == hypothesis else complete_caption(utterance, aligned, displayed)
