"""Fit models/*/language-*.npz: fit_languages.py SPEECH CACHE [--size tiny].

Training data is scarce, so this uses the tuning speakers and every speaker of the "languages"
dataset. evaluate_languages.py fits and measures separate models, with held-out speakers.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp

from datasets.language_samples import CLEAN, SYNTHESIZED, EncodedClip, load_encoded_clips
from datasets.recognition_tasks import Corpus
from fit_phones import fit_phones
from signbox.backends.moonshine.model import get_model_name
from signbox.backends.protocol import CEPSTRA
from signbox.core.arrays import Float32Array, Float64Array, Int64Array
from signbox.core.memory_profile import MODEL_SIZES
from signbox.recognition.language import parameters
from signbox.recognition.language import scorers as systems
from signbox.recognition.language.identifier import MIN_DURATION_S
from signbox.recognition.language.phone_recognizer import flatten_cepstra
from signbox.recognition.language.scorers import ENGLISH, GROUPS, NOISE, UNSEEN, get_group_indices
from signbox.recognition.language.site_languages import compute_mean_frame
from signbox.recognition.language.tokens import fit_codebook

_FRAME_WIDTH = 160
_COMPONENT_COUNT = 256
_FOLD_COUNT = 5
_RIDGE_PENALTIES = {"pooled": 2.0, "whisper": 0.5}
_GROUP_PRIORS = np.array([0.3, 0.16, 0.16, 0.16, 0.18, 0.04])
"""The fusion's prior probability for each of `GROUPS`."""


def fit_models(clips: Sequence[EncodedClip], model_name: str) -> Float64Array:
    """Write the model files. Return out-of-fold scores with shape (systems, clips, classes)."""
    real_indices = [n for n, clip in enumerate(clips) if clip.label.condition != SYNTHESIZED]
    rows = np.concatenate(
        [parameters.concatenate_layers(clips[n].layers)[::6] for n in real_indices]
    )
    _save_arrays("projection", model_name, _fit_projection(rows))
    frames = np.concatenate(
        [parameters.project_frames(clips[n].layers[:, ::3], model_name) for n in real_indices]
    )
    _save_arrays(
        "mixture", model_name, fit_codebook(frames, _COMPONENT_COUNT, is_mixture=True)._asdict()
    )
    _save_arrays("background", model_name, _fit_background([clips[n] for n in real_indices]))
    folds, scores = _assign_folds(clips), [None] * len(clips)
    classes = (*sorted({clip.label.language for clip in clips}), UNSEEN)
    for fold in range(_FOLD_COUNT):
        _fit_systems([clips[n] for n in np.flatnonzero(folds != fold)], model_name)
        scorers = systems.LanguageScorers(model_name, classes)
        for n in np.flatnonzero(folds == fold):
            scores[n] = score_clip(clips[n], scorers)[:, list(map(scorers.classes.index, classes))]
    arrays, scores = _fit_systems(clips, model_name), np.swapaxes(scores, 0, 1)
    groups = get_group_indices([clip.label.language for clip in clips])
    for system_count in (count for count in systems.STAGES if count <= len(scores)):
        fusion = fit_fusion(scores[:system_count, real_indices], classes, groups[real_indices])
        arrays[f"fusion {system_count} weights"], arrays[f"fusion {system_count} biases"] = fusion
    _save_arrays("languages", model_name, arrays)
    if model_name == get_model_name("tiny"):
        _save_arrays(
            "phones", CEPSTRA, fit_phones(clips, [flatten_cepstra(clip.cepstra) for clip in clips])
        )
    return scores


def _save_arrays(name: str, model_name: str, arrays: dict[str, np.ndarray]) -> None:
    path = parameters.get_parameters_path(name, model_name)
    path.parent.mkdir(exist_ok=True)
    np.savez_compressed(path, **arrays)
    parameters.load_parameters.cache_clear()


def _fit_projection(rows: Float32Array) -> dict[str, np.ndarray]:
    """Return the mean and the half-whitened principal components of `rows`."""
    center, scale = rows.mean(axis=0), rows.std(axis=0)
    scaled = (rows - center) / scale
    variances, axes = np.linalg.eigh(scaled.T @ scaled / len(rows))
    axes = axes[:, -_FRAME_WIDTH:] * variances[-_FRAME_WIDTH:] ** -0.25 / scale[:, None]
    return {"centre": center, "axes": axes.astype(np.float16)}


def _fit_background(clips: Sequence[EncodedClip]) -> dict[str, np.ndarray]:
    """Fit the background model of foreign speech that a site's recordings are scored against."""
    foreign = [c for c in clips if c.label.language not in (ENGLISH, NOISE)]
    means = np.array([compute_mean_frame(clip.frames) for clip in foreign])
    return {"centre": means.mean(axis=0), "covariance": np.cov(means.T, dtype=np.float32)}


