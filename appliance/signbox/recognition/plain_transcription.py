"""Captions from a model that can only transcribe, so that its own probabilities must decide."""

from signbox.backends.protocol import SpeechModel, TranscribedWord
from signbox.recognition.caption import apply_written_forms
from signbox.recognition.chunk_recognizer import UNCLEAR
from signbox.recognition.language.scorers import ENGLISH
from signbox.recognition.result import Recognition, RejectionReason, Word
from signbox.recognition.utterance import Utterance
from signbox.recognition.verification.substitutions import extract_critical_tokens

_MIN_CONFIDENT_PROBABILITY = 0.9
"""Higher than for a verified word, since no second system can confirm it."""


def transcribe_plainly(model: SpeechModel, utterance: Utterance) -> Recognition:
    """Return the words of `utterance`. An improbable one is uncertain, or a gap if critical."""
    words = list(map(_mark_word, model.transcribe(utterance.samples, utterance.cancellation)))
    return Recognition(tuple(apply_written_forms(words)), language=ENGLISH) if words else UNCLEAR


def _mark_word(word: TranscribedWord) -> Word:
    is_uncertain = word.confidence < _MIN_CONFIDENT_PROBABILITY
    digits, negation_count = extract_critical_tokens(word.text)
    reason = None
    if is_uncertain and (digits or negation_count):
        reason = RejectionReason.NEGATION if negation_count else RejectionReason.NUMBER
    return Word(word.text, word.start_s, word.end_s, word.confidence, is_uncertain, reason)
