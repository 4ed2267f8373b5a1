"""The worst-case and average fit of a recorded or a foreign entry.

The decoder cannot score such an entry, so the features come from warping paths against the entry's
templates and from phone posteriors against its pronunciation.
"""

import functools
import math
from collections.abc import Sequence

import numpy as np

from signbox.backends.protocol import CEPSTRA
from signbox.core.arrays import Float32Array
from signbox.recognition.cepstral.features import STEP_S, normalize_frames, warp_vocal_tract
from signbox.recognition.chunks import TimeSpan
from signbox.recognition.phonetic.ctc import align_slots, decode_greedily, score_phone_strings
from signbox.recognition.phonetic.distance import count_syllables
from signbox.recognition.phonetic.pronunciation import generate_phones
from signbox.recognition.templates.compiler import Template, TemplateSet
from signbox.recognition.templates.projections import VIEW_COLUMNS
from signbox.recognition.templates.warping_path import find_warping_path
from signbox.recognition.utterance import Utterance
from signbox.recognition.verification.classifiers import estimate_probability
from signbox.recognition.verification.word_features import clip_ratio

_WINDOW_STEPS = 8
"""About a syllable, in frames or in steps of a warping path."""
_MAX_TEMPLATES = 5
_MIN_NUMBER_PHONES = 3
_RATIO_OFFSET = 8.0
_MAX_COMPETITOR_RATIOS = (("number ratio", -2.0), ("negation ratio", -5.0), ("deletion ratio", 5.0))
_MAX_OUTSCORED_FIT = 0.4
_NEGATIONS = {
    "ar": "لا ليس",
    "de": "nicht kein",
    "es": "no nunca",
    "fr": "ne pas",
    "hi": "नहीं मत",
    "it": "non",
    "nl": "niet geen",
    "pl": "nie",
    "pt": "não",
    "ru": "не",
}
"""In other languages, a negation is detected only as extra speech between the entry's words."""
_MAX_COUNTED_FRAMES = 60


def estimate_fit(
    utterance: Utterance, template_set: TemplateSet, language: str, span: TimeSpan | None = None
) -> float:
    """Return the probability that `span`, or the whole utterance, is exactly `template_set`."""
    model_name = utterance.model.name if utterance.has_model else CEPSTRA
    features = describe_fit(utterance, template_set, language, span)
    probability = estimate_probability(model_name, "template", features)
    # The entry must also outscore its variants: another number, a negation, or a deleted word.
    is_outscored = any(
        features.get(name, 0.0) > _RATIO_OFFSET + max_ratio
        for name, max_ratio in _MAX_COMPETITOR_RATIOS
    )
    return min(probability, _MAX_OUTSCORED_FIT) if is_outscored else probability


def describe_fit(
    utterance: Utterance, template_set: TemplateSet, language: str, span: TimeSpan | None = None
) -> dict[str, float]:
    """Return the features for whether `span`, or the whole utterance, is exactly `template_set`."""
    is_recorded = not template_set.spellings
    features = {"is recorded": float(is_recorded)}
    if not utterance.has_model:
        return features | _describe_cepstral_fit(utterance, template_set.templates, span)
    frames = utterance.get_frames(span) if span else utterance.word_frames
    for view, columns in VIEW_COLUMNS.items():
        templates = [template.frames[:, columns] for template in template_set.templates]
        features |= _describe_warping(view, frames[:, columns], templates)
    # Use no margin around `span`: in a run, those frames contain the adjacent words' phones.
    phone_frames = (
        utterance.get_frame_range(span, 0) if span else utterance.get_frame_range(utterance.span)
    )
    log_posteriors = utterance.log_posteriors[phone_frames]
    if not is_recorded:
        words = [phones for phones in template_set.word_phones if phones]
        return (
            features
            | _describe_phones(log_posteriors, words)
            | _describe_competitors(log_posteriors, words, language)
        )
    recording_phones = [template.phones for template in template_set.templates]
    nearest = recording_phones[int(score_phone_strings(log_posteriors, recording_phones).argmax())]
    return features | _describe_phones(log_posteriors, [nearest])


def _describe_cepstral_fit(
    utterance: Utterance, templates: Sequence[Template], span: TimeSpan | None
) -> dict[str, float]:
    frames = warp_vocal_tract(utterance.cepstra)[0, 0]
    if span:
        start, stop = (round((time_s - utterance.cepstra.start_s) / STEP_S) for time_s in span)
        start = min(max(start, 0), len(frames) - 1)
        frames = frames[start : max(stop, start + 1)]
    return _describe_warping(
        "cepstra", frames, [template.cepstra.frames[:, 0] for template in templates]
    )


