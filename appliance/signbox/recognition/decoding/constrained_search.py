"""Decoder search constrained to any sequence of vocabulary entries, in any spelling.

The decoder scores "Hbgl 77" above "h b g l seventy seven". So the first pass allows any formatting,
provided that the letters spell a sequence of entries. The second pass spells out each parse of
those letters as words, and rescores it.
"""

import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from signbox.backends.beam_search import (
    BeamOptions,
    Transcript,
    compute_word_times,
    run_beam_search,
)
from signbox.backends.protocol import TokenSequence
from signbox.core.text_normalization import normalize_letters
from signbox.recognition.fusion.rover import WordHypothesis
from signbox.recognition.ngram import NGram
from signbox.recognition.templates.lexicon import Lexicon
from signbox.recognition.utterance import Utterance

_BEAM_OPTIONS = BeamOptions(width=4, score_margin=5.0, max_next_tokens=24)
_MAX_SEQUENCES = 6
_PRUNING_MARGIN = 10.0
_NUMERAL_PARTS = {"oh": "0", "hundred": "00", "thousand": "000"}
_SCORE_WEIGHTS = np.array([0.4, 1.25, 0.5])
"""The weights of a sequence's transcript score, spelled-out score and n-gram score."""


@dataclass(frozen=True)
class EntrySequence:
    """A sequence of form indices, and the tokens of their spellings."""

    form_indices: tuple[int, ...] = ()
    tokens: TokenSequence = ()


