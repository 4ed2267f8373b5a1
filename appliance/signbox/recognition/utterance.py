"""A speech chunk and all of its vocabulary-independent features."""

import itertools
from functools import cached_property

import numpy as np

from signbox.audio.speech import MODEL_RATE_HZ
from signbox.backends.beam_search import (
    FREE_TEXT_BEAM,
    DecodedWord,
    Transcript,
    run_beam_search,
    split_timed_words,
)
from signbox.backends.protocol import FRAME_S, Encoding, FullModel, TokenScorer
from signbox.core.arrays import Float32Array
from signbox.core.cancellation import CancellationToken
from signbox.core.text_normalization import normalize_letters
from signbox.frontend.endpoint import measure_levels_db
from signbox.frontend.tables import FRAMES_PER_S
from signbox.recognition.cepstral.features import STEP_S, Cepstra, extract_cepstra
from signbox.recognition.chunks import SpeechChunk, TimeSpan
from signbox.recognition.phonetic.aligned_text import AlignedText, align_text
from signbox.recognition.phonetic.posteriors import compute_log_posteriors
from signbox.recognition.templates.projections import project_layers

_PADDING_S = 0.25
_MARGIN_S = 0.08
"""The margin of frames around a span, since word boundaries are inexact."""
_CONSONANT_MARGIN_S = 0.06
"""A weak consonant may lie this far outside the loud part of a word."""
_FRAME_CENTRE_S = 0.024
_PEAK_AMPLITUDE = 0.5
_LOUD_RANGE_DB = 18
_MIN_SKIPPED_S = 2.2
_MIN_SKIPPED_SEGMENT_S = 0.6
"""The lower threshold for a segment that is delimited by pauses."""


