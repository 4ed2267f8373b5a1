"""Language identification from any sequence of frames, with a token n-gram for each language.

The module is independent of the feature type. A codebook or an HMM loop converts frames to tokens,
and the language whose n-gram gives them the highest likelihood is selected (Zissman, 1996;
Torres-Carrasquillo et al., 2002).
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from signbox.core.arrays import Float32Array, Float64Array, Int64Array
from signbox.recognition.cepstral.hmm import compute_moments

_ITERATION_COUNT = 10
_PRIOR_FRAMES = 20
"""The prior count that shrinks a component's variances toward the pooled variances."""
_PRIOR_PAIRS = 100
"""The prior count that shrinks one language's bigram toward the bigram of all languages."""
_BIGRAM_WEIGHT = 0.35


class Codebook(NamedTuple):
    """Diagonal Gaussians. A frame's token is the index of its most probable component."""

    means: Float32Array
    variances: Float32Array
    weights: Float32Array

    def compute_log_densities(self, frames: Float32Array) -> Float32Array:
        """Return (frames, components) log densities, including the mixture weights."""
        means, precisions = self.means, 1 / self.variances
        constants = np.log(2 * np.pi * self.variances) + means * means * precisions
        constants = np.log(self.weights) - constants.sum(axis=1) / 2
        rows = np.hstack([precisions / -2, means * precisions, constants[:, None]])
        densities: Float32Array = compute_moments(frames) @ rows.T
        return densities

    def tokenize(self, frames: Float32Array) -> Int64Array:
        indices: Int64Array = self.compute_log_densities(frames).argmax(axis=1)
        return indices


def fit_codebook(frames: Float32Array, size: int, *, is_mixture: bool, seed: int = 0) -> Codebook:
    """Fit a Gaussian mixture by EM if `is_mixture`, or else a vector quantizer by k-means."""
    frames = np.asarray(frames, np.float32)
    size = min(size, len(frames))
    means = frames[np.random.default_rng(seed).choice(len(frames), size, replace=False)]
    uniform_weights = np.full(size, 1 / size, np.float32)
    codebook = Codebook(means, np.ones_like(means), uniform_weights)
    for _ in range(_ITERATION_COUNT):
        posteriors = np.eye(size, dtype=np.float32)[codebook.tokenize(frames)]
        fitted = estimate_gaussians(posteriors, frames)
        codebook = codebook._replace(means=fitted.means)
    for _ in range(_ITERATION_COUNT if is_mixture else 0):
        densities = fitted.compute_log_densities(frames)
        # The floor avoids denormal numbers, which are slow to multiply.
        posteriors = np.exp(np.maximum(densities - densities.max(axis=1, keepdims=True), -30))
        codebook = fitted = estimate_gaussians(
            posteriors / posteriors.sum(axis=1, keepdims=True), frames
        )
    return codebook


def estimate_gaussians(posteriors: Float32Array, frames: Float32Array) -> Codebook:
    """Estimate Gaussians from `frames` and their `posteriors` (frames, components)."""
    totals, width = posteriors.T @ compute_moments(frames), frames.shape[1]
    squares, sums, counts = totals[:, :width], totals[:, width:-1], totals[:, -1:]
    means = (sums + 1e-3 * frames.mean(axis=0)) / (counts + 1e-3)
    scatter = np.maximum(squares - means * sums, 0)
    pooled_variances = scatter.sum(axis=0) / len(frames) + 1e-6
    variances = (scatter + _PRIOR_FRAMES * pooled_variances) / (counts + _PRIOR_FRAMES)
    return Codebook(means.astype(np.float32), variances, (counts[:, 0] + 1) / (counts + 1).sum())


def remove_repeats(tokens: Int64Array) -> Int64Array:
    """Collapse each run of equal `tokens` to one, for invariance to speaking rate."""
    collapsed: Int64Array = tokens[np.diff(tokens, prepend=-1) != 0]
    return collapsed


class TokenModels:
    """A unigram and a bigram for each language, adapted from the pooled model of all languages.

    A language with few examples stays near the pooled model, so its scores are unbiased.
    """

    def __init__(self, sequences: Mapping[str, Int64Array], token_count: int) -> None:
        self.languages = tuple(sequences)
        bigram_counts = np.zeros((len(sequences), token_count, token_count), np.float32)
        for counts, tokens in zip(bigram_counts, sequences.values(), strict=True):
            np.add.at(counts, (tokens[:-1], tokens[1:]), 1)
        unigram_counts = bigram_counts.sum(axis=1, keepdims=True)
        pooled_unigram = _normalize_counts(unigram_counts.sum(axis=0) + 1)
        unigrams = _normalize_counts(unigram_counts + token_count * pooled_unigram)
        pooled_counts: Float32Array = bigram_counts.sum(axis=0) + 5 * pooled_unigram
        prior_bigrams = _normalize_counts(pooled_counts * unigrams / pooled_unigram)
        bigrams = _normalize_counts(bigram_counts + _PRIOR_PAIRS * prior_bigrams)
        self._log_probabilities = _BIGRAM_WEIGHT * np.log(bigrams) + (1 - _BIGRAM_WEIGHT) * np.log(
            unigrams
        )

    def score_tokens(self, tokens: Int64Array) -> Float64Array:
        """Return each language's mean log likelihood per token."""
        log_probabilities = self._log_probabilities[:, tokens[:-1], tokens[1:]]
        totals: Float64Array = log_probabilities.sum(axis=1, dtype=np.float64)
        return totals / max(log_probabilities.shape[1], 1)


def _normalize_counts(counts: Float32Array) -> Float32Array:
    probabilities: Float32Array = counts / counts.sum(axis=-1, keepdims=True)
    return probabilities
