"""Candidates for a whole utterance: speech versus noise, a single entry, or free text."""

import math
from dataclasses import replace

import numpy as np

from signbox.core.arrays import Float32Array, Int64Array
from signbox.core.text_normalization import normalize_letters
from signbox.recognition.cepstral.scorers import fuse_costs
from signbox.recognition.fusion.combiner import Candidate
from signbox.recognition.templates.compiler import TemplateKind
from signbox.recognition.templates.lexicon import Lexicon
from signbox.recognition.templates.projections import VIEW_COLUMNS
from signbox.recognition.templates.spelling_variants import (
    compute_spelling_similarity,
    make_comparison_key,
)
from signbox.recognition.utterance import Utterance

FREE_TEXT_KIND = "free"
"""The `Candidate.kind` of the decoder's unconstrained transcript."""
MIN_SENTENCE_WORDS = 4

_MAX_PHRASE_DURATION_S = 1.5
_BEST_SCORE_SELECTORS = {"decoder": max, "phones": min, "sound": min, "dtw": min}
_MAX_WARPED_FORMS = 60
_MAX_SHORTLIST_SIZE = 10
_SHORTLIST_MARGIN = 0.14
_MIN_SHORTLIST_SIZE = 3
_MIN_SCORE = -25.0
_RARE_WORD_SCORE = -8.0
"""Even a clearly spoken name scores below this, so lower scores are uninformative."""
_MIN_TOKEN_SCORE = -3.0
_MAX_LENGTH_RATIO, _MAX_NOISE_FRAMES = 2.0, 50
"""An entry spans at most this ratio times its mean template length, plus these noise frames."""
_MIN_FIRST_TOKEN_SCORE = -13.0
"""Factory words are common, so one whose first token scores below this is not scored."""


def make_speech_candidate(utterance: Utterance) -> Candidate:
    """Return the candidate for speech, as opposed to a cough, a bang or background noise."""
    return Candidate("speech", FREE_TEXT_KIND, _compute_context_features(utterance))


def list_entry_candidates(
    utterance: Utterance, lexicon: Lexicon, only_vocabulary: bool
) -> list[Candidate]:
    """Return the entry candidates for the whole `utterance`, and the free-text candidate."""
    if not utterance.has_model:
        return _list_cepstral_candidates(utterance, lexicon, only_vocabulary)
    context = _compute_context_features(utterance) | {"only vocabulary": float(only_vocabulary)}
    candidates = []
    if utterance.decoded_words:
        text = " ".join(decoded.word.text for decoded in utterance.decoded_words)
        candidates.append(Candidate(make_comparison_key(text), FREE_TEXT_KIND, context))
    frames = utterance.word_frames
    max_length = int(lexicon.banks["phones"].lengths.max(initial=-_MAX_NOISE_FRAMES))
    if not _is_length_plausible(len(frames), max_length):
        return candidates
    form_indices, costs = _select_shortlist(utterance, lexicon)
    if not len(form_indices):
        return add_gap_features(candidates)
    costs |= lexicon.cepstral.compute_costs(utterance.cepstra, form_indices)
    decoder_features = _compute_decoder_features(utterance, lexicon, form_indices)
    transcript_keys = [transcript.key for transcript in utterance.transcripts]
    for index, form_index in enumerate(form_indices.tolist()):
        features = context | decoder_features[index] | _compute_cost_features(costs, index)
        # A site's entries have a higher prior than each of the hundreds of factory entries.
        features["factory"] = float(lexicon.forms[form_index].entry.factory)
        features["length mismatch"] = abs(
            math.log(len(frames) / _compute_mean_length(lexicon, form_index))
        )
        features["hubness"] = lexicon.compute_hubness(form_index)
        features["spelling similarity"] = compute_spelling_similarity(
            transcript_keys, lexicon.forms[form_index].decoder_texts
        )
        candidates.append(_make_candidate(lexicon, form_index, features))
    return add_gap_features(candidates)


