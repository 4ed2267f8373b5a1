"""Replacement of transcript words by typed entries.

An entry corrects the spelling of the speech, and never overrides the acoustic evidence.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from signbox.recognition.decoding.edit_scoring import PUNCTUATION, get_trailing_marks
from signbox.recognition.phonetic.aligned_text import AlignedText
from signbox.recognition.phonetic.distance import compute_phone_distance, count_syllables
from signbox.recognition.phonetic.pronunciation import is_common, split_words
from signbox.recognition.result import RejectionReason, Word
from signbox.recognition.utterance import Utterance
from signbox.recognition.verification.classifiers import estimate_probability
from signbox.recognition.verification.near_misses import AUXILIARIES, NEGATIONS
from signbox.recognition.verification.substitutions import (
    Substitution,
    describe_substitutions,
    extract_critical_tokens,
    find_substitutions,
)

MIN_CONFIDENT_PROBABILITY = 0.9
MIN_DISPLAY_PROBABILITY = 0.5
"""Between this and `MIN_CONFIDENT_PROBABILITY`, an entry's word is displayed as uncertain."""
_MAX_VETOED_PROBABILITY = 0.45
_MIN_PHONE_RATIO = -4.0
_MIN_AGREEING_PROBABILITIES = {True: 0.6, False: 0.3}
"""Thresholds for a word on which the decoder and the entry agree, keyed by `is_common`.

The decoder is biased toward common words, but is unlikely to output a rare word by chance.
"""
_MIN_LOOKALIKE_PROBABILITY, _COMPETITOR_WEIGHT, _MAX_LOOKALIKE_THRESHOLD = 0.7, 2.0, 0.99
_MAX_LOOKALIKE_DISTANCE, _MAX_NEAR_DISTANCE = 0.5, 0.25
"""Distances per entry phone within which a low-confidence rare or common word becomes a gap."""
_MIN_COMPETITOR_PROBABILITY = 0.25
"""A word is flagged if a competing entry's probability exceeds this."""
_MAX_MISSPELLING_PROBABILITY = 0.6
"""A less probable rare word that is near an entry is probably a misspelling of the entry."""
_MIN_PROTECTED_PROBABILITY = 0.7
"""An entry never replaces a number or a negation whose confidence exceeds this."""


@dataclass(frozen=True)
class EntryMatch:
    """A comparison of an entry with a range of the transcript's words."""

    words: range
    text: str
    substitutions: Sequence[tuple[Substitution, float]]
    """Each difference, with the probability that the entry's version was spoken."""

    @property
    def probability(self) -> float:
        return min((probability for _, probability in self.substitutions), default=1.0)


def match_entries(
    utterance: Utterance,
    aligned: AlignedText,
    words: Sequence[Word],
    candidates: Sequence[tuple[range, str, Sequence[str]]],
) -> list[EntryMatch]:
    """Score `candidates`: each a range of `words`, an entry's text, and its words' phones."""
    hypothesis = [word.text for word in words]
    differences = [
        find_substitutions(aligned, run, hypothesis, list(zip(text.split(), phones, strict=True)))
        for run, text, phones in candidates
    ]
    distinct = list(
        dict.fromkeys(
            substitution for substitutions in differences for substitution in substitutions
        )
    )
    feature_rows = describe_substitutions(utterance, aligned, distinct)
    probabilities = {}
    for substitution, features in zip(distinct, feature_rows, strict=True):
        probability = estimate_probability(utterance.model.name, "substitution", features)
        is_vetoed = _is_transcript_better(substitution, features) or _is_critical_word_replaced(
            substitution, words
        )
        probabilities[substitution] = (
            min(probability, _MAX_VETOED_PROBABILITY) if is_vetoed else probability
        )
    return [
        EntryMatch(
            run,
            text,
            [(substitution, probabilities[substitution]) for substitution in substitutions],
        )
        for (run, text, _), substitutions in zip(candidates, differences, strict=True)
    ]


def apply_match(match: EntryMatch, aligned: AlignedText, words: Sequence[Word]) -> list[Word]:
    """Return the caption words that replace `words[match.words]`."""
    replaced = {
        substitution.words.start: (substitution, p) for substitution, p in match.substitutions
    }
    displayed, index = [], match.words.start
    while index < match.words.stop:
        if index in replaced:
            displayed += _apply_substitution(*replaced[index], aligned, words)
            index = replaced[index][0].words.stop
        else:
            threshold = _MIN_AGREEING_PROBABILITIES[is_common(words[index].text)]
            displayed.append(
                replace(words[index], is_uncertain=words[index].confidence < threshold)
            )
            index += 1
    has_rejection = any(word.rejection_reason for word in displayed)
    is_uniform = len({word.is_uncertain for word in displayed}) == 1 or len(displayed) < 3
    if match.probability < MIN_DISPLAY_PROBABILITY or has_rejection or not is_uniform:
        return displayed
    merged = _merge_words(displayed, match.text, min(word.confidence for word in displayed))
    return [replace(merged, is_uncertain=any(word.is_uncertain for word in displayed))]