def _describe_warping(
    name: str, query: Float32Array, templates: Sequence[np.ndarray]
) -> dict[str, float]:
    """Return path features for the nearest `templates`. A mismatch must appear in all of them."""
    query, rows = normalize_frames(query), []
    for template in templates:
        costs = 1 - query @ normalize_frames(template.astype(np.float32)).T
        path = find_warping_path(costs)
        path_costs = costs[path[:, 0], path[:, 1]]
        worst = _sum_windows(path_costs).max() / min(_WINDOW_STEPS, len(path_costs))
        # Frames that one side has and the other lacks make the path run along an axis.
        drift = np.diff(path[:, 0] / len(query) - path[:, 1] / len(template), prepend=0)
        stall = np.abs(_sum_windows(drift * path_costs)).max() * len(query)
        rows.append((path_costs.mean(), worst, worst - np.median(path_costs), stall))
    nearest = np.array(sorted(rows)[:_MAX_TEMPLATES])
    mean, worst, excess, stall = ((nearest.min(axis=0) + nearest.mean(axis=0)) / 2).tolist()
    return {
        f"{name} mean cost": mean,
        f"{name} worst cost": worst,
        f"{name} excess cost": excess,
        f"{name} stall cost": stall,
        "frame count": math.log(min(len(query), _MAX_COUNTED_FRAMES)),
    }


def _describe_phones(log_posteriors: Float32Array, words: Sequence[str]) -> dict[str, float]:
    greedy, phones = decode_greedily(log_posteriors)[0], "".join(words)
    alignment = align_slots(log_posteriors, [[word] for word in words])
    costs = alignment.frame_costs if alignment else np.full(len(log_posteriors), 10, np.float32)
    word_frames = [frames for frames in alignment.phone_frames if frames] if alignment else []
    starts, stops = [0, *(f[-1] + 1 for f in word_frames)], [*(f[0] for f in word_frames), None]
    between = max(float(costs[start:stop].sum()) for start, stop in zip(starts, stops, strict=True))
    worst = float(_sum_windows(costs).max())
    return {
        "worst phone cost": math.log1p(worst),
        "between words cost": math.log1p(between),
        "other misfit": math.log1p(max(float(costs.sum()) - worst, 0) / (len(phones) + 1)),
        "syllable distance": min(abs(count_syllables(greedy) - count_syllables(phones)), 3),
        "length distance": min(abs(len(greedy) - len(phones)), 6),
    }


def _describe_competitors(
    log_posteriors: Float32Array, words: list[str], language: str
) -> dict[str, float]:
    """Return log ratios of the variants of `words`: one deletion, another number, a negation."""
    phones = "".join(words)
    competitors = {
        "deletion ratio": ["".join(words[:i] + words[i + 1 :]) for i in range(len(words))],
        "number ratio": _list_number_competitors(phones, language),
        "negation ratio": [
            "".join([*words[:index], negation, *words[index:]])
            for negation in _generate_negation_phones(language)
            for index in range(len(words) + 1)
        ],
    }
    features = {}
    for name, strings in competitors.items():
        entry_score, *other_scores = score_phone_strings(
            log_posteriors, [phones, *strings]
        ).tolist()
        # The offset makes 0, the default for an absent feature, mean no close competitor.
        features[name] = max(
            clip_ratio(max(other_scores, default=-math.inf) - entry_score) + _RATIO_OFFSET, 0.0
        )
    return features


def _list_number_competitors(phones: str, language: str) -> list[str]:
    """Return `phones` with each number that it contains replaced by each other number."""
    numbers = _generate_number_phones(language)
    contained = [number for number in numbers if number in phones]
    longest = [each for each in contained if not any(each in o and each != o for o in contained)]
    return [
        phones.replace(original, other, 1)
        for original in longest
        for other in numbers
        if other != original
    ]


@functools.cache
def _generate_number_phones(language: str) -> list[str]:
    numbers = generate_phones([str(value) for value in range(101)], language)
    return [phones for phones in numbers if len(phones) >= _MIN_NUMBER_PHONES]


@functools.cache
def _generate_negation_phones(language: str) -> list[str]:
    words = _NEGATIONS.get(language.partition("-")[0], "").split()
    return generate_phones(words, language) if words else []


def _sum_windows(values: np.ndarray) -> np.ndarray:
    return np.convolve(values, np.ones(min(_WINDOW_STEPS, len(values))), "valid")