def add_gap_features(candidates: list[Candidate]) -> list[Candidate]:
    """Return `candidates` with each system's difference from its best score as a feature.

    These features rank the candidates, so the absolute scores can indicate whether any is correct.
    """
    best = {
        name: select_best(values)
        for name, select_best in _BEST_SCORE_SELECTORS.items()
        if (values := [p.features[name] for p in candidates if name in p.features])
    }
    gaps = (
        {f"{name} gap": abs(p.features[name] - best[name]) for name in best if name in p.features}
        for p in candidates
    )
    return [
        replace(p, features={**p.features, **gap_features})
        for p, gap_features in zip(candidates, gaps, strict=True)
    ]


def _compute_mean_length(lexicon: Lexicon, form_index: int) -> float:
    templates = lexicon.forms[form_index].template_set.templates
    return sum(len(template.frames) for template in templates) / len(templates)


def _is_length_plausible(frame_count: int, template_length: float) -> bool:
    return frame_count <= _MAX_LENGTH_RATIO * template_length + _MAX_NOISE_FRAMES


def _has_improbable_start(utterance: Utterance, lexicon: Lexicon, form_index: int) -> bool:
    lexicon_entry = lexicon.forms[form_index]
    if not lexicon_entry.entry.factory or not lexicon_entry.spellings:
        return False
    first_tokens = [
        utterance.model.tokenizer.encode(spelling)[:1] for spelling in lexicon_entry.spellings
    ]
    return max(utterance.scorer.score_prefixes(first_tokens)) < _MIN_FIRST_TOKEN_SCORE


def _compute_context_features(utterance: Utterance) -> dict[str, float]:
    frames, best = utterance.get_frames(), utterance.transcripts[:1]
    score = best[0].score if best else _MIN_SCORE
    token_count = len(best[0].tokens) if best else 1
    confidences = [decoded.word.confidence for decoded in utterance.decoded_words] or [0.0]
    phones = frames[:, VIEW_COLUMNS["phones"]]
    (first_token,) = utterance.scorer.predict_next_tokens([()])
    return {
        "duration": math.log(min(utterance.duration_s, 3.0)),
        "silence score": max(first_token.score(utterance.model.tokenizer.end_token), -12.0),
        # A long sentence's total score is uninformative, so the score is clamped.
        "free score": max(score, -8.0),
        "free score a token": max(score / (token_count + 1), _MIN_TOKEN_SCORE),
        "free confidence": float(np.mean(confidences)),
        "free words": math.log(min(len(confidences), 6)),
        "clarity": float(np.sqrt(np.mean(phones**2))),
        "movement": float(np.sqrt(np.mean(phones.var(axis=0)))),
    }


def _select_shortlist(
    utterance: Utterance, lexicon: Lexicon
) -> tuple[Int64Array, dict[str, Float32Array]]:
    """Return the forms nearest by DTW or in a transcript, and their distances in each view."""
    frames = utterance.word_frames
    keys = [normalize_letters(transcript.key) for transcript in utterance.transcripts]
    decoded_forms = np.array(
        [form_index for key in keys for form_index in lexicon.forms_by_letters.get(key, ())],
        np.int64,
    )
    is_sentence = (
        len(utterance.decoded_words) >= MIN_SENTENCE_WORDS
        and utterance.duration_s > _MAX_PHRASE_DURATION_S
    )
    # The decoder transcribes factory words reliably, but may split a site's name into several
    # words.
    subset = lexicon.site_forms if is_sentence else None
    nearest_forms = [
        lexicon.find_nearest(frames, view, _MAX_WARPED_FORMS, subset) for view in VIEW_COLUMNS
    ]
    form_indices = np.unique(np.concatenate([decoded_forms, *nearest_forms]))
    form_indices = form_indices[
        [
            _is_length_plausible(len(frames), _compute_mean_length(lexicon, form_index))
            for form_index in form_indices.tolist()
        ]
    ]
    costs = {view: lexicon.compute_distances(frames, view, form_indices) for view in VIEW_COLUMNS}
    keep_mask = np.isin(form_indices, decoded_forms)
    kinds = np.array([lexicon.forms[form_index].kind for form_index in form_indices])
    # Recorded templates are nearer to any speech than synthesized ones, so shortlist by kind.
    for kind in set(kinds):
        indices = np.flatnonzero(kinds == kind)
        mean_costs = np.mean([cost[indices] for cost in costs.values()], axis=0)
        count = max(
            int((mean_costs < mean_costs.min() + _SHORTLIST_MARGIN).sum()), _MIN_SHORTLIST_SIZE
        )
        keep_mask[indices[np.argsort(mean_costs)[: min(count, _MAX_SHORTLIST_SIZE)]]] = True
    keep_mask[keep_mask] = [
        not _has_improbable_start(utterance, lexicon, form_index)
        for form_index in form_indices[keep_mask].tolist()
    ]
    return form_indices[keep_mask], {view: cost[keep_mask] for view, cost in costs.items()}


