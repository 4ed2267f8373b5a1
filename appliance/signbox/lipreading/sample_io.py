"""Reads the samples of visual language identification: videos, or arrays of measurements."""

import zipfile
from pathlib import Path

import numpy as np

from signbox.core.errors import UserError
from signbox.lipreading.features import resample_uniformly
from signbox.lipreading.language_id import STEP_S, LipSample
from signbox.vision.video_tracking import VIDEO_SUFFIXES, read_track

_ARRAY_SUFFIXES = (".npy", ".npz")
_MIN_DURATION_S = 2
_MIN_MOVEMENT = 0.003
"""In units of the distance between the outer eye corners. Compression adds jitter to a still."""


def read_samples_by_language(directory: Path) -> dict[str, list[LipSample]]:
    """Read `directory`, which has one subdirectory per language with samples at any depth."""
    matches = {
        language.name: sorted(filter(_is_sample, language.rglob("*")))
        for language in sorted(directory.iterdir())
        if language.is_dir()
    }
    paths = {language: group for language, group in matches.items() if group}
    if len(paths) < 2:
        raise UserError(
            f"{directory}: it needs a folder of samples for each of two languages or more"
        )
    samples = {path: read_sample(path) for group in paths.values() for path in group}
    first_path, *_ = samples
    for path, sample in samples.items():
        if sample.dimensions != samples[first_path].dimensions:
            raise UserError(f"{path}: its measurements are not the same ones as in {first_path}")
    return {language: [samples[path] for path in group] for language, group in paths.items()}


def read_sample(path: Path) -> LipSample:
    sample = _read_arrays(path) if path.suffix.lower() in _ARRAY_SUFFIXES else _read_video(path)
    if min(map(len, sample)) * STEP_S < _MIN_DURATION_S:
        raise UserError(f"{path}: it is shorter than {_MIN_DURATION_S} s")
    if not all(np.ptp(values, axis=0).any() for values in sample):
        raise UserError(f"{path}: the lips never move")
    return sample


def _is_sample(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES + _ARRAY_SUFFIXES and not path.name.startswith(".")


def _read_video(path: Path) -> LipSample:
    track = read_track(path)
    if len(track.times_s) < 2:
        raise UserError(f"{path}: it never shows just one face")
    if track.shapes.std(axis=0).max() < _MIN_MOVEMENT:
        raise UserError(f"{path}: the lips never move")
    times_s = np.cumsum(np.diff(track.times_s, prepend=0).clip(max=4 * STEP_S))  # shorten gaps
    return LipSample(
        *(resample_uniformly(times_s, values, STEP_S) for values in (track.shapes, track.textures))
    )


def _read_arrays(path: Path) -> LipSample:
    try:
        with path.open("rb") as file:
            loaded = np.load(file)
            is_npz = isinstance(loaded, np.lib.npyio.NpzFile)
            arrays = [
                np.asarray(loaded[n] if is_npz else loaded, np.float32) for n in LipSample._fields
            ]
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from None
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile):
        raise UserError(
            f"{path}: not an array of numbers, nor two named 'shapes' and 'textures'"
        ) from None
    if not all(array.ndim == 2 and np.isfinite(array).all() for array in arrays):
        raise UserError(f"{path}: it needs a row of numbers for each frame, with none missing")
    return LipSample(*arrays)
