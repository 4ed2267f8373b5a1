"""Detection of a distant talker, by comparing a press's level with that of recent presses."""

import statistics
from collections import deque
from dataclasses import replace

from signbox.audio.speech import Speech
from signbox.recognition.result import Recognition
from signbox.recognition.verification.voices import measure_word_levels

_HISTORY_LENGTH, _MIN_HISTORY_LENGTH = 7, 3
_MIN_DISTANT_DROP_DB = 12.0


class ClerkLevelTracker:
    """A history of one level per recent caption. Adapts to a quieter clerk within four presses."""

    def __init__(self) -> None:
        self._levels_db: deque[float] = deque(maxlen=_HISTORY_LENGTH)

    def mark_if_distant(self, recognition: Recognition, speech: Speech) -> Recognition:
        """Return `recognition`, with every word uncertain if its level is far below the median."""
        spans = [(word.start_s, word.end_s) for word in recognition.words]
        level_db = measure_word_levels(speech, spans)[1]
        is_known = len(self._levels_db) >= _MIN_HISTORY_LENGTH
        is_distant = (
            is_known and statistics.median(self._levels_db) - level_db > _MIN_DISTANT_DROP_DB
        )
        self._levels_db.append(level_db)
        if not is_distant:
            return recognition
        words = (
            replace(word, is_uncertain=not word.rejection_reason) for word in recognition.words
        )
        return replace(recognition, words=tuple(words))