def _compute_decoder_features(
    utterance: Utterance, lexicon: Lexicon, form_indices: Int64Array
) -> list[dict[str, float]]:
    lexicon_entries = [lexicon.forms[form_index] for form_index in form_indices]
    encode = utterance.model.tokenizer.encode
    entry_sequences = [
        [encode(spelling) for spelling in lexicon_entry.spellings]
        for lexicon_entry in lexicon_entries
    ]
    utterance.scorer.predict_next_tokens(
        [tokens for sequences in entry_sequences for tokens in sequences]
    )  # one batch
    entry_features: list[dict[str, float]] = [{} for _ in lexicon_entries]
    for features, lexicon_entry, sequences in zip(
        entry_features, lexicon_entries, entry_sequences, strict=True
    ):
        if sequences:
            scores = np.maximum(utterance.scorer.score_sequences(sequences), _MIN_SCORE)
            features["decoder"] = float(np.logaddexp.reduce(scores))
            features["decoder if common"] = max(features["decoder"], _RARE_WORD_SCORE)
            # Lower-case scores depend less on which words usually occur in isolation.
            features["decoder in lower case"] = max(float(scores[0]), _RARE_WORD_SCORE - 2)
            features["prior log probability"] = max(
                lexicon_entry.template_set.prior_log_probability, _MIN_SCORE
            )
    return entry_features


def _list_cepstral_candidates(
    utterance: Utterance, lexicon: Lexicon, only_vocabulary: bool
) -> list[Candidate]:
    costs = lexicon.cepstral.compute_costs(utterance.cepstra)
    fused_costs = fuse_costs(costs)
    ranked_forms = np.argsort(fused_costs)[: np.isfinite(fused_costs).sum()]
    if not len(ranked_forms):
        return []
    context = {
        "only vocabulary": float(only_vocabulary),
        "duration": math.log(min(utterance.duration_s, 3.0)),
        "recorded": float(
            any(form_index.kind is TemplateKind.RECORDED for form_index in lexicon.forms)
        ),
    }
    form_indices = ranked_forms[:_MAX_SHORTLIST_SIZE].tolist()
    return add_gap_features(
        [
            _make_candidate(
                lexicon, form_index, context | _compute_cost_features(costs, form_index)
            )
            for form_index in form_indices
        ]
    )


def _compute_cost_features(costs: dict[str, Float32Array], index: int) -> dict[str, float]:
    """Return each system's clamped log cost at `index`, omitting HMMs that did not run.

    Any other infinite cost counts as a poor match. Logarithms give a small difference more weight
    when both costs are low.
    """
    return {
        name: math.log(min(max(float(cost[index]), 0.0), 1.5) + 0.02)
        for name, cost in costs.items()
        if np.isfinite(cost[index]) or not name.startswith("hmm")
    }


def _make_candidate(lexicon: Lexicon, form_index: int, features: dict[str, float]) -> Candidate:
    lexicon_entry = lexicon.forms[form_index]
    return Candidate(lexicon_entry.key, lexicon_entry.kind, features, form_index)