def _apply_substitution(
    substitution: Substitution, probability: float, aligned: AlignedText, words: Sequence[Word]
) -> list[Word]:
    hypothesis = list(words[substitution.words.start : substitution.words.stop])
    distance = compute_phone_distance(aligned.get_phones(substitution.words), substitution.phones)
    is_lookalike = distance <= _MAX_LOOKALIKE_DISTANCE * len(substitution.phones)
    is_near = distance <= _MAX_NEAR_DISTANCE * len(substitution.phones)
    is_rare = not all(is_common(word.text) for word in hypothesis)
    confidence = min(word.confidence for word in hypothesis)
    is_misspelling = is_near and is_rare and confidence < _MAX_MISSPELLING_PROBABILITY
    if probability >= (_MIN_COMPETITOR_PROBABILITY if is_misspelling else MIN_DISPLAY_PROBABILITY):
        is_uncertain = probability < MIN_CONFIDENT_PROBABILITY
        word = _merge_words(hypothesis, substitution.text, probability)
        is_critical = is_uncertain and any(extract_critical_tokens(substitution.text))
        return [
            replace(
                word,
                is_uncertain=is_uncertain,
                rejection_reason=RejectionReason.UNCLEAR if is_critical else None,
            )
        ]
    # The confidence required of a look-alike increases with the entry's probability.
    threshold = _MIN_LOOKALIKE_PROBABILITY + _COMPETITOR_WEIGHT * probability
    is_below_threshold = confidence < min(threshold, _MAX_LOOKALIKE_THRESHOLD)
    if probability > _MIN_COMPETITOR_PROBABILITY or (is_lookalike and is_below_threshold):
        is_term = is_near or (is_lookalike and is_rare)
        if (is_term and not is_common(substitution.text)) or any(
            extract_critical_tokens(substitution.text)
        ):
            return [
                replace(word, rejection_reason=word.rejection_reason or RejectionReason.UNCLEAR)
                for word in hypothesis
            ]
        return [replace(word, is_uncertain=True) for word in hypothesis]
    spoken = split_words(" ".join(word.text for word in hypothesis))
    if spoken[:-1] == [substitution.text.lower()] and spoken[0] in AUXILIARIES:
        # An extra weak syllable after an auxiliary, absent from the entry, may be "n't".
        is_weak = count_syllables(aligned.get_phones(substitution.words[-1:])) == 1
        if is_weak and spoken[-1] not in NEGATIONS:
            return [replace(word, rejection_reason=RejectionReason.NEGATION) for word in hypothesis]
    return hypothesis


def _is_transcript_better(substitution: Substitution, features: Mapping[str, float]) -> bool:
    """Return whether `substitution` replaces a single word and `features` favor the transcript."""
    is_one_for_one = len(substitution.words) == len(substitution.text.split()) == 1
    is_hypothesis_better = (
        features["phone ratio"] < _MIN_PHONE_RATIO and features["decoder ratio"] < 0
    )
    is_common_word_better = (
        features["common word ratio"] + features["phone ratio"] < _MIN_PHONE_RATIO
    )
    return is_one_for_one and (is_hypothesis_better or is_common_word_better)


def _is_critical_word_replaced(substitution: Substitution, words: Sequence[Word]) -> bool:
    hypothesis = words[substitution.words.start : substitution.words.stop]
    hypothesis_tokens = extract_critical_tokens(" ".join(word.text for word in hypothesis))
    entry_tokens = extract_critical_tokens(substitution.text)
    return hypothesis_tokens != entry_tokens and all(
        word.confidence > _MIN_PROTECTED_PROBABILITY for word in hypothesis
    )


def _merge_words(words: Sequence[Word], text: str, confidence: float) -> Word:
    """Return `text` over the span of `words`, with their closing punctuation."""
    hypothesis = " ".join(word.text for word in words)
    marks = "" if get_trailing_marks(text) else get_trailing_marks(hypothesis)
    # The decoder's capitalization may be all that distinguishes "Bill" from "bill".
    should_preserve_case = text.islower() and hypothesis.lower().rstrip(PUNCTUATION) == text
    return Word(
        hypothesis if should_preserve_case else text + marks,
        words[0].start_s,
        words[-1].end_s,
        confidence,
    )
