"""Integer speech endpoint detection, for a complete clip or a live stream.

Each 10 ms frame has two levels: one without pre-emphasis, for voiced sounds, and one with it, for
weak fricatives. Speech is a high-level core in either band, extended through adjacent frames above
the noise floor. Every threshold is relative, so the result is independent of microphone gain.
"""

import numpy as np

from signbox.core.arrays import Float32Array, Int16Array, Int32Array, Int64Array
from signbox.core.jit import jit_compile
from signbox.frontend.filters import SAMPLE_BITS, Filters
from signbox.frontend.fixed_point import LOG_BITS, log2
from signbox.frontend.low_level_speech import find_low_level_spans
from signbox.frontend.tables import FRAMES_PER_S, HOP_SIZE

_DB = (1 << LOG_BITS) * 1000 // 3010
_FULL_SCALE = 87 * _DB
"""Levels are relative to the power of one least significant bit."""
_DIGITAL_SILENCE = -14 * _DB
_METER_RANGE = 60 * _DB

_CORE_ABOVE_FLOOR = 7 * _DB
_CORE_BELOW_PEAK = 30 * _DB
_EDGE_ABOVE_FLOOR = 3 * _DB
_EDGE_BELOW_PEAK = 42 * _DB

# Durations, in frames.
_MIN_CORE_FRAMES = 4  # anything shorter is a click
_MAX_CLOSURE_FRAMES = 12  # the silence inside a stop, as before the t of "eight"
_MAX_EDGE_FRAMES = 30  # the maximum distance from a core to a weak edge
_PAUSE_FRAMES = 30
_CONTEXT_FRAMES = 300  # the window for noise floor estimation
_MIN_NOISE_FRAMES = 15  # a clip with less noise around its speech is already trimmed


def speech_segments(samples: Int16Array) -> list[tuple[float, float]]:
    """Return (start_s, end_s) of each speech segment, split at pauses of 0.3 s or more."""
    levels = _compute_levels(Filters().push(samples))
    speech_frames = np.flatnonzero(_detect_speech(levels))
    if len(speech_frames) == 0:
        return []
    breaks = np.flatnonzero(np.diff(speech_frames) > _PAUSE_FRAMES)
    starts, ends = speech_frames[np.r_[0, breaks + 1]], speech_frames[np.r_[breaks, -1]] + 1
    nonsilent = np.flatnonzero(levels.max(axis=0) > _DIGITAL_SILENCE)
    if starts[0] - nonsilent[0] + nonsilent[-1] - ends[-1] < _MIN_NOISE_FRAMES:
        starts[0], ends[-1] = nonsilent[0], nonsilent[-1] + 1
    return [
        (start / FRAMES_PER_S, end / FRAMES_PER_S)
        for start, end in zip(starts.tolist(), ends.tolist(), strict=True)
    ]


def speech_span(samples: Int16Array) -> tuple[float, float] | None:
    """Return (start_s, end_s) covering all speech in 10 kHz `samples`, or None if no speech."""
    segments = speech_segments(samples)
    return (segments[0][0], segments[-1][1]) if segments else None


def measure_levels_db(samples: Int16Array) -> Float32Array:
    """Return the level of each 10 ms above 150 Hz, in dB over one least significant bit."""
    return _convert_to_db(_compute_levels(Filters().push(samples)))


def _convert_to_db(levels: Int64Array) -> Float32Array:
    return np.asarray(levels[0] / _DB, np.float32)


class Endpointer:
    """A streaming endpoint detector: constant memory, and independent of the block size."""

    def __init__(self) -> None:
        self._filters = Filters()
        self._pending: Int32Array = np.empty((2, 0), np.int32)
        self._recent_levels: Int64Array = np.empty((2, 0), np.int64)
        self._frame_count = 0
        self._speech_end_frame = 0
        self.low_level_end_s = 0.0
        """The end time of the latest possible speech below the detection threshold."""

    def push(self, block: Int16Array) -> None:
        samples = np.concatenate([self._pending, self._filters.push(block)], axis=1)
        levels = _compute_levels(samples)
        new_frame_count = levels.shape[1]
        self._pending = samples[:, new_frame_count * HOP_SIZE :]
        self._recent_levels = np.concatenate(
            [self._recent_levels[:, -_CONTEXT_FRAMES:], levels], axis=1
        )
        self._frame_count += new_frame_count
        if end := _find_speech_end(self._recent_levels, new_frame_count):
            self._speech_end_frame = max(
                self._speech_end_frame, self._frame_count - self._recent_levels.shape[1] + end
            )
        if not new_frame_count:
            return
        if spans := find_low_level_spans(_convert_to_db(self._recent_levels), has_margin=False):
            offset_s = (self._frame_count - self._recent_levels.shape[1]) / FRAMES_PER_S
            self.low_level_end_s = max(self.low_level_end_s, offset_s + spans[-1][1])

    @property
    def level(self) -> float:
        """The peak level of the last 50 ms, for a meter: 0 at -60 dBFS and 1 at full scale."""
        peak = int(self._recent_levels[0, -5:].max(initial=0))
        return min(max(1 + (peak - _FULL_SCALE) / _METER_RANGE, 0.0), 1.0)

    @property
    def has_speech(self) -> bool:
        return self._speech_end_frame > 0

    @property
    def silence_s(self) -> float:
        """The time since speech last ended, or since the stream began."""
        return (self._frame_count - self._speech_end_frame) / FRAMES_PER_S


