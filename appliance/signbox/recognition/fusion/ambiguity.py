"""Detection of an entry whose runner-up is a different number or differs in negation."""

from collections.abc import Sequence

from signbox.recognition.fusion.combiner import ScoredCandidate
from signbox.recognition.result import RejectionReason
from signbox.recognition.verification.near_misses import NEGATIONS

AMBIGUOUS_ODDS_THRESHOLD = 1 / 3
"""A runner-up whose odds against the best candidate exceed this makes the result ambiguous."""


def detect_ambiguity(scored_candidates: Sequence[ScoredCandidate]) -> RejectionReason | None:
    """Return the rejection reason if a close runner-up differs in number or negation."""
    best, *runners_up = scored_candidates
    for runner_up in runners_up:
        keys = best.candidate.key, runner_up.candidate.key
        if runner_up.probability > AMBIGUOUS_ODDS_THRESHOLD * best.probability:
            if all(key.isdigit() for key in keys):
                return RejectionReason.NUMBER
            if sum(key in NEGATIONS for key in keys) == 1:
                return RejectionReason.NEGATION
    return None
