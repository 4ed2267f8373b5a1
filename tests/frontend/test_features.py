import importlib.util
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import linalg, signal

from signbox.frontend import fixed_point
from signbox.frontend.features import FEATURE_BITS, FEATURE_KINDS, FrontEnd, extract_features
from signbox.frontend.lpc import NOISE_BITS
from signbox.frontend.mel_spectrum import RANGE_BITS
from signbox.frontend.tables import FRAME_SIZE, HOP_SIZE, ORDER, TABLES_FILE

TOOL = Path(__file__).parents[2] / "tools" / "design_frontend.py"
design_tool = importlib.util.module_from_spec(importlib.util.spec_from_file_location("tool", TOOL))
design_tool.__spec__.loader.exec_module(design_tool)


def fit_all_pole_model(correlation):
    correlation = correlation.copy()
    correlation[0] *= 1 + 2.0**-NOISE_BITS
    solved = [linalg.solve_toeplitz(correlation[:n], correlation[1 : n + 1]) for n in range(1, 13)]
    log_spectrum = -np.log(abs(np.fft.rfft(np.r_[1, -solved[-1]], 1 << 16)) ** 2)
    return np.fft.irfft(log_spectrum)[1 : ORDER + 1], [predictor[-1] for predictor in solved]


def compute_reference_features(samples):
    """Compute the features in floating point, with library routines and other algorithms."""
    design = design_tool.design_tables()
    high_passed = signal.lfilter(
        *signal.butter(1, 150, "high", fs=10_000), samples - float(samples[0])
    )
    emphasized = signal.lfilter([1, -0.95], 1, high_passed)
    frames = np.lib.stride_tricks.sliding_window_view(emphasized, FRAME_SIZE)[
        ::HOP_SIZE
    ] * np.hamming(FRAME_SIZE)
    power = abs(np.fft.rfft(frames)[:, :-1]) ** 2
    bands = power @ design["mel"].T + power.sum(axis=1, keepdims=True) / 2**RANGE_BITS
    plp = [
        fit_all_pole_model(design["cosines"] @ np.cbrt(b * 2 ** design["loudness"]))[0]
        for b in bands
    ]
    lpcc, reflection = zip(
        *(
            fit_all_pole_model(np.correlate(f, f, "full")[FRAME_SIZE - 1 : FRAME_SIZE + ORDER])
            for f in frames
        ),
        strict=True,
    )
    energy = np.log2((frames**2).sum(axis=1))
    features = []
    for cepstra in (np.log2(bands) @ design["dct"].T, plp, lpcc):
        static = np.c_[np.array(cepstra) * design["lifter"], energy]
        padded = np.pad(static, ((2, 2), (0, 0)), "edge")
        features.append(np.c_[static[:, :-1], padded[4:] - padded[:-4]])
    return np.array(features), np.array(reflection), energy


def make_voiced_signal(peak):
    """Return a pulse train plus noise through two resonators, with amplitude rising to `peak`."""
    source = (np.arange(3000) % 77 == 0) + np.random.default_rng(0).normal(0, 0.02, 3000)
    for hz in (600, 1700):
        source = signal.lfilter(*signal.iirpeak(hz, 4, fs=10_000), source) + source / 20
    source *= np.linspace(0.2, 1, len(source))
    return np.rint(source * peak / abs(source).max()).astype(np.int16)


def assert_near_reference(samples, tolerance):
    frames = extract_features(samples)
    features, reflection, energy = compute_reference_features(samples)
    for kind, actual, expected in zip(FEATURE_KINDS, frames.features, features, strict=True):
        assert abs(actual / 2**FEATURE_BITS - expected).max() < tolerance * abs(expected).max(), (
            kind
        )
    assert frames.reflection / 2**FEATURE_BITS == pytest.approx(reflection, abs=2 * tolerance)
    assert frames.energy / 2**FEATURE_BITS == pytest.approx(energy, abs=0.01)


