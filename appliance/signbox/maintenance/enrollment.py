"""Button-driven enrollment: prompts for each word and validates the recordings."""

import io
import wave
from collections.abc import Callable, Sequence

import numpy as np

from signbox.audio.quality import AudioDefect, detect_defect
from signbox.audio.speech import MODEL_RATE_HZ, Speech
from signbox.core.errors import UserError
from signbox.frontend.endpoint import speech_span
from signbox.interface.view_model import Notice
from signbox.vocabulary.formats.row_parser import Row
from signbox.vocabulary.normalization import make_key, validate_word
from signbox.vocabulary.storage import store

RECORDINGS_PER_WORD = 3
_MAX_RECORDING_DURATION_S = 15
_MARGIN_S = 0.3


def select_enrollment_rows(words: Sequence[str], language: str | None = None) -> list[Row]:
    """Return rows for `words` (default: all site words), reusing installed spellings."""
    entries = {make_key(entry.word): entry for entry in store.load_installed_vocabulary().entries}
    rows = {}
    for word in map(validate_word, words or [e.word for e in entries.values() if not e.factory]):
        entry = entries.get(make_key(word))
        rows[make_key(word)] = (
            Row(entry.word, language or entry.language) if entry else Row(word, language)
        )
    if not rows:
        raise UserError("the site has no words of its own yet; name the words to record")
    return list(rows.values())


class EnrollmentSession:
    """A session that calls `save` per completed word, so power loss discards at most one word."""

    def __init__(
        self,
        rows: Sequence[Row],
        is_same_word: Callable[[Speech, Speech], bool],
        save: Callable[[Row, list[bytes]], None],
    ) -> None:
        self.recorded_words: list[str] = []
        self.skipped_words: list[str] = []
        self._rows = rows
        self._is_same_word = is_same_word
        self._save = save
        self._recordings: list[Speech] = []
        self._mismatch_count = 0
        self._error_message = ""

    @property
    def is_finished(self) -> bool:
        return self._word_index == len(self._rows)

    @property
    def _word_index(self) -> int:
        return len(self.recorded_words) + len(self.skipped_words)

    def make_notice(self) -> Notice:
        progress_text = (
            f"Word {self._word_index + 1} of {len(self._rows)}. Take "
            f"{len(self._recordings) + 1} of {RECORDINGS_PER_WORD}."
        )
        return Notice(
            "Say it again" if self._error_message else "Say this word",
            (self._error_message, progress_text) if self._error_message else (progress_text,),
            "problem" if self._error_message else "plain",
            featured_text=self._rows[self._word_index].word,
            progress=(self._word_index + len(self._recordings) / RECORDINGS_PER_WORD)
            / len(self._rows),
            prompt="Hold the button and say it. Tap to skip this word.",
        )

    def skip_word(self) -> None:
        self.skipped_words.append(self._rows[self._word_index].word)
        self._start_word()

    def stop(self) -> None:
        while not self.is_finished:
            self.skip_word()

    def submit_recording(self, speech: Speech) -> None:
        span = speech_span(speech.samples_10khz)
        if span is None:
            self._reject(AudioDefect.SILENT)
            return
        # Trim to the speech span, so that surrounding audio is not stored.
        trimmed = speech.crop(span[0] - _MARGIN_S, span[1] + _MARGIN_S)
        if defect := detect_defect(trimmed.samples_16khz, MODEL_RATE_HZ):
            self._reject(defect)
        elif trimmed.duration_s > _MAX_RECORDING_DURATION_S:
            self._reject("it is too long; say only what is shown")
        elif self._recordings and not any(
            self._is_same_word(trimmed, other) for other in self._recordings
        ):
            self._mismatch_count += 1
            if self._mismatch_count == 2:  # the first recording may be the outlier
                self._start_word()
                self._error_message = "The takes do not sound alike, so this word starts over."
            else:
                self._reject("it does not sound like the one before")
        else:
            self._accept(trimmed)

    def _reject(self, cause: str) -> None:
        self._error_message = f"That take was not kept: {cause}."

    def _accept(self, recording: Speech) -> None:
        self._recordings.append(recording)
        self._mismatch_count, self._error_message = 0, ""
        if len(self._recordings) == RECORDINGS_PER_WORD:
            row = self._rows[self._word_index]
            self._save(row, [_encode_wav(recording) for recording in self._recordings])
            self.recorded_words.append(row.word)
            self._start_word()

    def _start_word(self) -> None:
        self._recordings, self._mismatch_count, self._error_message = [], 0, ""


def _encode_wav(speech: Speech) -> bytes:
    data = io.BytesIO()
    with wave.open(data, "wb") as file:
        file.setparams((1, 2, MODEL_RATE_HZ, 0, "NONE", ""))
        file.writeframes(
            np.rint(speech.samples_16khz * 32768).clip(-32768, 32767).astype("<i2").tobytes()
        )
    return data.getvalue()
