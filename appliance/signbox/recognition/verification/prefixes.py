"""Tests words against the prefixes that would reverse their meaning and that sound alike.

Such an alternative is rarely a common word, or is split in two, so no other check proposes it.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

from signbox.recognition.chunks import TimeSpan
from signbox.recognition.decoding.edit_scoring import PUNCTUATION, Edit, score_edits
from signbox.recognition.phonetic.pronunciation import load_pronunciations
from signbox.recognition.phonetic.verbalization import look_up_word_phones
from signbox.recognition.result import RejectionReason, Word
from signbox.recognition.utterance import Utterance
from signbox.recognition.verification.transcript import add_timestamps

_OPPOSITES = {
    "hyper": "hypo",
    "hypo": "hyper",
    "micro": "macro",
    "macro": "micro",
    "intra": "inter",
    "abduct": "adduct",
    "adduct": "abduct",
}
_OPPOSITE_PATTERN = re.compile(rf"\b(?:{'|'.join(_OPPOSITES)})(?!phone|wave|soft|thes|thet)")
_NEGATIVE_PREFIXES = ("in", "un", "im", "ir", "il", "ab")
_WEAK_WORDS = frozenset(("a", "an", "and", "in", "of", "on"))
"""The decoder may write a negative prefix as one of these: "an active" for "inactive"."""
_MIN_STEM_LETTERS = 5
_MIN_CONFIDENT_MARGIN = 10.0
"""Over the alternative, in log probability, summed over the phones and the decoder."""


def verify_prefixes(utterance: Utterance, words: Sequence[Word]) -> list[Word]:
    """Return `words`, marked where another prefix scores nearly as well, or better."""
    verified_words = list(words)
    for indices, text, alternative in _list_alternatives(words) if utterance.has_model else ():
        span = words[indices[0]].start_s, words[indices[-1]].end_s
        margin = _measure_margin(utterance, span, text, alternative)
        for index in indices if margin < _MIN_CONFIDENT_MARGIN else ():
            reason = verified_words[index].rejection_reason or (
                RejectionReason.UNCLEAR if margin < 0 else None
            )
            verified_words[index] = replace(
                verified_words[index], is_uncertain=True, rejection_reason=reason
            )
    return verified_words


def _list_alternatives(words: Sequence[Word]) -> list[tuple[range, str, str]]:
    """Return each run of `words` that has an alternative, with both texts."""
    texts, alternatives = [word.text.rstrip(PUNCTUATION).lower() for word in words], []
    for index, text in enumerate(texts):
        opposite = _OPPOSITE_PATTERN.sub(lambda match: _OPPOSITES[match[0]], text, count=1)
        if opposite != text:
            alternatives.append((range(index, index + 1), text, opposite))
        if index and texts[index - 1] in _WEAK_WORDS and len(text) >= _MIN_STEM_LETTERS:
            alternatives += [
                (range(index - 1, index + 1), f"{texts[index - 1]} {text}", prefix + text)
                for prefix in _NEGATIVE_PREFIXES
                if prefix + text in load_pronunciations()
            ]
    return alternatives


def _measure_margin(utterance: Utterance, span: TimeSpan, text: str, alternative: str) -> float:
    """Return the log odds of `text` against `alternative` over `span`, or 0 if unaligned."""
    aligned = utterance.aligned if utterance.decoded_words else None
    indices = [
        index
        for index, word in enumerate(add_timestamps(utterance, aligned) if aligned else ())
        if span[0] <= (word.start_s + word.end_s) / 2 <= span[1]
    ]
    if not aligned or not indices:
        return 0.0
    run = range(indices[0], indices[-1] + 1)
    phones = ["".join(look_up_word_phones(each.split())) for each in (text, alternative)]
    scores = aligned.score_edits(aligned.get_phone_range(run), phones)
    original_score, alternative_score = scores + score_edits(
        utterance, [Edit(run, text), Edit(run, alternative)]
    )
    return float(original_score - alternative_score)