@pytest.mark.parametrize("peak", [30, 1000, 32767])
def test_features_match_float_reference_at_any_level(peak):
    assert_near_reference(make_voiced_signal(peak), 0.003)


SAMPLE_INDICES = np.arange(1500)
FULL_SCALE_SIGNALS = {
    **{
        f"square {half}": np.where(SAMPLE_INDICES // half % 2, 32767, -32768)
        for half in (1, 2, 3, 10, 50)
    },
    **{f"sine {step}": 32767 * np.sin(step * SAMPLE_INDICES) for step in (0.05, 1.0, 3.1)},
    "noise": np.random.default_rng(0).choice([-32768, 32767], len(SAMPLE_INDICES)),
    "clicks": np.where(SAMPLE_INDICES % 120 == 60, 32767, -32768),
}


@pytest.mark.parametrize("name", FULL_SCALE_SIGNALS)
def test_nothing_overflows_at_full_scale(name):
    assert_near_reference(FULL_SCALE_SIGNALS[name].astype(np.int16), 0.03)


@pytest.mark.parametrize("level", [0, -32768])
def test_digital_silence_is_all_zeros(level):
    frames = extract_features(np.full(1000, level, np.int16))
    assert len(frames) == 8
    assert not frames.reflection.any()
    assert not frames.energy.any()
    assert not frames.features[FEATURE_KINDS.index("lpcc")].any()


@pytest.mark.parametrize("length", [0, 255, 256, 356, 456, 3000])
@pytest.mark.parametrize("max_block_size", [2, 150, 900])
def test_features_are_independent_of_block_size(length, max_block_size):
    samples, front_end = make_voiced_signal(9000)[:length], FrontEnd()
    boundaries = (
        np.random.default_rng(0).integers(0, max_block_size, 2 * length // max_block_size).cumsum()
    )
    outputs = [front_end.push(block) for block in np.split(samples, boundaries)]
    outputs.append(front_end.push(samples[:0], is_last=True))
    expected = extract_features(samples)
    assert len(expected) == max(0, (length - FRAME_SIZE) // HOP_SIZE + 1)
    assert np.array_equal(np.hstack([output.features for output in outputs]), expected.features)
    assert np.array_equal(np.vstack([output.reflection for output in outputs]), expected.reflection)
    assert np.array_equal(np.hstack([output.energy for output in outputs]), expected.energy)


def test_log2_and_exp2_are_accurate_over_full_range():
    for value in np.geomspace(1, 2**62, 500).astype(np.int64):
        logarithm = fixed_point.log2(value)
        assert logarithm / 2**fixed_point.LOG_BITS == pytest.approx(np.log2(value), abs=3e-5)
        assert fixed_point.exp2(logarithm) == pytest.approx(value, rel=3e-5, abs=1)


def test_bundled_tables_match_design_tool():
    assert json.loads(TABLES_FILE.read_text()) == json.loads(design_tool.format_tables())


COMPILE_SCRIPT = """
import numpy as np
from signbox.frontend import endpoint, features, filters
sound = np.arange(900, dtype=np.int16)
features.extract_features(sound), endpoint.Endpointer().push(sound)
for kernel in (filters._filter_block, features._compute_statics, features._append_deltas,
               endpoint._compute_levels, endpoint._find_speech_end):
    print(*kernel.inspect_llvm().values())
"""


def test_compiled_code_has_no_floating_point(tmp_path):
    # numba has no LLVM IR for a kernel loaded from its cache, so use an empty cache.
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "NUMBA_OPT": "0"}
    code = subprocess.check_output(
        [sys.executable, "-c", COMPILE_SCRIPT], env=environment, text=True
    )
    for callee in ("levinson_durbin", "_butterflies", "_noise_floor", "log2"):
        assert re.search(rf"^define .*{callee}", code, re.MULTILINE)
    assert not re.findall(r".*\b(?:half|float|double|fp128)\b.*", code)