class Utterance:
    """A chunk's lazily computed features. Times are relative to `offset_s` in the speech."""

    def __init__(
        self,
        chunk: SpeechChunk,
        model: FullModel | None,
        cancellation: CancellationToken | None = None,
    ) -> None:
        speech, span = chunk.speech, chunk.span
        self._segments = chunk.segments
        self.offset_s = span[0] - _PADDING_S
        self.duration_s = chunk.duration_s
        self.span = _PADDING_S, _PADDING_S + self.duration_s
        self.has_model = model is not None
        first_s = max(self.offset_s, chunk.bounds[0])
        self._speech = speech.crop(first_s, min(span[1] + _PADDING_S, chunk.bounds[1]))
        self._missing_start_s = first_s - self.offset_s
        self._model = model
        self.cancellation = cancellation

    @property
    def model(self) -> FullModel:
        assert self._model is not None
        return self._model

    @cached_property
    def cepstra(self) -> Cepstra:
        cepstra = extract_cepstra(self._speech)
        return cepstra._replace(start_s=cepstra.start_s + self._missing_start_s)

    @cached_property
    def samples(self) -> Float32Array:
        """The 16 kHz samples, peak-normalized and padded."""
        samples = np.zeros(round((self.span[1] + _PADDING_S) * MODEL_RATE_HZ), np.float32)
        first = round(self._missing_start_s * MODEL_RATE_HZ)
        speech_samples = self._speech.samples_16khz[: len(samples) - first]
        samples[first : first + len(speech_samples)] = speech_samples - speech_samples.mean()
        return samples * np.float32(_PEAK_AMPLITUDE / (np.abs(samples).max() + 1e-9))

    @cached_property
    def encoding(self) -> Encoding:
        encoding: Encoding = self.model.encode(self.samples, self.cancellation)
        return encoding

    @cached_property
    def _frames(self) -> Float32Array:
        return project_layers(self.encoding.layers, self.model.name)

    def get_frame_range(self, span: TimeSpan, margin_s: float = _MARGIN_S) -> slice:
        first = max(round((span[0] - margin_s - _FRAME_CENTRE_S) / FRAME_S), 0)
        return slice(first, max(round((span[1] + margin_s - _FRAME_CENTRE_S) / FRAME_S), first + 1))

    def get_span(self, frames: slice) -> TimeSpan:
        """Return the times of encoder frames `frames.start` and `frames.stop`."""
        return frames.start * FRAME_S + _FRAME_CENTRE_S, frames.stop * FRAME_S + _FRAME_CENTRE_S

    @cached_property
    def levels_db(self) -> Float32Array:
        """The level at each encoder frame, before peak normalization."""
        levels_db = measure_levels_db(self._speech.samples_10khz)
        times_s = self._missing_start_s + (np.arange(len(levels_db)) + 0.5) / FRAMES_PER_S
        centres_s = np.arange(self.encoding.layers.shape[1]) * FRAME_S + _FRAME_CENTRE_S
        return np.interp(centres_s, times_s, levels_db, 0, 0).astype(np.float32)

    def compute_frame_weights(self, frames: slice) -> Float32Array:
        """Return weights that are near 1 for the loud ones of `frames`, and near 0 in pauses."""
        levels_db = self.levels_db[frames]
        weights: Float32Array = 1 / (1 + np.exp((levels_db.max() - levels_db - _LOUD_RANGE_DB) / 3))
        return weights

    def get_frames(self, span: TimeSpan | None = None, margin_s: float = _MARGIN_S) -> Float32Array:
        """Return the projected encoder frames for `span`, by default the whole utterance."""
        return self._frames[self.get_frame_range(span or self.span, margin_s)]

    @cached_property
    def word_frames(self) -> Float32Array:
        """The frames for templates and queries, with echo and noise trimmed from both ends."""
        start_s = self.cepstra.start_s
        end_s = start_s + len(self.cepstra.frames) * STEP_S
        return self.get_frames(
            (
                max(start_s - _CONSONANT_MARGIN_S, self.span[0]),
                min(end_s + _CONSONANT_MARGIN_S, self.span[1]),
            )
        )

    @cached_property
    def scorer(self) -> TokenScorer:
        return self.model.create_scorer(self.encoding, self.cancellation)

    @cached_property
    def transcripts(self) -> list[Transcript]:
        """The decoder's unconstrained transcripts, best first."""
        return run_beam_search(self.scorer, FREE_TEXT_BEAM)

    @cached_property
    def decoded_words(self) -> list[DecodedWord]:
        """The words of the best transcript."""
        return (
            split_timed_words(self.scorer, self.transcripts[0], self.span)
            if self.transcripts
            else []
        )

    @cached_property
    def log_posteriors(self) -> Float32Array:
        """(frame, 1 + phone), for every frame of the encoding."""
        return compute_log_posteriors(self.encoding.layers, self.model.name)

    @cached_property
    def aligned(self) -> AlignedText | None:
        """The best transcript, aligned with the phones. None if the frames are too few for it."""
        return align_text(
            self.log_posteriors, [decoded.word.text for decoded in self.decoded_words]
        )

    def find_skipped_span(self) -> TimeSpan | None:
        """Return a span, in the speech's time, that the decoder skipped, such as a sentence."""
        tokens = self.transcripts[0].tokens if self.transcripts else ()
        attended_times_s = [
            int(row.argmax()) * FRAME_S for row in self.scorer.get_attention(tokens)
        ]
        is_spoken = [
            bool(normalize_letters(self.model.tokenizer.pieces[token])) for token in tokens
        ]
        times_s = (
            np.sort([*self.span, *itertools.compress(attended_times_s, is_spoken)]) + self.offset_s
        )
        for first_s, last_s in itertools.pairwise(times_s.tolist()):
            overlaps_s = [(min(b, last_s) - max(a, first_s), b - a) for a, b in self._segments]
            is_long = sum(max(overlap_s, 0) for overlap_s, _ in overlaps_s) > _MIN_SKIPPED_S
            if is_long or any(
                _MIN_SKIPPED_SEGMENT_S < segment_s < overlap_s + 1e-6
                for overlap_s, segment_s in overlaps_s
            ):
                return first_s, last_s
        return None