def _fit_systems(clips: Sequence[EncodedClip], model_name: str) -> dict[str, np.ndarray]:
    """Write the phone models and all parameters of `LanguageScorers` except the fusion."""
    frames = [parameters.project_frames(clip.layers, model_name) for clip in clips]
    _save_arrays("phones", model_name, fit_phones(clips, frames))
    names, languages = np.unique([clip.label.language for clip in clips], return_inverse=True)
    pooled = np.array([systems.pool_layers(clip.layers) for clip in clips])
    arrays = {"classes": names, **_fit_linear("pooled", pooled, languages)}
    if real_indices := [
        n for n, c in enumerate(clips) if c.whisper_scores and c.label.condition != SYNTHESIZED
    ]:
        whisper_features = np.array(
            [systems.center_scores(clips[n].whisper_scores) for n in real_indices]
        )
        arrays |= _fit_linear("whisper", whisper_features, languages[real_indices])
    for name in names:
        clip_streams = [
            systems.compute_token_streams(c.layers, model_name)
            for c in clips
            if c.label.language == name
        ]
        for stream, sequences in zip(systems.STREAMS, zip(*clip_streams, strict=True), strict=True):
            arrays[f"{stream} {name}"] = np.concatenate(sequences).astype(np.uint8)
    _save_arrays("languages", model_name, arrays)
    return arrays


def score_clip(clip: EncodedClip, scorers: systems.LanguageScorers) -> Float64Array:
    """Return the scores of `clip` with shape (systems, classes)."""
    whisper_rows = scorers.score_whisper(clip.whisper_scores) if clip.whisper_scores else []
    return np.array(
        [scorers.score_pooled(clip.layers), *scorers.score_tokens(clip.layers), *whisper_rows]
    )


def _assign_folds(clips: Sequence[EncodedClip]) -> Int64Array:
    """Return each clip's fold index. Folds are speaker-disjoint and stratified by language."""
    speakers = sorted({(clip.label.language, clip.label.speaker) for clip in clips})
    indices = {speaker: index for index, (_, speaker) in enumerate(speakers)}
    return np.array([indices[clip.label.speaker] % _FOLD_COUNT for clip in clips])


def _fit_linear(name: str, values: Float32Array, languages: Int64Array) -> dict[str, np.ndarray]:
    """Fit a linear classifier by ridge regression, weighting all languages equally."""
    counts = np.bincount(languages)
    center, scale = values.mean(axis=0), values.std(axis=0) * np.sqrt(values.shape[1])
    scaled = (values - center) / scale
    penalties = _RIDGE_PENALTIES[name] * counts[languages] / counts.mean()
    targets = np.eye(len(counts))[languages]
    dual = np.linalg.solve(scaled @ scaled.T + 1 + np.diag(penalties), targets)
    weights = scaled.T @ dual / scale[:, None]
    biases = dual.sum(axis=0) - center @ weights
    return {f"{name} weights": np.float32(weights), f"{name} biases": np.float32(biases)}


def compute_group_scores(
    scores: Float64Array, classes: Sequence[str], weights: Float64Array, biases: Float64Array
) -> Float64Array:
    """Return log probabilities (clips, groups) from `scores` (systems, clips, classes)."""
    fused, groups = np.tensordot(weights, scores, 1), get_group_indices(classes)
    summed = [logsumexp(fused[:, groups == group], axis=1) for group in range(len(GROUPS))]
    summed = np.transpose(summed) + biases
    return summed - logsumexp(summed, axis=1, keepdims=True)


def fit_fusion(
    scores: Float64Array, classes: Sequence[str], groups: Int64Array
) -> tuple[Float64Array, Float64Array]:
    """Fit one weight per system and one bias per group by logistic regression."""
    sample_weights, system_count = (_GROUP_PRIORS / np.bincount(groups))[groups], len(scores)

    def compute_loss(values: Float64Array) -> float:
        fused = compute_group_scores(scores, classes, values[:system_count], values[system_count:])
        return -sample_weights @ fused[np.arange(len(groups)), groups]

    bounds = [(0, None)] * system_count + [(None, None)] * len(GROUPS)
    values = minimize(compute_loss, np.zeros(len(bounds)), bounds=bounds).x
    return values[:system_count], values[system_count:]


def parse_arguments(description: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("speech", type=Path)
    parser.add_argument("cache", type=Path, help="a directory for the encoded clips")
    parser.add_argument("--size", choices=MODEL_SIZES, default="base")
    return parser.parse_args()


def load_clips(arguments: argparse.Namespace, split: str) -> list[EncodedClip]:
    cache_path = arguments.cache / f"{arguments.size}-{split}.pickle"
    clips = load_encoded_clips(Corpus(arguments.speech, split), arguments.size, cache_path)
    return [clip for clip in clips if clip.duration_s >= MIN_DURATION_S]


def main() -> None:
    arguments = parse_arguments(__doc__)
    clips = load_clips(arguments, "tuning")
    clips += [clip for clip in load_clips(arguments, "aside") if clip.label.group == "languages"]
    scores = fit_models(clips, get_model_name(arguments.size))
    scorers = systems.LanguageScorers(get_model_name(arguments.size))
    test_mask = [(clip.label.group, clip.label.condition) == ("languages", CLEAN) for clip in clips]
    true_groups = get_group_indices([clip.label.language for clip in clips])[test_mask]
    fusion = scorers.get_fusion_parameters(len(scores))
    predictions = compute_group_scores(scores[:, test_mask], scorers.classes, *fusion).argmax(
        axis=1
    )
    print(
        f"{sum(predictions == true_groups)} of {len(true_groups)} sentences right, across "
        "folds of speakers"
    )


if __name__ == "__main__":
    main()
