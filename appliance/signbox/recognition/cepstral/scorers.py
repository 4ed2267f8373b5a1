"""Cepstral DTW and the three HMM systems, over one vocabulary."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from signbox.core.arrays import Float32Array, Int64Array
from signbox.frontend.features import FEATURE_KINDS
from signbox.recognition.cepstral.features import STEP_S, STREAMS, Cepstra, warp_vocal_tract
from signbox.recognition.cepstral.hmm import Prior, WordModel, compute_moments, train_word_model
from signbox.recognition.cepstral.speaker_id import SpeakerModel, identify_speaker
from signbox.recognition.cepstral.trellis import TRANSITION_COUNT
from signbox.recognition.decoding.lattice import Lattice
from signbox.recognition.dtw import Bank, Cost, Indices
from signbox.recognition.ngram import Bigrams
from signbox.recognition.onepass import Chains, SearchOptions, build_template_chains, decode
from signbox.recognition.templates.nearest_neighbors import blend_nearest, get_template_indices

SYSTEMS = ("dtw", *(f"hmm-{kind}" for kind in FEATURE_KINDS))

_PRIOR = Prior(variance=0.012, variance_frames=100, component_frames=0.3)
_PEAK_LOG_DENSITY = -STREAMS.shape[1] / 2 * math.log(2 * math.pi * _PRIOR.variance)
"""The log density of a Gaussian of the prior's variance at its mean."""
_BACKGROUND_DB = (-35, -15)
"""Between these levels, a non-word frame's cost rises from the pause cost to the filler cost."""
_AROUND_WORD_COSTS = (0.4, 0.7)
_BETWEEN_WORDS_COSTS = (0.33, 0.8)
_BAND = 0.45
"""Wide, because reverberation can lengthen one recording of a word by half."""
_VOCAL_TRACT_WARP_COST = 0.03
"""The penalty for a vocal-tract warp of the query, which also lowers wrong entries' distances."""
_MAX_DTW_ENTRIES = 200
"""With more entries than this, DTW runs only on the nearest by estimated distance."""
_MAX_HMM_ENTRIES = 12
"""The HMMs score only this many entries, the nearest by DTW."""
_FUSION_WEIGHTS = np.array([0.55, 0.15, 0.15, 0.15], np.float32)

_SEARCH_OPTIONS = SearchOptions(STEP_S, word_cost=0.7, warp_cost=0.05)
_MAX_SAMPLED_TEMPLATES = 60
_MAX_DECODED_ENTRIES = 40


@dataclass(frozen=True)
class CepstralTemplate:
    """One recording of an entry. `entry` is a zero-based index."""

    entry: int
    cepstra: Cepstra
    speaker: str | None = None
    is_synthesized: bool = False
    voice_embedding: Float32Array | None = None


