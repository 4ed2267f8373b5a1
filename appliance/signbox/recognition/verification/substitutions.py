"""Comparison of a typed entry with the decoder's transcript, wherever their words differ.

Each difference is scored separately, so that a long phrase's good fit cannot mask one wrong word.
"""

import difflib
import itertools
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from signbox.planning.written_forms import normalize_text
from signbox.recognition.decoding.edit_scoring import Edit, score_edits
from signbox.recognition.phonetic.aligned_text import AlignedText
from signbox.recognition.phonetic.ctc import decode_greedily
from signbox.recognition.phonetic.distance import compute_phone_distance, count_syllables
from signbox.recognition.phonetic.pronunciation import is_common, load_pronunciations, split_words
from signbox.recognition.utterance import Utterance
from signbox.recognition.verification.near_misses import NEGATIONS
from signbox.recognition.verification.word_features import clip_ratio

_PREFIXES = ("ɪn", "ʌn", "nɑn", "dɪs", "ɹi", "ə")
_MAX_NEIGHBORS = 30


@dataclass(frozen=True)
class Substitution:
    """A replacement of a range of transcript words by some of an entry's words."""

    words: range
    text: str
    phones: str


def find_substitutions(
    aligned: AlignedText, words: range, hypothesis: Sequence[str], entry: Sequence[tuple[str, str]]
) -> list[Substitution]:
    """Return the substitutions from `hypothesis[words]` to `entry`, a (text, phones) per word."""
    substitutions = []
    word_phones = [aligned.get_phones(range(index, index + 1)) for index in words]
    for hypothesis_range, entry_range in _find_differences(
        word_phones, [phones for _, phones in entry]
    ):
        start, stop = words.start + hypothesis_range.start, words.start + hypothesis_range.stop
        text = " ".join(entry[index][0] for index in entry_range)
        phones = "".join(entry[index][1] for index in entry_range)
        is_same_number = _normalize_number(text) == (
            _normalize_number(" ".join(hypothesis[start:stop])) or 0
        )
        if phones != aligned.get_phones(range(start, stop)) and not is_same_number:
            substitutions.append(Substitution(range(start, stop), text, phones))
    return substitutions


def extract_critical_tokens(text: str) -> tuple[str, int]:
    """Return the digits of `text`, however they are written, and its count of negations."""
    digits = re.sub(r"\D", "", normalize_text(text))
    return digits, sum(word in NEGATIONS for word in split_words(text))


def describe_substitutions(
    utterance: Utterance, aligned: AlignedText, substitutions: Sequence[Substitution]
) -> list[dict[str, float]]:
    """Return the "substitution" classifier's features for each of `substitutions`."""
    ratios = score_edits(
        utterance, [Edit(substitution.words, substitution.text) for substitution in substitutions]
    )
    pairs = zip(substitutions, ratios, strict=True)
    return [
        _describe_substitution(utterance, aligned, substitution, ratio)
        for substitution, ratio in pairs
    ]


