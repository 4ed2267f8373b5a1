"""Verification of entry sequences, which the connected-word decoders output for any speech."""

import statistics
from collections.abc import Sequence
from dataclasses import replace

from signbox.recognition.phonetic.aligned_text import align_text
from signbox.recognition.result import Word
from signbox.recognition.templates.compiler import TemplateKind
from signbox.recognition.templates.lexicon import LexiconEntry
from signbox.recognition.utterance import Utterance
from signbox.recognition.verification.template_fit import estimate_fit

_MAX_RUN_COST, _MAX_WORD_COST = 4.5, 4.0
"""Costs per phone of typed English entries, in negative log probability."""
_FIT_THRESHOLDS = {True: (0.1, 0.5), False: (0.6, 0.88)}
"""By `has_model`: the minimum median fit of a run, and the minimum fit of a confident word."""


def verify_run(
    utterance: Utterance, lexicon_entries: Sequence[LexiconEntry], words: Sequence[Word]
) -> list[Word]:
    """Return `words` with poor fits marked as uncertain, or [] if the whole run fits poorly."""
    if utterance.has_model and all(
        lexicon_entry.kind is TemplateKind.ENGLISH for lexicon_entry in lexicon_entries
    ):
        mismatches = _find_mismatches_by_phones(utterance, words)
    else:
        mismatches = _find_mismatches_by_templates(utterance, lexicon_entries, words)
    if mismatches is None:
        return []
    return [
        replace(word, is_uncertain=is_mismatch)
        for word, is_mismatch in zip(words, mismatches, strict=True)
    ]


def _find_mismatches_by_phones(utterance: Utterance, words: Sequence[Word]) -> list[bool] | None:
    aligned = align_text(utterance.log_posteriors, [word.text for word in words])
    if not aligned or aligned.frame_costs.sum() > _MAX_RUN_COST * len(aligned.phones):
        return None
    ranges = (aligned.get_phone_range(range(index, index + 1)) for index in range(len(words)))
    return [
        bool(aligned.get_costs(phones).sum() > _MAX_WORD_COST * (len(phones) + 1))
        for phones in ranges
    ]


def _find_mismatches_by_templates(
    utterance: Utterance, lexicon_entries: Sequence[LexiconEntry], words: Sequence[Word]
) -> list[bool] | None:
    fits = [
        estimate_fit(
            utterance,
            lexicon_entry.template_set,
            lexicon_entry.entry.language,
            (word.start_s, word.end_s),
        )
        for lexicon_entry, word in zip(lexicon_entries, words, strict=True)
    ]
    min_run_fit, min_word_fit = _FIT_THRESHOLDS[utterance.has_model]
    run_fit = statistics.median(fits)
    return [min(fit, run_fit) < min_word_fit for fit in fits] if run_fit >= min_run_fit else None
