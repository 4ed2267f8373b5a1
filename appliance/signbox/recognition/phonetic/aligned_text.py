"""A transcript aligned with phone posteriors, for scoring edits to any range of its words."""

from collections.abc import Sequence
from dataclasses import dataclass

from signbox.core.arrays import Float32Array
from signbox.recognition.phonetic.ctc import align_slots, score_phone_strings
from signbox.recognition.phonetic.pronunciation import look_up_phones
from signbox.recognition.phonetic.verbalization import list_readings

_CONTEXT_PHONES = 3
"""Context on each side of an edit, so that the edit's boundaries can be realigned."""


@dataclass(frozen=True)
class SpokenWord:
    """One spoken word. A written numeral expands to several."""

    text: str
    phones: range
    """Indices into `AlignedText.phones`."""
    word_index: int
    """The index of the written word that contains this spoken word."""


@dataclass(frozen=True)
class AlignedText:
    """The best reading of some written words, and the frame of each of its phones."""

    log_posteriors: Float32Array
    spoken_words: Sequence[SpokenWord]
    phones: str
    phone_frames: Sequence[int]
    frame_costs: Float32Array

    def get_phone_range(self, words: range) -> range:
        """Return the phones of the written `words`, or the boundary that an empty range marks."""
        start, stop = (
            next((w.phones.start for w in self.spoken_words if w.word_index >= i), len(self.phones))
            for i in (words.start, words.stop)
        )
        return range(start, stop)

    def get_frames(self, phones: range) -> slice:
        """Return the frames from the first of `phones` to the last, which must not be empty."""
        return slice(self.phone_frames[phones[0]], self.phone_frames[phones[-1]] + 1)

    def get_frames_between(self, before: int, after: int) -> slice:
        """Return the frames strictly between two phones, whose indices may be out of range."""
        start = self.phone_frames[before] + 1 if before >= 0 else 0
        stop = self.phone_frames[after] if after < len(self.phones) else len(self.frame_costs)
        return slice(start, stop)

    def get_costs(self, phones: range) -> Float32Array:
        """Return the frame costs of `phones`, with those of the blanks on each side."""
        return self.frame_costs[self.get_frames_between(phones.start - 1, phones.stop)]

    def get_phones(self, words: range) -> str:
        """Return the phones of the written `words`."""
        phones = self.get_phone_range(words)
        return self.phones[phones.start : phones.stop]

    def score_edits(self, phones: range, replacements: Sequence[str]) -> Float32Array:
        """Return the log likelihood ratio of each of `replacements` against `phones`."""
        start = max(phones.start - _CONTEXT_PHONES, 0)
        stop = min(phones.stop + _CONTEXT_PHONES, len(self.phones))
        left, right = self.phones[start : phones.start], self.phones[phones.stop : stop]
        window = self.log_posteriors[self.get_frames_between(start - 1, stop)]
        original = self.phones[phones.start : phones.stop]
        scores = score_phone_strings(
            window, [left + variant + right for variant in (original, *replacements)]
        )
        ratios: Float32Array = scores[1:] - scores[0]
        return ratios


def align_text(log_posteriors: Float32Array, words: Sequence[str]) -> AlignedText | None:
    """Align `words` with `log_posteriors`. Return None if there are too few frames."""
    slots = [
        (index, readings) for index, word in enumerate(words) for readings in list_readings(word)
    ]
    table = look_up_phones(
        w for _, readings in slots for reading in readings for w in reading.split()
    )
    phone_slots = [
        ["".join(map(table.__getitem__, r.split())) for r in readings] for _, readings in slots
    ]
    alignment = align_slots(log_posteriors, phone_slots)
    if alignment is None:
        return None
    spoken_words, phones = [], ""
    for (index, readings), choice in zip(slots, alignment.choices, strict=True):
        for text in filter(table.__getitem__, readings[choice].split()):
            phone_range = range(len(phones), len(phones) + len(table[text]))
            spoken_words.append(SpokenWord(text, phone_range, index))
            phones += table[text]
    frames = [frame for frames in alignment.phone_frames for frame in frames]
    return AlignedText(log_posteriors, spoken_words, phones, frames, alignment.frame_costs)
