"""Background talker detection: possible background words are marked, and clear ones removed."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from signbox.audio.speech import Speech
from signbox.backends.protocol import FullModel
from signbox.core.cancellation import CancellationToken
from signbox.frontend.endpoint import measure_levels_db
from signbox.frontend.tables import FRAMES_PER_S
from signbox.recognition.chunks import TimeSpan
from signbox.recognition.decoding.edit_scoring import PUNCTUATION
from signbox.recognition.result import RejectionReason, Word
from signbox.recognition.verification.classifiers import estimate_probability
from signbox.recognition.verification.voices import describe_voices, measure_word_levels

_MIN_CLERK_PROBABILITY = 0.7
"""A word with a lower probability of being the clerk's is marked as uncertain."""
_MAX_OTHER_PROBABILITY = 0.6
"""A word may be removed if its level-independent probability of being the clerk's is lower."""
_MIN_FAINT_DROP_DB, _MIN_FAINT_PROBABILITY = 20.0, 0.75
"""A word this far below the clerk's level has a low SNR, so it requires this confidence."""
_MAX_DISTANT_SNR_DB = 26.0
_MIN_DISTANT_WORDS = 4
_LEAD_FRAMES, _END_FRAMES, _MIN_RISE_DB = 25, 12, 9.0


def separate_talkers(
    words: Sequence[Word],
    speech: Speech,
    model: FullModel,
    cancellation: CancellationToken | None,
) -> list[Word]:
    """Return `words` with any that may not be the clerk's marked as uncertain.

    Quiet words on only one side of the clerk's speech may be the clerk's aside, so they are kept.
    Another voice both before and after is a background conversation, and is removed.
    """
    spans = [(word.start_s, word.end_s) for word in words]
    if _is_distant_talker(speech, spans):
        return [replace(word, is_uncertain=True) for word in words]
    features_by_index = describe_voices(speech, spans, model, cancellation)
    is_suspect, is_other = [False] * len(words), [False] * len(words)
    for index, features in features_by_index.items():
        if estimate_probability(model.name, "clerk", features) < _MIN_CLERK_PROBABILITY:
            is_suspect[index] = True
            probability = estimate_probability(model.name, "speaker", features)
            is_other[index] = probability < _MAX_OTHER_PROBABILITY
    if is_other[0] and is_other[-1]:
        start, stop = is_other.index(False), len(words) - is_other[::-1].index(False)
        for index in (start, stop - 1):  # a quiet word beside the talker's may be the talker's too
            is_suspect[index] |= index in features_by_index
        return _punctuate_sentence(_mark_clauses(words, is_suspect)[start:stop])
    marked = _mark_clauses(words, is_suspect)
    for index, features in features_by_index.items():
        is_faint = features["run drop"] > _MIN_FAINT_DROP_DB
        if is_faint and words[index].confidence < _MIN_FAINT_PROBABILITY:
            marked[index] = replace(
                marked[index],
                rejection_reason=words[index].rejection_reason or RejectionReason.UNCLEAR,
            )
    return marked


def _mark_clauses(words: Sequence[Word], is_suspect: Sequence[bool]) -> list[Word]:
    """Mark each suspect word, and all of a clause that is at least half suspect."""
    marked: list[Word] = []
    for index, word in enumerate(words):
        if word.text.endswith(tuple(PUNCTUATION)) or index == len(words) - 1:
            clause = range(len(marked), index + 1)
            is_mostly_suspect = 2 * sum(is_suspect[i] for i in clause) >= len(clause)
            marked += [
                replace(words[i], is_uncertain=True)
                if is_mostly_suspect or is_suspect[i]
                else words[i]
                for i in clause
            ]
    return marked


def _punctuate_sentence(words: list[Word]) -> list[Word]:
    words[0] = replace(words[0], text=words[0].text[:1].upper() + words[0].text[1:])
    if not words[-1].text.endswith(tuple(".?!")):
        words[-1] = replace(words[-1], text=words[-1].text.rstrip(PUNCTUATION) + ".")
    return words


def _is_distant_talker(speech: Speech, spans: Sequence[TimeSpan]) -> bool:
    """Return whether the loudest talker is near the noise floor and still talking at the end.

    Capture continues after the button release until speech ends, for up to 0.5 s, so such a talker
    is not the button's user. Return False for a trimmed recording, which has no lead-in.
    """
    levels_db = measure_levels_db(speech.samples_10khz)
    lead_db = levels_db[:_LEAD_FRAMES]
    if len(spans) < _MIN_DISTANT_WORDS or spans[0][0] * FRAMES_PER_S < _LEAD_FRAMES:
        return False
    is_cut_off = levels_db[-_END_FRAMES:].max() > lead_db.max() + _MIN_RISE_DB
    snr_db = np.median(measure_word_levels(speech, spans)[0]) - np.median(lead_db)
    return bool(is_cut_off and snr_db < _MAX_DISTANT_SNR_DB)
