"""Rescoring of acoustic candidates by lip reading, with a weight that increases with noise."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from signbox.audio.speech import MODEL_RATE_HZ, Speech
from signbox.lipreading.recognizer import LipReader
from signbox.recognition.chunks import TimeSpan
from signbox.recognition.fusion.combiner import Candidate, ScoredCandidate
from signbox.recognition.templates.lexicon import Lexicon
from signbox.vision.mouth_track import MouthTrack

_SNR_RANGE_DB = (12, 24)
"""Across this range of signal-to-noise ratios, the lip weight falls from 1 to 0."""
_WINDOW_SAMPLES = MODEL_RATE_HZ // 50
_NEUTRAL_COST = 0.55
"""At this cost, a word is as likely as a hypothesis that has no video."""
_TEMPERATURE = 0.02
_MAX_LOG_ODDS = 5.0
_MAX_SMOOTHING = 0.3
"""At lip weight 1, this fraction of the prior is spread uniformly over the words with videos."""


def compute_lip_weight(speech: Speech) -> float:
    """Return a weight from 0 for clean `speech` to 1 at a low signal-to-noise ratio."""
    if len(speech.samples_16khz) < _WINDOW_SAMPLES:
        return 0.0
    sample_count = len(speech.samples_16khz) // _WINDOW_SAMPLES * _WINDOW_SAMPLES
    powers = speech.samples_16khz[:sample_count].reshape(-1, _WINDOW_SAMPLES).var(axis=1)
    noise_db, speech_db = 10 * np.log10(np.quantile(powers, [0.2, 0.95]) + 1e-12)
    return float(np.interp(speech_db - noise_db, _SNR_RANGE_DB, (1, 0)))


@dataclass(frozen=True)
class LipRescorer:
    """Rescores one utterance. Without usable lip evidence, the candidates are unchanged."""

    reader: LipReader
    track: MouthTrack
    speech: Speech

    def __call__(
        self, scored_candidates: list[ScoredCandidate], lexicon: Lexicon, span: TimeSpan
    ) -> list[ScoredCandidate]:
        weight, track = compute_lip_weight(self.speech), self.track.select_interval(*span)
        if not (weight and track and (costs := self.reader.compute_costs(track))):
            return scored_candidates
        # An entry's recorded template set follows its synthesized one, and so overwrites it.
        lip_costs = {
            template_set.key: (
                Candidate(template_set.key, template_set.kind, {}, index),
                costs[template_set.entry.word],
            )
            for index, template_set in enumerate(lexicon.forms)
            if template_set.entry.word in costs
        }
        return rescore_candidates(scored_candidates, lip_costs, weight)


def rescore_candidates(
    scored_candidates: Sequence[ScoredCandidate],
    lip_costs: Mapping[str, tuple[Candidate, float]],
    weight: float,
) -> list[ScoredCandidate]:
    """Apply Bayes' rule, with `scored_candidates` as the prior and `lip_costs` as the evidence.

    The odds among free text, words without videos and "no word" are unchanged.
    """
    smoothing = weight * _MAX_SMOOTHING
    candidates = {scored.candidate.key: scored.candidate for scored in scored_candidates}
    masses = {
        scored.candidate.key: (1 - smoothing) * scored.probability for scored in scored_candidates
    }
    no_word_mass = max(1 - smoothing - sum(masses.values()), 0.0)
    for key, (candidate, cost) in lip_costs.items():
        if key not in candidates or candidates[key].form_index is None:
            candidates[key] = candidate
        log_odds = np.clip((_NEUTRAL_COST - cost) / _TEMPERATURE, -_MAX_LOG_ODDS, _MAX_LOG_ODDS)
        masses[key] = (masses.get(key, 0.0) + smoothing / len(lip_costs)) * float(
            np.exp(weight * log_odds)
        )
    total = no_word_mass + sum(masses.values())
    ranked = sorted(masses, key=lambda key: -masses[key])
    return [ScoredCandidate(candidates[key], masses[key] / total) for key in ranked]
