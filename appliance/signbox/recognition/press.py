"""Assembly of one button press's chunk results into a caption."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from signbox.audio.speech import Speech
from signbox.backends.protocol import FullModel
from signbox.core.cancellation import CancellationToken
from signbox.planning.plan import GAP
from signbox.recognition.caption import render_gaps
from signbox.recognition.result import Recognition, RejectionReason, Word
from signbox.recognition.utterance import Utterance
from signbox.recognition.verification.background import separate_talkers
from signbox.recognition.verification.near_misses import NEGATIONS
from signbox.recognition.verification.omissions import has_speech_phones


def assemble_press(
    chunk_results: Iterable[tuple[Utterance, Recognition]],
    speech: Speech,
    model: FullModel | None,
    cancellation: CancellationToken | None,
) -> Recognition:
    """Return one caption, with a gap for each chunk of speech that was not recognized.

    The utterances are not retained, since each holds the decoder's state.
    """
    words: list[Word] = []
    results: list[Recognition] = []
    foreign_s = recognized_s = 0.0
    for utterance, result in chunk_results:
        results.append(result)
        chunk_words = _list_words(utterance, result)
        if chunk_words and words and words[-1].text.lower().rstrip(".") in NEGATIONS - {"no"}:
            # The decoder ends every chunk with a period, which would end the negation's scope.
            words[-1] = replace(words[-1], text=words[-1].text.rstrip("."))
        words += _shift_words(chunk_words, utterance.offset_s, words[-1].end_s if words else 0.0)
        foreign_s += utterance.duration_s * (result.rejection_reason is RejectionReason.LANGUAGE)
        recognized_s += utterance.duration_s * bool(result.words)
    if foreign_s > recognized_s:  # the rest is probably the same language, misidentified
        return next(
            result for result in results if result.rejection_reason is RejectionReason.LANGUAGE
        )
    if model and len(words) > 1:
        words = separate_talkers(words, speech, model, cancellation)
    caption, rejection_reason = render_gaps(words)
    longest = max(results, key=lambda result: len(result.words), default=Recognition())
    if all(word.rejection_reason for word in caption):
        is_speech = any(
            result.rejection_reason is not RejectionReason.NO_SPEECH for result in results
        )
        rejection_reason = (
            (rejection_reason or RejectionReason.UNCLEAR)
            if is_speech
            else RejectionReason.NO_SPEECH
        )
        return Recognition(rejection_reason=rejection_reason, speaker=longest.speaker)
    return replace(longest, words=caption, rejection_reason=rejection_reason)


def _list_words(utterance: Utterance, result: Recognition) -> Sequence[Word]:
    """Return the chunk's words, a gap for unrecognized speech, or [] for noise or a hesitation."""
    if result.words:
        return result.words
    if utterance.has_model:
        is_speech = has_speech_phones(utterance.log_posteriors)
    else:
        is_speech = result.rejection_reason is not RejectionReason.NO_SPEECH
    rejection_reason = (
        RejectionReason.LANGUAGE
        if result.rejection_reason is RejectionReason.LANGUAGE
        else RejectionReason.UNCLEAR
    )
    return [Word(GAP, *utterance.span, 0.0, rejection_reason=rejection_reason)] if is_speech else []


def _shift_words(words: Sequence[Word], offset_s: float, min_start_s: float) -> list[Word]:
    """Return `words` shifted by `offset_s`, non-overlapping and not before `min_start_s`."""
    shifted = []
    for word in words:
        start_s = max(word.start_s + offset_s, min_start_s)
        min_start_s = max(word.end_s + offset_s, start_s)
        shifted.append(replace(word, start_s=start_s, end_s=min_start_s))
    return shifted