def _describe_substitution(
    utterance: Utterance, aligned: AlignedText, substitution: Substitution, decoder_ratio: float
) -> dict[str, float]:
    phones, entry = aligned.get_phone_range(substitution.words), substitution.phones
    hypothesis = aligned.get_phones(substitution.words)
    frames = aligned.get_frames_between(phones.start - 1, phones.stop)
    greedy = decode_greedily(aligned.log_posteriors[frames])[0]
    neighbors = [
        neighbor for neighbor in _list_neighbors(entry) if neighbor not in (entry, hypothesis)
    ]
    ratio, *neighbor_ratios = aligned.score_edits(phones, [entry, *neighbors]).tolist()
    hypothesis_cost = float(aligned.frame_costs[frames].sum())
    hypothesis_words = [utterance.decoded_words[index].word for index in substitution.words]
    spoken = [part for word in hypothesis_words for part in split_words(word.text)]
    distance, length = compute_phone_distance(hypothesis, entry), max(len(entry), 1)
    other_cost = float(aligned.frame_costs.sum()) - hypothesis_cost
    is_hypothesis_common = all(is_common(word.text) for word in hypothesis_words)
    token_count = sum(len(utterance.decoded_words[index].tokens) for index in substitution.words)
    return {
        "decoder ratio": clip_ratio(decoder_ratio / 2),
        # For a common word, the decoder ratio reflects more than a difference in spelling.
        "common word ratio": clip_ratio(decoder_ratio) * is_hypothesis_common * (len(spoken) == 1),
        "extra tokens": len(utterance.model.tokenizer.encode(substitution.text)) - token_count,
        "phone ratio": clip_ratio(ratio),
        "neighbour ratio": clip_ratio(max(neighbor_ratios) - ratio),
        "entry cost": math.log1p(max(hypothesis_cost - ratio, 0)),
        "entry phone cost": math.log1p(max(hypothesis_cost - ratio, 0) / length),
        "heard misfit": math.log1p(hypothesis_cost),
        "context misfit": math.log1p(
            max(other_cost, 0) / (len(aligned.phones) - len(hypothesis) + 3)
        ),
        "heard distance": min(distance, 8.0),
        "relative distance": min(distance / length, 1.5),
        "greedy distance": min(compute_phone_distance(greedy, entry), 8.0),
        "syllable distance": min(abs(count_syllables(hypothesis) - count_syllables(entry)), 3),
        "entry length": math.log(length),
        "heard log probability": sum(math.log(word.confidence + 1e-4) for word in hypothesis_words),
        "heard word count": min(len(hypothesis_words), 3),
        "is heard common": float(is_hypothesis_common),
        "is entry common": float(is_common(substitution.text)),
        "is whole utterance": float(len(hypothesis_words) == len(utterance.decoded_words)),
    }


def _find_differences(
    hypothesis: Sequence[str], entry: Sequence[str]
) -> Iterator[tuple[range, range]]:
    """Yield disjoint, non-empty pairs of ranges that cover every difference."""
    matcher = difflib.SequenceMatcher(None, hypothesis, entry, autojunk=False)
    pairs: list[tuple[range, range]] = []
    for tag, start, stop, entry_start, entry_stop in matcher.get_opcodes():
        if tag == "replace":
            pairs += _split_difference(
                hypothesis, entry, range(start, stop), range(entry_start, entry_stop)
            )
        elif tag != "equal":  # an insertion or a deletion is scored with the adjacent word
            before, after = (1, 0) if start else (0, 1)
            start, entry_start = start - before, entry_start - before
            if pairs and pairs[-1][0].stop > start:
                start, entry_start = (each.start for each in pairs.pop())
            pairs.append((range(start, stop + after), range(entry_start, entry_stop + after)))
    yield from pairs


def _split_difference(
    hypothesis: Sequence[str], entry: Sequence[str], first: range, second: range
) -> list[tuple[range, range]]:
    """Divide the ranges wherever their phones align at a word boundary of both."""

    def measure_distance(pair: tuple[range, range]) -> float:
        parts = (
            "".join(words[i] for i in indices)
            for words, indices in zip((hypothesis, entry), pair, strict=True)
        )
        return compute_phone_distance(*parts)

    cuts = itertools.product(range(1, len(first)), range(1, len(second)))
    splits = [((first[:i], second[:j]), (first[i:], second[j:])) for i, j in cuts]
    best = min(splits, key=lambda pairs: sum(map(measure_distance, pairs)), default=None)
    if not best or sum(map(measure_distance, best)) > measure_distance((first, second)) + 0.5:
        return [(first, second)]
    return [pair for half in best for pair in _split_difference(hypothesis, entry, *half)]


def _list_neighbors(phones: str) -> list[str]:
    """Return the near misses of `phones`: common words, and a prefix added or removed."""
    words = process.extract(
        phones,
        load_pronunciations().values(),
        scorer=Levenshtein.distance,
        score_cutoff=2,
        limit=_MAX_NEIGHBORS,
    )
    prefixed = (
        each for prefix in _PREFIXES for each in (prefix + phones, phones.removeprefix(prefix))
    )
    return [*(word for word, _, _ in words), *prefixed]


def _normalize_number(text: str) -> str:
    """Return the digits of `text` if it is only a number, or else an empty string."""
    normalized = normalize_text(text)
    return "" if re.search(r"[^\W\d]", normalized) else re.sub(r"[,\s-]|[.?!]$", "", normalized)
