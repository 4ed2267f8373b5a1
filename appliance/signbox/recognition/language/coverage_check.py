"""A check that a foreign sentence consists only of a site's entries.

The word classifier was fitted on entry sequences, so it mostly ranks entries against each other.
Out-of-vocabulary words would be forced onto entries, or skipped as silence.
"""

from collections.abc import Sequence

import numpy as np

from signbox.recognition.cepstral.features import STEP_S
from signbox.recognition.chunks import TimeSpan
from signbox.recognition.fusion.combiner import ScoredCandidate
from signbox.recognition.templates.compiler import TemplateKind
from signbox.recognition.templates.projections import VIEW_COLUMNS
from signbox.recognition.utterance import Utterance

_MIN_WORD_PROBABILITY = 0.85
_MAX_RECORDED_DISTANCE, _MAX_TYPED_DISTANCE = 0.56, 0.66
"""The maximum distance between a word and its templates."""
_MIN_VOWEL_LEVEL_DB = -12
_WORD_MARGIN_S = 0.08
_MAX_UNCOVERED_S = 0.1


def is_covered_by_entries(
    utterance: Utterance, words: Sequence[tuple[ScoredCandidate, TimeSpan]]
) -> bool:
    cepstra = utterance.cepstra
    loud_times_s = cepstra.start_s + STEP_S * np.flatnonzero(
        cepstra.timbre[:, -1] > _MIN_VOWEL_LEVEL_DB
    )
    for _, (start_s, end_s) in words:
        loud_times_s = loud_times_s[
            (loud_times_s < start_s - _WORD_MARGIN_S) | (loud_times_s > end_s + _WORD_MARGIN_S)
        ]
    return len(loud_times_s) * STEP_S <= _MAX_UNCOVERED_S and all(
        _is_close_match(word) for word, _ in words
    )


def _is_close_match(word: ScoredCandidate) -> bool:
    distance = np.mean([word.candidate.features[view] for view in VIEW_COLUMNS])
    is_recorded = word.candidate.kind == TemplateKind.RECORDED
    max_distance = _MAX_RECORDED_DISTANCE if is_recorded else _MAX_TYPED_DISTANCE
    return bool(word.probability > _MIN_WORD_PROBABILITY and distance < max_distance)
