"""Segmentation of a press into speech chunks, including faint clauses."""

import numpy as np

from signbox.audio.pitch import HOP_S, track_pitch
from signbox.audio.speech import FRONT_END_RATE_HZ, MODEL_RATE_HZ, Speech
from signbox.backends.protocol import FullModel
from signbox.core.cancellation import CancellationToken
from signbox.frontend.endpoint import measure_levels_db, speech_segments
from signbox.frontend.low_level_speech import find_low_level_spans
from signbox.frontend.tables import FRAMES_PER_S
from signbox.recognition.chunks import SpeechChunk, TimeSpan, group_segments
from signbox.recognition.utterance import Utterance
from signbox.recognition.verification.omissions import find_omissions, has_speech_phones

_MIN_VOICED_S = 0.06
_MIN_VOICED_WITHOUT_MODEL_S = 0.2
_MIN_MISSED_S = 0.2
"""A faint span with less than this outside the endpointer's segments does not count as missed."""
_MAX_INTELLIGIBLE_DROP_DB, _TARGET_DROP_DB = 22.0, 8.0
"""Speech further below the peak than the maximum drop is amplified to the target drop."""
_FADE_S = 0.02
_MAX_CHECKED_S = 5.0
_MIN_PAUSE_S = 0.3
_MIN_SKIPPED_S = 0.8


def split_speech(
    speech: Speech, model: FullModel | None, cancellation: CancellationToken | None
) -> list[SpeechChunk]:
    """Return the chunks of `speech`, including each faint span that is classified as speech."""
    segments = speech_segments(speech.samples_10khz)
    if not segments:
        return []
    levels_db, gains = measure_levels_db(speech.samples_10khz), {}
    for span in find_low_level_spans(levels_db):
        start, stop = (round(time_s * FRAMES_PER_S) for time_s in span)
        drop_db = float(levels_db.max() - levels_db[start:stop].max())
        is_missed = _measure_uncovered_s(span, segments) > _MIN_MISSED_S
        if (is_missed or drop_db > _MAX_INTELLIGIBLE_DROP_DB) and _is_speech(
            speech, span, model, cancellation
        ):
            gains[span] = 10 ** (max(drop_db - _TARGET_DROP_DB, 0) / 20)
    merged: list[TimeSpan] = []
    for start_s, end_s in sorted([*segments, *gains]):
        if merged and start_s < merged[-1][1] + _MIN_PAUSE_S:
            merged[-1] = merged[-1][0], max(merged[-1][1], end_s)
        else:
            merged.append((start_s, end_s))
    return group_segments(_amplify_spans(speech, gains) if gains else speech, merged)


def _amplify_spans(speech: Speech, gains: dict[TimeSpan, float]) -> Speech:
    times_s, factors = [0.0], [1.0]
    for (start_s, end_s), gain in gains.items():
        times_s += [start_s, start_s + _FADE_S, end_s - _FADE_S, end_s]
        factors += [1.0, gain, gain, 1.0]

    def amplify(samples: np.ndarray, rate_hz: int) -> np.ndarray:
        ramp = np.interp(np.arange(len(samples)) / rate_hz, times_s, factors)
        amplified: np.ndarray = (samples - samples.mean()) * ramp
        return amplified

    samples_10khz = (
        amplify(speech.samples_10khz, FRONT_END_RATE_HZ).clip(-32768, 32767).astype(np.int16)
    )
    return Speech(samples_10khz, amplify(speech.samples_16khz, MODEL_RATE_HZ).astype(np.float32))


def _measure_uncovered_s(span: TimeSpan, segments: list[TimeSpan]) -> float:
    overlaps_s = (min(span[1], end_s) - max(span[0], start_s) for start_s, end_s in segments)
    return span[1] - span[0] - sum(max(overlap_s, 0) for overlap_s in overlaps_s)


def _is_speech(
    speech: Speech,
    span: TimeSpan,
    model: FullModel | None,
    cancellation: CancellationToken | None,
) -> bool:
    voiced_s = HOP_S * np.count_nonzero(track_pitch(speech.crop(*span).samples_10khz))
    if model is None or voiced_s < _MIN_VOICED_S:
        return bool(voiced_s >= _MIN_VOICED_WITHOUT_MODEL_S)
    checked_span = span[0], min(span[1], span[0] + _MAX_CHECKED_S)
    # The bounds exclude the loud speech, so the excerpt is normalized to the standard level.
    excerpt = Utterance(SpeechChunk(speech, [checked_span], checked_span), model, cancellation)
    return has_speech_phones(excerpt.log_posteriors)


def find_skipped_speech(utterance: Utterance, chunk: SpeechChunk) -> TimeSpan | None:
    """Return a span of `chunk` that the decoder skipped and may transcribe after a split there.

    The span is a whole sentence, or words delimited by a pause. Any other omission becomes a gap.
    """
    if (
        (skipped_span := utterance.find_skipped_span())
        or not utterance.decoded_words
        or not utterance.aligned
    ):
        return skipped_span
    for omission in find_omissions(utterance.aligned, len(utterance.decoded_words)):
        start_s, end_s = (utterance.offset_s + t for t in utterance.get_span(omission.frames))
        for first_s, last_s in chunk.segments if len(chunk.segments) > 1 else ():
            if start_s - _MIN_PAUSE_S < first_s < last_s < end_s + _MIN_PAUSE_S:
                return first_s, last_s
        if end_s - start_s > _MIN_SKIPPED_S:
            return start_s, end_s
    return None
