"""Recognition of one speech chunk as a single entry, free text or a sequence of entries."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

from signbox.recognition.caption import apply_written_forms
from signbox.recognition.chunks import TimeSpan
from signbox.recognition.decoding.connected_words import ConnectedWordDecoder
from signbox.recognition.decoding.isolated_words import (
    MIN_SENTENCE_WORDS,
    list_entry_candidates,
    make_speech_candidate,
)
from signbox.recognition.decoding.term_spotting import TermSpotter
from signbox.recognition.fusion.ambiguity import detect_ambiguity
from signbox.recognition.fusion.combiner import ScoredCandidate, load_classifiers
from signbox.recognition.fusion.rover import align_hypotheses
from signbox.recognition.language.coverage_check import is_covered_by_entries
from signbox.recognition.language.scorers import ENGLISH
from signbox.recognition.result import Recognition, RejectionReason, Word
from signbox.recognition.templates.lexicon import Lexicon, LexiconEntry
from signbox.recognition.utterance import Utterance
from signbox.recognition.verification.entries import verify_entry
from signbox.recognition.verification.prefixes import verify_prefixes
from signbox.recognition.verification.runs import verify_run
from signbox.recognition.verification.transcript import (
    complete_caption,
    verify_words,
)
from signbox.recognition.verification.voices import embed_voice

Rescorer = Callable[[list[ScoredCandidate], Lexicon, TimeSpan], list[ScoredCandidate]]
"""Rescores the single-entry candidates for a time span with another modality, such as video."""

UNCLEAR = Recognition(rejection_reason=RejectionReason.UNCLEAR)

_MIN_SPEECH_PROBABILITY = 0.5
_MIN_ENTRY_PROBABILITY = 0.6
"""For a word or a short phrase, with an open vocabulary."""
_MIN_FACTORY_PROBABILITY = 0.85
"""For a lone factory word, since every short word has close neighbours outside the vocabulary."""
_MIN_SENTENCE_PROBABILITY = 0.35
_MIN_CLOSED_PROBABILITY = 0.25
"""For an entry, with a closed vocabulary (`only_vocabulary`)."""
_MIN_MEAN_PROBABILITIES = (0.9, 0.75, 0.6)
"""Minimum mean confidence of a transcript that the combiner rejects: for 1, 2 and 3+ words."""


class ChunkRecognizer:
    """The recognizer for one lexicon. Times are utterance-relative; gap words keep their text."""

    def __init__(self, lexicon: Lexicon, model_name: str, *, only_vocabulary: bool) -> None:
        """`model_name` is `SpeechModel.name`, or `CEPSTRA`."""
        self.lexicon, self._model_name, self._only_vocabulary = lexicon, model_name, only_vocabulary

    @cached_property
    def term_spotter(self) -> TermSpotter:
        return TermSpotter(self.lexicon)

    @cached_property
    def word_decoder(self) -> ConnectedWordDecoder:
        return ConnectedWordDecoder(self.lexicon)

    def rank_entries(self, utterance: Utterance) -> list[ScoredCandidate]:
        """Return the top candidates for the whole `utterance` as one entry or as free text."""
        candidates = list_entry_candidates(utterance, self.lexicon, self._only_vocabulary)
        return load_classifiers(self._model_name)["entry"].score_candidates(candidates)

    def is_speech(self, utterance: Utterance) -> bool:
        if not utterance.has_model:
            return True
        (scored,) = load_classifiers(self._model_name)["speech"].score_candidates(
            [make_speech_candidate(utterance)]
        )
        return scored.probability >= _MIN_SPEECH_PROBABILITY

    def recognize_entry(
        self,
        utterance: Utterance,
        scored_candidates: Sequence[ScoredCandidate],
        *,
        verify: bool = True,
    ) -> Recognition | None:
        """Return the top entry's caption, or None if `utterance` is not accepted as that entry."""
        scored_candidates = [
            scored
            for scored in scored_candidates
            if scored.candidate.form_index is not None or not self._only_vocabulary
        ]
        if not self._is_entry_probable(scored_candidates):
            return None
        lexicon_entry = self._get_lexicon_entry(scored_candidates[0])
        word = Word(lexicon_entry.entry.word, *utterance.span, scored_candidates[0].probability)
        if rejection_reason := detect_ambiguity(scored_candidates):
            words = [replace(word, rejection_reason=rejection_reason)]
        elif verify:
            words = verify_entry(
                utterance, self.lexicon, lexicon_entry, word, self._only_vocabulary
            )
        else:
            words = [word]
        if lexicon_entry.entry.factory and not self._only_vocabulary:
            words = apply_written_forms(words)
        return self._make_result(utterance, words, lexicon_entry.entry.language) if words else None

    def recognize_free_text(
        self, utterance: Utterance, scored_candidates: Sequence[ScoredCandidate]
    ) -> Recognition:
        if not utterance.decoded_words or not (aligned := utterance.aligned):
            return UNCLEAR
        words = self.term_spotter.restore_terms(
            utterance, aligned, verify_words(utterance, aligned)
        )
        is_sentence = len(utterance.decoded_words) >= MIN_SENTENCE_WORDS
        threshold = _MIN_SENTENCE_PROBABILITY if is_sentence else _MIN_ENTRY_PROBABILITY
        is_accepted = any(
            scored.candidate.form_index is None and scored.probability >= threshold
            for scored in scored_candidates
        )
        # A transcript that the combiner rejects as a whole needs confident words instead.
        mean_confidence = sum(word.confidence for word in words) / len(words)
        if not is_accepted and mean_confidence < _MIN_MEAN_PROBABILITIES[min(len(words), 3) - 1]:
            return UNCLEAR
        return self._make_result(utterance, complete_caption(utterance, aligned, words), ENGLISH)

    def recognize_run(self, utterance: Utterance) -> Recognition:
        """Recognize `utterance` as a sequence of entries."""
        system_words = self.word_decoder.decode_systems(utterance) if self.lexicon.forms else {}
        classifier, slots = load_classifiers(self._model_name)["word"], []
        for slot in align_hypotheses(system_words):
            scored_candidates = classifier.score_candidates(
                self.word_decoder.list_candidates(utterance, system_words, slot)
            )
            # With an open vocabulary, a word that matches no entry might be a negation.
            is_required = not self._only_vocabulary and next(iter(system_words)) in slot.hypotheses
            if (
                is_required
                or sum(scored.probability for scored in scored_candidates) > _MIN_SPEECH_PROBABILITY
            ):
                slots.append((scored_candidates, slot.span))
        # The single-entry hypothesis was already scored and rejected.
        if len(slots) < 2 or not all(
            self._is_entry_probable(scored_candidates) for scored_candidates, _ in slots
        ):
            return UNCLEAR
        best = [(scored_candidates[0], span) for scored_candidates, span in slots]
        if (
            utterance.has_model
            and not self._only_vocabulary
            and not is_covered_by_entries(utterance, best)
        ):
            return UNCLEAR
        lexicon_entries = [self._get_lexicon_entry(scored) for scored, _ in best]
        words = [
            Word(
                lexicon_entry.entry.word,
                *span,
                scored_candidates[0].probability,
                rejection_reason=detect_ambiguity(scored_candidates),
            )
            for lexicon_entry, (scored_candidates, span) in zip(lexicon_entries, slots, strict=True)
        ]
        words = verify_run(utterance, lexicon_entries, words)
        return (
            self._make_result(utterance, words, lexicon_entries[-1].entry.language)
            if words
            else UNCLEAR
        )

    def _is_entry_probable(self, scored_candidates: Sequence[ScoredCandidate]) -> bool:
        if not scored_candidates or scored_candidates[0].candidate.form_index is None:
            return False
        if self._only_vocabulary:
            return scored_candidates[0].probability > _MIN_CLOSED_PROBABILITY
        is_factory = self._get_lexicon_entry(scored_candidates[0]).entry.factory
        threshold = _MIN_FACTORY_PROBABILITY if is_factory else _MIN_ENTRY_PROBABILITY
        return scored_candidates[0].probability > threshold

    def _get_lexicon_entry(self, scored: ScoredCandidate) -> LexiconEntry:
        assert scored.candidate.form_index is not None
        return self.lexicon.forms[scored.candidate.form_index]

    def _make_result(self, utterance: Utterance, words: list[Word], language: str) -> Recognition:
        scorers = self.lexicon.cepstral
        voice_embedding = (
            embed_voice(utterance) if utterance.has_model and scorers.has_speakers else None
        )
        speaker = scorers.identify_speaker(utterance.cepstra, voice_embedding)
        if language == ENGLISH:
            words = verify_prefixes(utterance, words)
        return Recognition(tuple(words), speaker=speaker, language=language)