class CepstralScorers:
    """The DTW and HMM scorers. Each entry's HMMs are independent, and trained on first use."""

    def __init__(
        self,
        templates: Sequence[CepstralTemplate],
        entry_count: int | None = None,
        *,
        hmms_for_synthesized: bool = True,
    ) -> None:
        """Without `hmms_for_synthesized`, an entry that has no recording has no HMMs."""
        if entry_count is None:
            entry_count = max((template.entry + 1 for template in templates), default=0)
        self._templates = sorted(
            (template for template in templates if len(template.cepstra.frames)),
            key=lambda template: (template.entry, template.speaker or ""),
        )
        self._hmms_for_synthesized = hmms_for_synthesized
        self._template_entries = np.array(
            [template.entry for template in self._templates], np.int64
        )
        self._template_offsets = np.searchsorted(self._template_entries, np.arange(entry_count + 1))
        self._bank = Bank(
            [template.cepstra.frames[:, 0] for template in self._templates], Cost.COSINE
        )
        self._models: dict[int, list[WordModel]] = {}
        templates_by_speaker: dict[str, list[CepstralTemplate]] = {}
        for template in self._templates:
            if template.speaker and not template.is_synthesized:
                templates_by_speaker.setdefault(template.speaker, []).append(template)
        self._speakers = {
            name: SpeakerModel(
                [t.cepstra for t in group],
                [t.voice_embedding for t in group if t.voice_embedding is not None],
            )
            for name, group in templates_by_speaker.items()
        }

    def compute_costs(
        self, cepstra: Cepstra, entries: Indices | None = None
    ) -> dict[str, Float32Array]:
        """Return each system's per-frame cost for every entry, or for `entries` in order.

        Lower is better, on the scale of cosine distance. An entry with no template, or not on a
        shortlist, has infinite cost. If `entries` is given, no shortlist applies.
        """
        selected = (
            np.arange(len(self._template_offsets) - 1)
            if entries is None
            else np.array(entries, int)
        )
        costs = np.full((len(SYSTEMS), len(selected)), np.inf, np.float32)
        indices = np.flatnonzero(
            self._template_offsets[selected + 1] > self._template_offsets[selected]
        )
        if len(cepstra.frames) and len(indices):
            queries = warp_vocal_tract(cepstra)
            if entries is None and len(indices) > _MAX_DTW_ENTRIES:
                estimates = self._bank.estimate_distances(queries[0, 0])
                nearest = np.minimum.reduceat(estimates, self._template_offsets[indices])
                indices = indices[np.argpartition(nearest, _MAX_DTW_ENTRIES)[:_MAX_DTW_ENTRIES]]
            costs[0, indices], warps = self._compute_dtw_distances(queries[:, 0], selected[indices])
            order = np.argsort(costs[0, indices])[: _MAX_HMM_ENTRIES if entries is None else None]
            costs[1:] = -np.inf
            background = (
                _PEAK_LOG_DENSITY
                - _compute_background_costs(cepstra, _AROUND_WORD_COSTS) / _PRIOR.variance
            )
            frame_moments = [[compute_moments(frames) for frames in query] for query in queries]
            for index, warp in zip(indices[order], warps[order], strict=True):
                for kind, model in enumerate(self._get_hmms(int(selected[index]))):
                    likelihood = model.compute_log_likelihood(
                        frame_moments[warp][kind], background, best_path=True
                    )
                    costs[1 + kind, index] = likelihood / len(cepstra.frames)
            costs[1:] = _convert_to_costs(costs[1:])
        return dict(zip(SYSTEMS, costs, strict=True))

    def decode(self, cepstra: Cepstra, bigrams: Bigrams | None = None) -> dict[str, Lattice]:
        """Return each system's connected-word lattice. The HMMs search only DTW's top entries."""
        queries = warp_vocal_tract(cepstra)
        # Use one vocal-tract warp for the whole utterance: the one nearest to the templates.
        sample = range(0, len(self._bank), 1 + len(self._bank) // _MAX_SAMPLED_TEMPLATES)
        min_costs = [
            self._bank.compute_frame_costs(each[0], sample).min(1, initial=2) for each in queries
        ]
        query = queries[np.argmin(np.sum(min_costs, axis=1))]
        silence_costs = _compute_background_costs(cepstra, _BETWEEN_WORDS_COSTS)

        def decode_chains(chains: Chains) -> Lattice:
            return decode(chains, silence_costs, _SEARCH_OPTIONS, bigrams, cepstra.start_s)

        lattices = [
            decode_chains(
                build_template_chains(self._bank, self._template_entries, query[0], _SEARCH_OPTIONS)
            )
        ]
        entry_posteriors = np.bincount(lattices[0].arcs.entries, lattices[0].posteriors)
        likely_entries = {word.entry for word in lattices[0].words}
        likely_entries.update(np.argsort(-entry_posteriors)[:_MAX_DECODED_ENTRIES].tolist())
        models = {
            entry: hmms for entry in sorted(likely_entries) if (hmms := self._get_hmms(entry))
        }
        for kind, frames in enumerate(query):
            kind_models = {entry: hmms[kind] for entry, hmms in models.items()}
            lattices.append(decode_chains(_build_hmm_chains(kind_models, compute_moments(frames))))
        return dict(zip(SYSTEMS, lattices, strict=True))

    @property
    def has_speakers(self) -> bool:
        return bool(self._speakers)

    def identify_speaker(
        self, cepstra: Cepstra, voice_embedding: Float32Array | None = None
    ) -> str | None:
        """Return the speaker's name, or None. Pass `voice_embedding` if the templates have one."""
        return identify_speaker(self._speakers, cepstra, voice_embedding)

    def train_hmms(self, entries: Iterable[int]) -> None:
        """Train the HMMs of `entries` now, to keep that latency out of a press."""
        for entry in entries:
            self._get_hmms(entry)

    def _get_hmms(self, entry: int) -> list[WordModel]:
        if entry not in self._models:
            templates = self._templates[
                self._template_offsets[entry] : self._template_offsets[entry + 1]
            ]
            recorded = [template for template in templates if not template.is_synthesized]
            templates = recorded or (templates if self._hmms_for_synthesized else [])
            recordings = [template.cepstra.frames.astype(np.float32) for template in templates]
            self._models[entry] = [
                train_word_model([recording[:, kind] for recording in recordings], STREAMS, _PRIOR)
                for kind in range(len(FEATURE_KINDS) if recordings else 0)
            ]
        return self._models[entry]

    def _compute_dtw_distances(
        self, queries: Float32Array, entries: Int64Array
    ) -> tuple[Float32Array, Int64Array]:
        """Return each entry's DTW distance, and the index of its best warp in `queries`."""
        template_indices, mask = get_template_indices(self._template_offsets, entries)
        distances = np.full((len(queries), *mask.shape), np.inf, np.float32)
        distances[:, mask] = [
            self._bank.compute_distances(q, template_indices, band=_BAND) for q in queries
        ]
        distances[1:] += _VOCAL_TRACT_WARP_COST
        return blend_nearest(distances.min(axis=0)), blend_nearest(distances).argmin(axis=0)


def fuse_costs(system_costs: Mapping[str, Float32Array]) -> Float32Array:
    """Return one fused cost per entry. The DTW cost substitutes for HMMs that did not run."""
    costs = np.array([system_costs[name] for name in SYSTEMS])
    fused: Float32Array = _FUSION_WEIGHTS @ np.where(np.isfinite(costs), costs, costs[0])
    return fused


def _compute_background_costs(cepstra: Cepstra, costs: tuple[float, float]) -> Float32Array:
    return np.interp(cepstra.timbre[:, -1], _BACKGROUND_DB, costs).astype(np.float32)


def _build_hmm_chains(models: Mapping[int, WordModel], frame_moments: Float32Array) -> Chains:
    def compute_costs(frames: slice) -> Float32Array:
        empty = np.empty((0, len(frame_moments[frames])), np.float32)
        return _convert_to_costs(
            np.vstack(
                [empty, *(m.compute_emissions(frame_moments[frames]) for m in models.values())]
            ).T
        )

    transitions = [model.log_transitions for model in models.values()]
    return Chains(
        np.array(list(models), np.int64),
        np.array([len(each) for each in transitions], np.int64),
        np.vstack([np.empty((0, TRANSITION_COUNT), np.float32), *transitions]).T.copy()
        * -_PRIOR.variance,
        compute_costs,
    )


def _convert_to_costs(log_likelihoods: Float32Array) -> Float32Array:
    """Return costs equal to half the squared distance, for unit frames and the prior variance."""
    costs: Float32Array = (_PEAK_LOG_DENSITY - log_likelihoods) * _PRIOR.variance
    return costs
