"""Decoder and phone posterior features for each word of a transcript."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from signbox.recognition.decoding.edit_scoring import PUNCTUATION, Edit, score_edits
from signbox.recognition.phonetic.aligned_text import AlignedText
from signbox.recognition.phonetic.pronunciation import load_pronunciations
from signbox.recognition.utterance import Utterance
from signbox.recognition.verification.near_misses import (
    AUXILIARIES,
    NEGATIONS,
    NUMBER_VALUES,
    CompetingEdit,
    find_negation_competitors,
    find_number_competitors,
)

MAX_LOG_RATIO = 20.0
"""Log ratios and costs are clipped here, beyond which they add no information."""
_MIN_COMPETITOR_LOG_RATIO = -10.0
"""A competitor with a lower phone log ratio is not scored by the decoder."""
_MAX_SUSPECT_CONFIDENCE = 0.6
"""Any word with a lower decoder confidence is checked as a possible number or negation."""


class WordCheck(NamedTuple):
    """A hypothesis about one written word, for the classifier called `name`.

    "word" tests that the word is correct. "number" and "negation" test that no digit, or no
    negation, was inserted, deleted or substituted at the word.
    """

    name: str
    word_index: int
    features: dict[str, float]


def list_checks(utterance: Utterance, aligned: AlignedText) -> list[WordCheck]:
    word_features = [
        _describe_word(utterance, aligned, index) for index in range(len(utterance.decoded_words))
    ]
    critical_checks = list(_find_critical_checks(utterance, aligned))
    edits = {
        competitor: edit
        for _, _, competitors, _ in critical_checks
        for competitor in competitors
        if competitor.log_ratio > _MIN_COMPETITOR_LOG_RATIO
        and (edit := _make_edit(utterance, aligned, competitor))
    }
    decoder_ratios = dict(zip(edits, score_edits(utterance, list(edits.values())), strict=True))
    checks = [WordCheck("word", index, features) for index, features in enumerate(word_features)]
    for name, index, competitors, flags in critical_checks:
        # A numeral has one token per digit, so its competitors are the other digit tokens.
        fallback = _compute_other_digit_ratio(utterance, index)
        scored = [
            (competitor.log_ratio, decoder_ratios.get(competitor, fallback))
            for competitor in competitors
        ]
        phone_ratio, decoder_ratio = max(scored, key=sum)
        evidence = {
            "rival phone ratio": clip_ratio(max(ratio for ratio, _ in scored)),
            "rival decoder ratio": clip_ratio(max(decoder_ratio, fallback)),
            "rival joint ratio": clip_ratio(phone_ratio + decoder_ratio),
        }
        checks.append(WordCheck(name, index, word_features[index] | flags | evidence))
    return checks


def clip_ratio(log_ratio: float) -> float:
    return min(max(float(log_ratio), -MAX_LOG_RATIO), MAX_LOG_RATIO)


def _describe_word(utterance: Utterance, aligned: AlignedText, index: int) -> dict[str, float]:
    confidences = [decoded.word.confidence for decoded in utterance.decoded_words]
    phones = aligned.get_phone_range(range(index, index + 1))
    costs = aligned.get_costs(phones)
    spoken = [word.text for word in aligned.spoken_words if word.word_index == index]
    neighbors = confidences[max(index - 1, 0) : index] + confidences[index + 1 : index + 2]
    return {
        "decoder log odds": _compute_log_odds(confidences[index]),
        "neighbour log odds": _compute_log_odds(min(neighbors, default=confidences[index])),
        "sentence log odds": _compute_log_odds(sum(confidences) / len(confidences)),
        "word cost": math.log1p(costs.sum()),
        "worst frame cost": float(costs.max(initial=0)),
        "phone cost": math.log1p(costs.sum() / max(len(phones), 1)),
        "sentence cost": math.log1p(aligned.frame_costs.sum() / max(len(aligned.phones), 1)),
        "deletion ratio": clip_ratio(aligned.score_edits(phones, [""])[0]),
        "phone count": math.log1p(len(phones)),
        "is common": float(all(text in load_pronunciations() for text in spoken)),
    }


def _find_critical_checks(
    utterance: Utterance, aligned: AlignedText
) -> Iterator[tuple[str, int, list[CompetingEdit], dict[str, float]]]:
    """Yield (check name, word index, competitors, flags) for each possible number or negation."""
    spoken = aligned.spoken_words
    for index, decoded in enumerate(utterance.decoded_words):
        indices = [i for i, word in enumerate(spoken) if word.word_index == index]
        if not indices:
            continue
        texts = {spoken[i].text for i in indices}
        adjacent = {word.text for word in spoken[max(indices[0] - 1, 0) : indices[-1] + 2]}
        is_suspect = decoded.word.confidence < _MAX_SUSPECT_CONFIDENCE
        if is_suspect or not adjacent.isdisjoint(NUMBER_VALUES):
            flags = {
                "is number": float(not texts.isdisjoint(NUMBER_VALUES)),
                "is near number": float(not adjacent.isdisjoint(NUMBER_VALUES)),
                "is numeral": float(any(map(str.isdigit, decoded.word.text))),
            }
            competitors = [
                competitor for i in indices for competitor in find_number_competitors(aligned, i)
            ]
            yield "number", index, competitors, flags
        is_negation, is_auxiliary = bool(texts & NEGATIONS), bool(texts & AUXILIARIES)
        may_hide_negation = is_suspect or is_auxiliary or bool(texts & {"now", "want", "ever"})
        if (is_negation or may_hide_negation) and (
            competitors := find_negation_competitors(aligned, indices[0])
        ):
            flags = {"is negation": float(is_negation), "is auxiliary": float(is_auxiliary)}
            yield "negation", index, competitors, flags


def _make_edit(
    utterance: Utterance, aligned: AlignedText, competitor: CompetingEdit
) -> Edit | None:
    """Return `competitor` as an edit of the written words, or None if it is inside a numeral."""
    replaced = aligned.spoken_words[
        competitor.spoken_indices.start : competitor.spoken_indices.stop
    ]
    words = range(replaced[0].word_index, replaced[-1].word_index + 1)
    original = " ".join(utterance.decoded_words[index].word.text for index in words).rstrip(
        PUNCTUATION
    )
    pattern = r"\b" + r"\W+".join(re.escape(word.text) for word in replaced) + r"\b"
    if not (match := re.search(pattern, original, re.IGNORECASE)):
        return None
    text = competitor.text.capitalize() if match[0][0].isupper() else competitor.text
    return Edit(words, original[: match.start()] + text + original[match.end() :])


def _compute_other_digit_ratio(utterance: Utterance, index: int) -> float:
    """Return the greatest log odds of another digit, over the word's digit tokens."""
    sequence = utterance.transcripts[0].tokens
    digits = [utterance.model.tokenizer.tokens[digit] for digit in "0123456789"]
    ratios = [-MAX_LOG_RATIO]
    for position in (
        each for each in utterance.decoded_words[index].tokens if sequence[each] in digits
    ):
        (prediction,) = utterance.scorer.predict_next_tokens([sequence[:position]])
        others: Sequence[float] = [prediction.score(d) for d in digits if d != sequence[position]]
        ratios.append(float(np.logaddexp.reduce(others)) - prediction.score(sequence[position]))
    return max(ratios)


def _compute_log_odds(probability: float) -> float:
    return math.log((probability + 1e-3) / (1 - min(probability, 1.0) + 1e-3))
