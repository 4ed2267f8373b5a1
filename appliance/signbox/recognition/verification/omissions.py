"""Detection of speech that is present in the phone posteriors but missing from a transcript."""

import re
from typing import NamedTuple

from signbox.core.arrays import Float32Array
from signbox.recognition.phonetic.aligned_text import AlignedText
from signbox.recognition.phonetic.ctc import decode_greedily, score_phone_strings
from signbox.recognition.phonetic.distance import count_syllables
from signbox.recognition.phonetic.pronunciation import load_pronunciations
from signbox.recognition.verification.near_misses import NEGATIONS, NUMBER_VALUES

_HESITATION_PATTERN = re.compile(r"(?:h?[ʌəɑɛæɔɚ]*m*)+")
"""The phones of "uh", "um", "er" and "hmm"."""
_MIN_SPEECH_COST, _MIN_CRITICAL_COST, _MIN_INLINE_COST = 9.0, 5.0, 15.0
"""The minimum log probability margin of the most probable phones over silence.

The margin is lower for a possible number or negation. It is higher between words with no pause,
where the decoder correctly omits false starts.
"""
_MAX_CRITICAL_WORD_COST = 3.0
_MIN_PAUSE_FRAMES = 25


class Omission(NamedTuple):
    """Speech that comes before a written word, or after the last."""

    word_index: int
    frames: slice


def has_speech_phones(log_posteriors: Float32Array, min_cost: float = _MIN_SPEECH_COST) -> bool:
    """Return whether the frames hold at least a clear syllable that is not a hesitation."""
    phones = decode_greedily(log_posteriors)[0]
    if len(phones) < 2 or not count_syllables(phones) or _is_hesitation(phones):
        return False
    critical = [load_pronunciations()[word] for word in (*NEGATIONS, *NUMBER_VALUES)]
    silence_cost, *word_costs = (-score_phone_strings(log_posteriors, ["", *critical])).tolist()
    is_critical = min(word_costs) < _MAX_CRITICAL_WORD_COST
    return bool(silence_cost > (_MIN_CRITICAL_COST if is_critical else min_cost))


def _is_hesitation(phones: str) -> bool:
    return len(phones) < 8 and bool(_HESITATION_PATTERN.fullmatch(phones))


def find_omissions(aligned: AlignedText, word_count: int) -> list[Omission]:
    omissions = {}
    for index in range(word_count + 1):
        boundary = aligned.get_phone_range(range(index, index)).start
        between = aligned.get_frames_between(boundary - 1, boundary)
        # The previous phone may last for more than its first frame.
        frames = slice(between.start + 2 * (boundary > 0), between.stop)
        is_candidate = aligned.frame_costs[frames].sum() > _MIN_CRITICAL_COST
        is_inline = frames.stop - frames.start < _MIN_PAUSE_FRAMES
        min_cost = _MIN_INLINE_COST if is_inline else _MIN_SPEECH_COST
        if is_candidate and has_speech_phones(aligned.log_posteriors[frames], min_cost):
            phone_frames = frames.start + decode_greedily(aligned.log_posteriors[frames])[1]
            omissions[boundary] = Omission(
                index, slice(int(phone_frames[0]), int(phone_frames[-1]) + 1)
            )
    return list(omissions.values())
