"""Level and speaker features that compare each quiet word of a recording with the clerk's speech.

The clerk is taken to be the loudest talker. Level affects the encoder's frames as much as speaker
identity does, so each run of quiet words is encoded again separately, at the normal level.
"""

import functools
import itertools
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from signbox.audio.speech import Speech
from signbox.backends.protocol import FullModel
from signbox.core.arrays import Float32Array
from signbox.core.cancellation import CancellationToken
from signbox.core.paths import MODELS_DIRECTORY
from signbox.frontend.endpoint import measure_levels_db
from signbox.frontend.tables import FRAMES_PER_S
from signbox.recognition.cepstral.features import normalize_frames
from signbox.recognition.chunks import SpeechChunk, TimeSpan
from signbox.recognition.utterance import Utterance

LAYER_COUNT = 2
"""The number of lowest encoder layers to use. These retain speaker identity."""
_LOUD_WITHIN_DB = 8.0
_MIN_WORD_DROP_DB, _MAX_DROP_DB = 6.0, 40.0
_MIN_RUN_DROP_DB = 11.0
"""One speaker's level varies by this much, so a run with a smaller drop needs no comparison."""
_MIN_INNER_RUN_WORDS = 3
_SPAN_SLACK_S = 0.12
"""The end of a word's span may hold the onset of the next word, which may be much louder."""
_MIN_PAUSE_S = 0.3
_MAX_CLERK_S, _MAX_RUN_S = 2.5, 10.0
"""Limits on the duration of audio that is encoded again."""


def get_projection_path(model_name: str) -> Path:
    return MODELS_DIRECTORY / model_name / "voice.npz"


def measure_voice(utterance: Utterance, span: TimeSpan) -> Float32Array:
    """Return the sum of the voice vectors of the loud frames in `span` (tools/fit_voices.py)."""
    mean, matrix = _load_projection(utterance.model.name)
    frames = utterance.get_frame_range(span, margin_s=0)
    frames = slice(min(frames.start, len(utterance.levels_db) - 1), frames.stop)
    stacked = np.hstack(list(utterance.encoding.layers[:LAYER_COUNT, frames]))
    voice: Float32Array = utterance.compute_frame_weights(frames) @ (stacked - mean) @ matrix
    return voice


def embed_voice(utterance: Utterance) -> Float32Array:
    """Return the unit-length voice vector of the whole `utterance`."""
    return normalize_frames(measure_voice(utterance, utterance.span))


def measure_word_levels(speech: Speech, spans: Sequence[TimeSpan]) -> tuple[Float32Array, float]:
    """Return the peak level of each of `spans`, and the median of the loud ones, in dB."""
    frames_db = np.convolve(measure_levels_db(speech.samples_10khz), np.full(3, 1 / 3), "same")
    cores = [(start, max(end - _SPAN_SLACK_S, (start + end) / 2)) for start, end in spans]
    bounds = (np.array(cores) * FRAMES_PER_S).round().astype(int).clip(0, len(frames_db) - 1)
    levels = np.array([frames_db[start : stop + 1].max() for start, stop in bounds], np.float32)
    return levels, float(np.median(levels[levels > levels.max() - _LOUD_WITHIN_DB]))


def describe_voices(
    speech: Speech,
    spans: Sequence[TimeSpan],
    model: FullModel,
    cancellation: CancellationToken | None = None,
) -> dict[int, dict[str, float]]:
    """Return the classifier features of each quiet word, keyed by index into `spans`."""

    def measure_voices(run: Sequence[int], max_duration_s: float) -> Float32Array:
        start_s = min(spans[run[0]][0], speech.duration_s - 0.1)
        span = start_s, min(max(spans[run[-1]][1], start_s + 0.1), start_s + max_duration_s)
        excerpt = Utterance(SpeechChunk(speech, [span], span), model, cancellation)
        local_spans = (np.minimum(spans[index], span[1]) - excerpt.offset_s for index in run)
        return np.array([measure_voice(excerpt, (start, end)) for start, end in local_spans])

    levels, clerk_level = measure_word_levels(speech, spans)
    drops = np.minimum(clerk_level - levels, _MAX_DROP_DB)
    is_quiet = _find_quiet_words(drops)
    groups = itertools.groupby(range(len(spans)), lambda index: is_quiet[index])
    quiet_runs = [
        run
        for run in (list(group) for key, group in groups if key)
        if drops[run].max() > _MIN_RUN_DROP_DB or _is_isolated(run, spans)
        if len(run) >= _MIN_INNER_RUN_WORDS or run[0] == 0 or run[-1] == len(spans) - 1
    ]
    if not quiet_runs:
        return {}
    loud = np.flatnonzero(~is_quiet).tolist()
    loudest = int(levels.argmax())
    near = [index for index in loud if abs(spans[index][0] - spans[loudest][0]) < _MAX_CLERK_S / 2]
    clerk_voice = normalize_frames(measure_voices(near, 2 * _MAX_CLERK_S).sum(axis=0))
    features_by_index = {}
    for run in quiet_runs:
        voices = measure_voices(run, _MAX_RUN_S)
        for offset, index in enumerate(run):
            windows = {
                "word": slice(offset, offset + 1),
                "near": slice(max(offset - 1, 0), offset + 2),
                "outer": slice(0, offset + 1) if index < loudest else slice(offset, None),
                "run": slice(None),
            }
            features = {
                "run duration": float(np.log(spans[run[-1]][1] - spans[run[0]][0] + 0.1)),
                "word duration": float(np.log(spans[index][1] - spans[index][0] + 0.05)),
                "clerk word count": float(np.log(len(near))),
                "is at edge": float(run[0] == 0 or run[-1] == len(spans) - 1),
                "loud word gap": float(min(4, *(abs(index - other) for other in loud))),
            }
            for name, window in windows.items():
                features[f"{name} drop"] = float(np.median(drops[run][window]))
                features[f"{name} similarity"] = float(
                    normalize_frames(voices[window].sum(axis=0)) @ clerk_voice
                )
            features_by_index[index] = features
    return features_by_index


def _is_isolated(run: Sequence[int], spans: Sequence[TimeSpan]) -> bool:
    """Return whether a pause, or the edge of the recording, lies on each side of `run`."""
    pairs = ((run[0] - 1, run[0]), (run[-1], run[-1] + 1))
    return all(
        left < 0 or right == len(spans) or spans[right][0] - spans[left][1] > _MIN_PAUSE_S
        for left, right in pairs
    )


def _find_quiet_words(drops_db: Float32Array) -> np.ndarray:
    """Return a mask of the quiet words. One stressed word does not split a quiet talker's run."""
    is_quiet = drops_db > _MIN_WORD_DROP_DB
    is_quiet[1:-1] |= is_quiet[:-2] & is_quiet[2:] & (drops_db[1:-1] > _MIN_WORD_DROP_DB / 2)
    return is_quiet


@functools.cache
def _load_projection(model_name: str) -> tuple[Float32Array, Float32Array]:
    with np.load(get_projection_path(model_name)) as stored:
        return stored["centre"].astype(np.float32), stored["matrix"].astype(np.float32)