@jit_compile
def _compute_levels(filtered: Int32Array) -> Int64Array:
    levels = np.empty((2, filtered.shape[1] // HOP_SIZE), np.int64)
    for band in range(2):
        for frame in range(levels.shape[1]):
            energy = 0
            for sample in filtered[band, frame * HOP_SIZE : (frame + 1) * HOP_SIZE]:
                energy += np.int64(sample) * sample
            levels[band, frame] = log2(energy // HOP_SIZE + 1) - (2 * SAMPLE_BITS << LOG_BITS)
    return levels


@jit_compile
def _find_speech_end(levels: Int64Array, new_frame_count: int) -> int:
    """Return the latest speech end frame, or 0, evaluating after each of the new frames."""
    speech_end = 0
    for end in range(levels.shape[1] - new_frame_count + 1, levels.shape[1] + 1):
        start = max(0, end - _CONTEXT_FRAMES)
        speech_mask = _detect_speech(levels[:, start:end].copy())
        for frame in range(max(speech_end - start, 0), end - start):
            if speech_mask[frame]:
                speech_end = start + frame + 1
    return speech_end


@jit_compile
def _detect_speech(levels: Int64Array) -> Int64Array:
    """Return a mask that is 1 for each speech frame."""
    frame_count = levels.shape[1]
    speech_mask, edge_mask = np.zeros(frame_count, np.int64), np.zeros(frame_count, np.int64)
    for band in range(2):
        _mark_band(levels[band], speech_mask, edge_mask)
    core_mask = speech_mask.copy()
    for direction in (1, -1):
        since_core, since_edge = _MAX_EDGE_FRAMES, 0
        for step in range(frame_count):
            frame = step if direction == 1 else frame_count - 1 - step
            since_core, since_edge = since_core + 1, since_edge + 1
            if core_mask[frame]:
                since_core, since_edge = 0, 0
            elif (
                edge_mask[frame]
                and since_core <= _MAX_EDGE_FRAMES
                and since_edge <= _MAX_CLOSURE_FRAMES
            ):
                speech_mask[frame], since_edge = 1, 0
    return speech_mask


@jit_compile
def _mark_band(levels: Int64Array, core_mask: Int64Array, edge_mask: Int64Array) -> None:
    """Set `core_mask` for definite speech and `edge_mask` for possible speech in one band."""
    frame_count = len(levels)
    # sustained[i] is the minimum level of the _MIN_CORE_FRAMES frames that start at i.
    sustained = np.full(frame_count, _DIGITAL_SILENCE, np.int64)
    peak = _DIGITAL_SILENCE
    for frame in range(frame_count - _MIN_CORE_FRAMES + 1):
        sustained[frame] = levels[frame]
        for offset in range(1, _MIN_CORE_FRAMES):
            sustained[frame] = min(sustained[frame], levels[frame + offset])
        peak = max(peak, sustained[frame])
    step = frame_count if frame_count <= _CONTEXT_FRAMES else _CONTEXT_FRAMES // 6
    for block_start in range(0, frame_count, max(step, 1)):
        start = max(
            0, min(block_start + (step - _CONTEXT_FRAMES) // 2, frame_count - _CONTEXT_FRAMES)
        )
        floor = _estimate_noise_floor(levels[start : start + _CONTEXT_FRAMES], peak)
        dynamic_range = peak - floor
        core_threshold = max(
            floor + max(_CORE_ABOVE_FLOOR, dynamic_range * 2 // 5), peak - _CORE_BELOW_PEAK
        )
        edge_threshold = max(
            floor + _EDGE_ABOVE_FLOOR + dynamic_range // 8, peak - _EDGE_BELOW_PEAK
        )
        for frame in range(block_start, min(block_start + step, frame_count)):
            if sustained[frame] > core_threshold:
                core_mask[frame : frame + _MIN_CORE_FRAMES] = 1
            if frame > 0 and min(levels[frame - 1], levels[frame]) > edge_threshold:
                edge_mask[frame - 1 : frame + 1] = 1


@jit_compile
def _estimate_noise_floor(levels: Int64Array, peak: int) -> int:
    """Return the 10th percentile of `levels`.

    Digital silence is padding or a muted microphone, not ambient noise, so it is excluded. It is
    the floor only around a loud signal that has no low-level frames.
    """
    silent_count = _count_below(levels, _DIGITAL_SILENCE)
    target_rank = silent_count + (len(levels) - silent_count) // 10
    low, high = _DIGITAL_SILENCE, _FULL_SCALE + 12 * _DB
    while high - low > _DB // 4:
        middle = (low + high) // 2
        low, high = (low, middle) if _count_below(levels, middle) > target_rank else (middle, high)
    if (
        silent_count > _PAUSE_FRAMES
        and peak - low <= _CORE_ABOVE_FLOOR
        and peak > _FULL_SCALE - 35 * _DB
    ):
        return _DIGITAL_SILENCE
    return low


@jit_compile
def _count_below(levels: Int64Array, threshold: int) -> int:
    count = 0
    for index in range(len(levels)):
        count += levels[index] < threshold
    return count
