"""Detection of possible speech at a much lower level than the rest of a recording.

The endpointer's thresholds are relative to the peak level, so it misses a very quiet clause. These
thresholds are relative to the noise floor only. They also accept breaths and distant noises, so the
caller must verify that a span is speech.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from signbox.core.arrays import Float32Array
from signbox.frontend.tables import FRAMES_PER_S

_MIN_BELOW_PEAK_DB, _MAX_BELOW_PEAK_DB = 15.0, 55.0
_MIN_RISE_DB = 6.0
"""Above the noise floor, and above the preceding frames, because an echo only decays."""
_DIGITAL_SILENCE_DB = -13.0

# Durations, in frames.
_CORE_FRAMES = 5
_GUARD_FRAMES = 8
"""The maximum distance from a weak consonant to its loud vowel."""
_RISE_FRAMES = 25
_FLOOR_FRAMES = 150
"""On each side of a frame."""
_MARGIN_FRAMES = 15
_PAUSE_FRAMES = 100


def find_low_level_spans(
    levels_db: Float32Array, *, has_margin: bool = True
) -> list[tuple[float, float]]:
    """Return (start_s, end_s) of each run of low-level syllables in 10 ms `levels_db`.

    `has_margin` extends each run over the consonants that may surround it.
    """
    if len(levels_db) < _RISE_FRAMES:
        return []
    sustained = _view_windows(levels_db, 0, _CORE_FRAMES - 1).min(axis=1)
    peak = sustained.max()
    is_loud = sustained > peak - _MIN_BELOW_PEAK_DB
    is_near_loud = _view_windows(is_loud, _GUARD_FRAMES + _CORE_FRAMES, _GUARD_FRAMES).any(axis=1)
    preceding = _view_windows(levels_db, _RISE_FRAMES, 0).min(axis=1)
    is_rising = sustained > np.maximum(preceding + _MIN_RISE_DB, peak - _MAX_BELOW_PEAK_DB)
    cores = np.flatnonzero(is_rising & ~is_near_loud)
    cores = cores[sustained[cores] > _estimate_floor(levels_db)[cores] + _MIN_RISE_DB]
    loud_frames = np.flatnonzero(is_loud)
    run_ids = np.searchsorted(loud_frames, cores)
    breaks = np.flatnonzero((np.diff(run_ids) > 0) | (np.diff(cores) > _PAUSE_FRAMES)) + 1
    spans, margin = [], _MARGIN_FRAMES if has_margin else _CORE_FRAMES
    for run in np.split(cores, breaks) if len(cores) else ():
        min_start = loud_frames[loud_frames < run[0]].max(initial=-_CORE_FRAMES) + _CORE_FRAMES
        max_end = loud_frames[loud_frames > run[-1]].min(initial=len(levels_db))
        start = max(run[0] - margin, min_start)
        end = min(run[-1] + margin, max_end)
        spans.append((int(start) / FRAMES_PER_S, int(end) / FRAMES_PER_S))
    return spans


def _estimate_floor(levels_db: Float32Array) -> Float32Array:
    """Return the lowest 100 ms mean near each frame, not counting digital silence."""
    audible = np.where(levels_db > _DIGITAL_SILENCE_DB, levels_db, np.inf)
    means = _view_windows(audible, 5, 4).mean(axis=1)
    floor: Float32Array = _view_windows(means, _FLOOR_FRAMES, _FLOOR_FRAMES).min(axis=1)
    return floor


def _view_windows(values: np.ndarray, before: int, after: int) -> np.ndarray:
    """Return a (frame, before + 1 + after) view, with the end values repeated."""
    return sliding_window_view(np.pad(values, (before, after), "edge"), before + 1 + after)
