"""Synthetic languages have the same mouth shape frequencies, and differ only in their order."""

from pathlib import Path

import numpy as np
import pytest

from signbox.cli.main import main
from signbox.lipreading.language_id import LipSample, VisualLanguageModel

POSES = np.random.default_rng(0).normal(size=(2, 8, 6))
STEPS = {"north": (1, 3), "south": (2, 5), "west": (4, 7)}


def synthesize_sample(language, seed, *, shuffle=False, unit_count=60):
    """Return about 10 s of `language`, with a per-speaker scale, speed and rest pose."""
    rng = np.random.default_rng([seed, *STEPS[language]])
    steps = np.where(
        rng.random(unit_count) < 0.7,
        rng.choice(STEPS[language], unit_count),
        rng.integers(1, 8, unit_count),
    )
    order = np.cumsum(steps) % 8
    order = rng.permutation(order) if shuffle else order
    pose_indices = np.repeat(order, rng.integers(3, 5, unit_count) + rng.integers(2))
    arrays = []
    for poses in POSES:
        smoothed = (poses[pose_indices[:-1]] + 2 * poses[pose_indices[1:]]) / 3
        noisy = smoothed + rng.normal(0, 0.25, smoothed.shape)
        arrays.append(np.float32(noisy * rng.uniform(0.5, 2, 6) + rng.normal(0, 5, 6)))
    return LipSample(*arrays)


def compute_accuracies(language_model, **options):
    """Return the shape, appearance and fused accuracies on 90 samples from unseen speakers."""
    is_correct = []
    for index, name in enumerate(STEPS):
        for seed in range(100, 130):
            scores = language_model.score_sample(synthesize_sample(name, seed, **options))
            is_correct.append(np.vstack([scores, scores.sum(axis=0)]).argmax(axis=1) == index)
    print(options, np.mean(is_correct, axis=0))
    return np.mean(is_correct, axis=0)


@pytest.fixture(scope="module")
def language_model():
    return VisualLanguageModel.train(
        {name: [synthesize_sample(name, seed) for seed in range(10)] for name in STEPS}
    )


def test_each_system_identifies_language_from_unit_order(language_model):
    assert (compute_accuracies(language_model) > 0.9).all()


def test_shuffled_units_reduce_accuracy_to_random_baseline(language_model):
    assert (compute_accuracies(language_model, shuffle=True) < 0.48).all()


def test_cli_trains_on_arrays_and_generalizes_to_new_speaker(tmp_path, capsys):
    for name in STEPS:
        (tmp_path / "site" / name).mkdir(parents=True)
        for seed in range(5):
            np.save(tmp_path / "site" / name / f"{seed}.npy", synthesize_sample(name, seed).shapes)
        np.save(tmp_path / name, synthesize_sample(name, 50, unit_count=120).shapes)
    model_path = str(tmp_path / "learnt")
    assert main(["lips", "learn", str(tmp_path / "site"), "-o", model_path]) == 0
    capsys.readouterr()
    assert (
        main(["lips", "language", model_path, *(f"{tmp_path / name}.npy" for name in STEPS)]) == 0
    )
    assert [line.split()[-1] for line in capsys.readouterr().out.splitlines()] == list(STEPS)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (np.ones((100, 6)), "never move"),
        (np.eye(6), "shorter than 2 s"),
        (np.arange(100), "a row of numbers"),
        (np.full((100, 6), np.nan), "none missing"),
        (np.eye(100), "not the ones that were learnt"),
        (np.array([["open"]]), "not an array of numbers"),
    ],
)
def test_invalid_array_reports_one_line_error(language_model, tmp_path, capsys, rows, cause):
    language_model.save(tmp_path / "learnt.npz")
    np.savez(tmp_path / "bad.npz", shapes=rows, textures=rows)
    assert main(["lips", "language", str(tmp_path / "learnt.npz"), str(tmp_path / "bad.npz")]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line


def test_invalid_model_file_or_single_language_is_rejected(tmp_path, capsys):
    (tmp_path / "north").mkdir()
    np.savez(sample := tmp_path / "north/a.npz", **synthesize_sample("north", 0)._asdict())
    assert main(["lips", "language", str(sample), str(sample)]) == 1
    assert main(["lips", "learn", str(tmp_path), "-o", str(tmp_path / "out.npz")]) == 1
    file_error, language_error = capsys.readouterr().err.splitlines()
    assert "'signbox lips learn'" in file_error
    assert "two languages or more" in language_error


def test_languages_file_from_the_first_release_still_identifies_languages():
    languages = VisualLanguageModel.load(Path(__file__).with_name("languages-version-1.npz"))
    assert [
        languages.identify_language(synthesize_sample(name, 50, unit_count=120)) for name in STEPS
    ] == list(STEPS)
