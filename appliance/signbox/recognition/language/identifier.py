"""Language identification for a speech chunk, as a cascade of increasingly expensive systems.

Pooled encoder frames accept most English. Phones (PRLM) and Gaussian-mixture tokens are added for
the rest. Whisper runs last, and only on speech that would otherwise be treated as foreign.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from signbox.backends.protocol import FullModel
from signbox.backends.registry import load_language_scorer
from signbox.core.arrays import Float64Array
from signbox.recognition.language.scorers import ENGLISH, GROUPS, NOISE, OTHER, LanguageScorers
from signbox.recognition.language.site_languages import SiteLanguages
from signbox.recognition.utterance import Utterance
from signbox.vocabulary.model import Vocabulary

MIN_DURATION_S = 1.0
"""Shorter speech is a single word, which is too little to identify a language."""

_ENGLISH_THRESHOLD, _FOREIGN_THRESHOLD = -2.0, 5.5
"""Thresholds on the log odds of a foreign language."""
_MIN_SENTENCE_S = 1.5
_TOKEN_SCORE_THRESHOLD, _SCORE_WEIGHT = -0.42, 10.0
"""The log probability per token that separates English from foreign speech, and its weight.

The weight converts the difference from that threshold to log odds.
"""
_MAX_DECODER_LOG_ODDS = 2.5
"""Spelled names and isolated words also score low, so the decoder's contribution is capped."""
_SENTENCE_THRESHOLD, _PHRASE_THRESHOLD, _WORD_THRESHOLD = 1.0, 2.0, 5.0
"""Log odds above which speech is rejected. In noise, one word often scores as long and foreign."""
_MAX_LOG_ODDS_MARGIN = 8.0
"""A language whose log odds are this far below the best is excluded."""


class LanguageScores(NamedTuple):
    """The fused output of a subset of the systems."""

    foreign_log_odds: float = -math.inf
    """The log odds of a foreign language against English or noise."""
    foreign_languages: tuple[str, ...] = ()
    """Candidate languages other than English, most probable first."""


@dataclass(frozen=True)
class LanguageResult:
    """The identified language. The default value has no evidence against English."""

    duration_s: float = 0.0
    foreign_log_odds: float = -math.inf
    """From the inexpensive systems, without Whisper."""
    run_all_systems: Callable[[], LanguageScores] = LanguageScores

    @property
    def foreign_languages(self) -> tuple[str, ...]:
        return self._final_scores.foreign_languages

    @property
    def language(self) -> str:
        return self.foreign_languages[0] if self._final_scores.foreign_log_odds > 0 else ENGLISH

    @property
    def is_clearly_foreign(self) -> bool:
        """Whether the evidence is strong enough to reject the speech without decoding it."""
        return self.duration_s > _MIN_SENTENCE_S and self.foreign_log_odds > _FOREIGN_THRESHOLD

    def is_foreign(self, utterance: Utterance) -> bool:
        """Return whether `utterance` is foreign, also using the decoder's score.

        The decoder scores accented English high, but other languages low.
        """
        if self.is_clearly_foreign or self.foreign_log_odds < _ENGLISH_THRESHOLD:
            return self.is_clearly_foreign
        threshold = _SENTENCE_THRESHOLD
        if utterance.transcripts:
            if self.duration_s <= _MIN_SENTENCE_S:
                threshold = (
                    _PHRASE_THRESHOLD if len(utterance.decoded_words) > 1 else _WORD_THRESHOLD
                )
            best = utterance.transcripts[0]
            decoder_log_odds = _SCORE_WEIGHT * (
                _TOKEN_SCORE_THRESHOLD - best.score / (len(best.tokens) + 1)
            )
            threshold -= min(decoder_log_odds, _MAX_DECODER_LOG_ODDS)
        return self.foreign_log_odds > threshold and self._final_scores.foreign_log_odds > threshold

    @cached_property
    def _final_scores(self) -> LanguageScores:
        return self.run_all_systems()


class LanguageIdentifier:
    """A language identifier for one speech model and the languages of one vocabulary."""

    def __init__(self, model: FullModel, vocabulary: Vocabulary) -> None:
        self._site_languages = SiteLanguages(vocabulary, model)
        self._scorers = LanguageScorers(model.name, self._site_languages.languages)
        self._score_languages = load_language_scorer(model)

    def identify(self, utterance: Utterance) -> LanguageResult:
        if utterance.duration_s < MIN_DURATION_S:
            return LanguageResult()
        layers = utterance.encoding.layers[:, utterance.get_frame_range(utterance.span)]
        rows = [self._scorers.score_pooled(layers)]
        if (log_odds := self._compute_foreign_log_odds(rows)) < _ENGLISH_THRESHOLD:
            return LanguageResult(utterance.duration_s, log_odds)
        rows += self._scorers.score_tokens(layers)
        run_all_systems = partial(self._run_all_systems, utterance, rows)
        return LanguageResult(
            utterance.duration_s, self._compute_foreign_log_odds(rows), run_all_systems
        )

    def _run_all_systems(self, utterance: Utterance, rows: list[Float64Array]) -> LanguageScores:
        if self._score_languages:
            scores = self._score_languages(utterance.samples, utterance.cancellation)
            rows = rows + self._scorers.score_whisper(scores)
        ranked = _rank_languages(
            self._scorers.fuse_scores(rows), self._site_languages.compute_biases(utterance)
        )
        return LanguageScores(self._compute_foreign_log_odds(rows), ranked)

    def _compute_foreign_log_odds(self, rows: list[Float64Array]) -> float:
        """Exclude site languages, whose recordings share room and speakers with English input."""
        fused = self._scorers.fuse_scores(rows)
        foreign = [
            fused[name] for name in self._scorers.bundled_classes if name not in (ENGLISH, NOISE)
        ]
        return float(np.logaddexp.reduce(foreign) - np.logaddexp(fused[ENGLISH], fused[NOISE]))


def _rank_languages(
    fused: Mapping[str, float], site_biases: Mapping[str, float]
) -> tuple[str, ...]:
    """Rank foreign `GROUPS` and site languages, best first. All others are summed as `OTHER`."""
    scores = {OTHER: -math.inf}
    for name, score in fused.items():
        if name not in GROUPS and name not in site_biases:
            scores[OTHER] = np.logaddexp(scores[OTHER], score)
        elif name not in (ENGLISH, NOISE):
            scores[name] = score + site_biases.get(name, 0.0)
    threshold = max(scores.values()) - _MAX_LOG_ODDS_MARGIN
    return tuple(
        sorted((n for n in scores if scores[n] > threshold), key=lambda name: -scores[name])
    )
