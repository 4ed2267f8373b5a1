"""Division of speech into chunks that are recognized separately."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from signbox.audio.speech import MODEL_RATE_HZ, Speech
from signbox.frontend.endpoint import speech_segments

TimeSpan = tuple[float, float]
"""(start, end) in seconds."""

_MIN_SPLIT_PAUSE_S = 1.5
_MAX_CHUNK_DURATION_S = 20.0  # the model was trained on clips of up to 30 s
_ENERGY_WINDOW_S = 0.1
_SEARCH_RADIUS_S = 0.5


@dataclass(frozen=True)
class SpeechChunk:
    """One or more segments of `speech`, with the pauses between them."""

    speech: Speech
    segments: Sequence[TimeSpan]
    bounds: TimeSpan = (0.0, math.inf)
    """Audio outside this span belongs to another chunk and must not be decoded twice."""

    @property
    def span(self) -> TimeSpan:
        return self.segments[0][0], self.segments[-1][1]

    @property
    def duration_s(self) -> float:
        return self.span[1] - self.span[0]

    def split_at(self, span: TimeSpan) -> list["SpeechChunk"]:
        """Split near the end of `span` closer to the midpoint, or in half if too near an edge."""
        start_s, end_s = self.span
        inner_s = min(span, key=lambda time_s: abs(time_s - (start_s + end_s) / 2))
        min_margin_s = _SEARCH_RADIUS_S + 2 * _ENERGY_WINDOW_S
        is_inside = start_s + min_margin_s < inner_s < end_s - min_margin_s
        return self._split_near(inner_s, _SEARCH_RADIUS_S) if is_inside else self.split_in_half()

    def split_in_half(self) -> list["SpeechChunk"]:
        return self._split_near(sum(self.span) / 2, self.duration_s / 3)

    def _split_near(self, target_s: float, radius_s: float) -> list["SpeechChunk"]:
        """Split at the longest pause within `radius_s` of `target_s`, else at minimum energy."""
        low_s, high_s = target_s - radius_s, target_s + radius_s
        pauses = [
            (after[0] - before[1], (before[1] + after[0]) / 2)
            for before, after in itertools.pairwise(self.segments)
            if after[0] > low_s and before[1] < high_s
        ]
        split_s = max(pauses)[1] if pauses else self._find_min_energy_time_s(low_s, high_s)
        return [
            SpeechChunk(self.speech, segments, (first_s, last_s))
            for first_s, last_s in ((self.bounds[0], split_s), (split_s, self.bounds[1]))
            if (segments := _clip_segments(self.segments, first_s, last_s))
        ]

    def _find_min_energy_time_s(self, start_s: float, end_s: float) -> float:
        energy = np.cumsum(self.speech.crop(start_s, end_s).samples_16khz ** 2, dtype=np.float64)
        window_size = round(_ENERGY_WINDOW_S * MODEL_RATE_HZ)
        min_index = int((energy[window_size:] - energy[:-window_size]).argmin())
        return start_s + min_index / MODEL_RATE_HZ + _ENERGY_WINDOW_S / 2


def find_chunks(speech: Speech) -> list[SpeechChunk]:
    """Return the endpointer's segments of `speech`, grouped into chunks."""
    return group_segments(speech, speech_segments(speech.samples_10khz))


def group_segments(speech: Speech, segments: Sequence[TimeSpan]) -> list[SpeechChunk]:
    """Group `segments` into chunks, splitting at long pauses and at `_MAX_CHUNK_DURATION_S`."""
    groups: list[list[TimeSpan]] = []
    for segment in segments:
        if not groups or segment[0] - groups[-1][-1][1] >= _MIN_SPLIT_PAUSE_S:
            groups.append([])
        groups[-1].append(segment)
    return [
        chunk for group in groups for chunk in _split_to_max_duration(SpeechChunk(speech, group))
    ]


def _split_to_max_duration(chunk: SpeechChunk) -> list[SpeechChunk]:
    if chunk.duration_s <= _MAX_CHUNK_DURATION_S:
        return [chunk]
    return [part for half in chunk.split_in_half() for part in _split_to_max_duration(half)]


def _clip_segments(segments: Sequence[TimeSpan], first_s: float, last_s: float) -> list[TimeSpan]:
    clipped = ((max(start_s, first_s), min(end_s, last_s)) for start_s, end_s in segments)
    return [(start_s, end_s) for start_s, end_s in clipped if end_s > start_s]