class ConstrainedSearch:
    """The constrained search for one lexicon."""

    def __init__(self, lexicon: Lexicon, language_model: NGram) -> None:
        self._lexicon, self._language_model = lexicon, language_model
        forms_by_key: dict[str, list[tuple[int, ...]]] = {
            key: [(form_index,) for form_index in form_indices]
            for key, form_indices in lexicon.forms_by_letters.items()
            if key
        }
        for word, digits in _NUMERAL_PARTS.items():
            forms_by_key[digits] = forms_by_key.get(digits, []) + forms_by_key.get(word, [])
        for number in range(21, 100):
            tens = forms_by_key.get(str(number // 10 * 10), [])
            units = forms_by_key.get(str(number % 10), [])
            if number % 10:
                forms_by_key[str(number)] = forms_by_key.get(str(number), []) + [
                    t + u for t in tens for u in units
                ]
        self._forms_by_key = {
            key: sequences for key, sequences in forms_by_key.items() if sequences
        }
        self._key_prefixes = {
            key[:length] for key in self._forms_by_key for length in range(len(key) + 1)
        }
        self._max_key_length = max(map(len, self._forms_by_key), default=0)

    def decode(self, utterance: Utterance) -> list[WordHypothesis]:
        """Return the best sequence's words. `cost` is its per-word score deficit to free text."""
        transcripts = run_beam_search(utterance.scorer, _BEAM_OPTIONS, self._is_valid_prefix)
        sequence_scores = self._score_sequences(utterance, transcripts)
        if not sequence_scores:
            return []
        totals = np.array(list(sequence_scores.values())) @ _SCORE_WEIGHTS
        probabilities = np.exp(totals - np.logaddexp.reduce(totals))
        timed_sequences = sorted(
            (
                (float(probability), self._add_timestamps(utterance, sequence))
                for sequence, probability in zip(sequence_scores, probabilities, strict=True)
                if probability > 0.01
            ),
            key=lambda each: -each[0],
        )
        best_score = max(t.score for t in transcripts + utterance.transcripts)
        cost = (best_score - max(scores[0] for scores in sequence_scores.values())) / len(
            timed_sequences[0][1]
        )
        hypotheses = []
        for form_index, start_s, end_s in timed_sequences[0][1]:
            posteriors: dict[int, float] = defaultdict(float)
            for probability, words in timed_sequences:
                middle_s = (start_s + end_s) / 2
                posteriors[min(words, key=lambda w: abs((w[1] + w[2]) / 2 - middle_s))[0]] += (
                    probability
                )
            hypotheses.append(WordHypothesis(form_index, start_s, end_s, posteriors, cost))
        return hypotheses

    def _score_sequences(
        self, utterance: Utterance, transcripts: list[Transcript]
    ) -> dict[EntrySequence, list[float]]:
        """Return each probable sequence with its three scores, in `_SCORE_WEIGHTS` order."""
        key_scores: dict[str, float] = defaultdict(lambda: -math.inf)
        for transcript in transcripts:
            key = normalize_letters(transcript.key)
            key_scores[key] = float(np.logaddexp(key_scores[key], transcript.score))
        transcript_scores: dict[EntrySequence, float] = {}
        for key, score in key_scores.items():
            for sequence in self._parse_sequences(utterance, key):
                transcript_scores[sequence] = max(score, transcript_scores.get(sequence, -math.inf))
        spelled_scores = utterance.scorer.score_sequences(
            [sequence.tokens for sequence in transcript_scores]
        )
        return {
            sequence: [
                transcript_scores[sequence],
                score,
                self._score_ngram_gain(sequence),
            ]
            for sequence, score in zip(transcript_scores, spelled_scores, strict=True)
        }

    def _find_key_ends(self, text: str, start: int) -> list[int]:
        stops = range(start + 1, min(start + self._max_key_length, len(text)) + 1)
        return [stop for stop in stops if text[start:stop] in self._forms_by_key]

    def _is_valid_prefix(self, text: str) -> bool:
        reachable_offsets = {0}
        for start in range(len(text) + 1):
            if start in reachable_offsets:
                if text[start:] in self._key_prefixes:
                    return True
                reachable_offsets.update(self._find_key_ends(text, start))
        return False

    def _parse_sequences(self, utterance: Utterance, text: str) -> list[EntrySequence]:
        """Return the most probable parses of `text` into forms, by left-to-right beam search."""
        valid_offsets = {len(text)}
        for start in reversed(range(len(text))):
            if valid_offsets.intersection(self._find_key_ends(text, start)):
                valid_offsets.add(start)
        partial_sequences: dict[int, list[EntrySequence]] = defaultdict(
            list, {0: [EntrySequence()]}
        )
        beam: list[EntrySequence] = []
        for start in sorted(valid_offsets):
            beam = partial_sequences[start]
            if len(beam) > 1:
                scores = np.array(
                    utterance.scorer.score_prefixes([sequence.tokens for sequence in beam])
                )
                order = np.argsort(-scores)[:_MAX_SEQUENCES]
                beam = [
                    beam[index] for index in order if scores[index] > scores.max() - _PRUNING_MARGIN
                ]
            for stop in self._find_key_ends(text, start):
                for form_indices in self._forms_by_key[text[start:stop]]:
                    tokens = sum(
                        (self._encode_form(utterance, form_index) for form_index in form_indices),
                        (),
                    )
                    partial_sequences[stop] += [
                        EntrySequence(r.form_indices + form_indices, r.tokens + tokens)
                        for r in beam
                    ]
        return beam

    def _encode_form(self, utterance: Utterance, form_index: int) -> TokenSequence:
        return utterance.model.tokenizer.encode(self._lexicon.forms[form_index].spellings[0])

    def _score_ngram_gain(self, sequence: EntrySequence) -> float:
        """Return the n-gram log probability of `sequence` minus its unigram log probability."""
        words = [
            word
            for form_index in sequence.form_indices
            for word in self._lexicon.forms[form_index].entry.word.lower().split()
        ]
        cost = self._language_model.compute_cost
        return sum(cost((), word) - cost(words[:index], word) for index, word in enumerate(words))

    def _add_timestamps(
        self, utterance: Utterance, sequence: EntrySequence
    ) -> list[tuple[int, float, float]]:
        lengths = [
            len(self._encode_form(utterance, form_index)) for form_index in sequence.form_indices
        ]
        stops = np.cumsum(lengths).tolist()
        groups = [range(stop - length, stop) for stop, length in zip(stops, lengths, strict=True)]
        times_s = compute_word_times(utterance.scorer, sequence.tokens, groups, utterance.span)
        return list(zip(sequence.form_indices, times_s, times_s[1:], strict=False))
