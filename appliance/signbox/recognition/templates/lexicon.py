"""A vocabulary, compiled for search: its forms, and their templates in banks."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from signbox.backends.protocol import FullModel
from signbox.core.arrays import Float32Array, Int64Array
from signbox.core.text_normalization import normalize_letters
from signbox.recognition.cepstral.scorers import CepstralScorers, CepstralTemplate
from signbox.recognition.dtw import Bank, Cost
from signbox.recognition.templates.cache import CacheEntry, get_templates_directory
from signbox.recognition.templates.compiler import Template, TemplateKind, TemplateSet, list_sources
from signbox.recognition.templates.nearest_neighbors import blend_nearest, get_template_indices
from signbox.recognition.templates.projections import VIEW_COLUMNS
from signbox.recognition.templates.spelling_variants import make_comparison_key
from signbox.vocabulary.model import Entry, Vocabulary

CompileProgress = Callable[[int, int], None]
"""A callback that receives the number of entries compiled and the total number."""

_MAX_THREADS = 3  # leaves one of a Pi's four cores for rendering
_BAND = 0.35


@dataclass(frozen=True)
class LexiconEntry:
    """One form (typed or recorded) of a vocabulary entry, identified by its index in `forms`."""

    entry: Entry
    kind: TemplateKind
    key: str
    """Forms and free text with equal keys represent the same result."""
    template_set: TemplateSet

    @property
    def spellings(self) -> Sequence[str]:
        return self.template_set.spellings

    @property
    def decoder_texts(self) -> Sequence[str]:
        """The spellings or, if there are none, the decoder's transcripts of the recordings."""
        return self.spellings or [template.transcript for template in self.template_set.templates]

    @property
    def first_template(self) -> Template:
        return self.template_set.templates[0]


class Lexicon:
    """The compiled forms and template banks of a vocabulary. Read-only after construction."""

    def __init__(
        self,
        vocabulary: Vocabulary,
        model: FullModel | None,
        on_progress: CompileProgress | None,
    ) -> None:
        self.model = model
        self.forms: list[LexiconEntry] = []
        self.problems: list[str] = []
        self.forms_by_letters: dict[str, list[int]] = {}
        """Form indices by `normalize_letters` of each spelling."""
        cepstral_templates, frames = [], []
        for done_count, (entry, template_sets) in enumerate(
            _compile_entries(vocabulary, model), start=1
        ):
            for kind, form in template_sets:
                # Ignore synthesis errors (an unsupported language) if there are recordings.
                if kind is TemplateKind.RECORDED or len(template_sets) == 1:
                    self.problems += form.problems
                if form.templates:
                    index, is_synthesized = len(self.forms), kind is not TemplateKind.RECORDED
                    self.forms.append(
                        LexiconEntry(entry, kind, make_comparison_key(entry.word), form)
                    )
                    for key in {normalize_letters(spelling) for spelling in form.spellings}:
                        self.forms_by_letters.setdefault(key, []).append(index)
                    cepstral_templates += [
                        CepstralTemplate(
                            index, t.cepstra, t.speaker, is_synthesized, t.voice_embedding
                        )
                        for t in form.templates
                    ]
                    frames += [template.frames for template in form.templates]
            if on_progress:
                on_progress(done_count, len(vocabulary.entries))
        self.site_forms: Int64Array = np.flatnonzero(
            [not form.entry.factory for form in self.forms]
        )
        self.template_forms: Int64Array = np.array(
            [template.entry for template in cepstral_templates], np.int64
        )
        """The form index of each template."""
        self.template_offsets: Int64Array = np.searchsorted(
            self.template_forms, np.arange(len(self.forms) + 1)
        )
        self.cepstral = CepstralScorers(
            cepstral_templates, len(self.forms), hmms_for_synthesized=not model
        )
        self.banks = {
            view: Bank([template[:, columns] for template in frames], Cost.COSINE)
            for view, columns in (VIEW_COLUMNS.items() if model else ())
        }

    def find_nearest(
        self, frames: Float32Array, view: str, max_count: int, form_subset: Int64Array | None = None
    ) -> Int64Array:
        """Return up to `max_count` forms nearest to encoder `frames`, by unwarped distance."""
        form_indices = np.arange(len(self.forms)) if form_subset is None else form_subset
        if len(form_indices) <= max_count:
            return form_indices
        templates, mask = get_template_indices(self.template_offsets, form_indices)
        estimates = np.full(mask.shape, np.inf, np.float32)
        template_subset = None if form_subset is None else templates
        estimates[mask] = self.banks[view].estimate_distances(
            frames[:, VIEW_COLUMNS[view]], template_subset
        )
        return form_indices[np.argpartition(estimates.min(axis=1), max_count)[:max_count]]

    def compute_distances(
        self, frames: Float32Array, view: str, form_indices: Int64Array
    ) -> Float32Array:
        """Return the DTW distance from encoder `frames` to each of `form_indices`."""
        templates, mask = get_template_indices(self.template_offsets, form_indices)
        distances = np.full(mask.shape, np.inf, np.float32)
        distances[mask] = self.banks[view].compute_distances(
            frames[:, VIEW_COLUMNS[view]], templates, band=_BAND
        )
        return blend_nearest(distances)

    def compute_hubness(self, form_index: int) -> float:
        """Return how much nearer than average a form is to all others, and so to any speech."""
        templates = slice(self.template_offsets[form_index], self.template_offsets[form_index + 1])
        return float(np.mean([bank.hubness[templates].mean() for bank in self.banks.values()]))


def _compile_entries(
    vocabulary: Vocabulary, model: FullModel | None
) -> Iterator[tuple[Entry, list[tuple[TemplateKind, TemplateSet]]]]:
    """Yield each entry's template sets. Cache misses compile in threads, which release the GIL."""
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_THREADS))
    try:
        directory = get_templates_directory()
        cache_entries = (
            [CacheEntry(s, model, directory) for s in list_sources(e)] for e in vocabulary.entries
        )
        pending_results = [
            [
                (cache_entry.source.kind, cache_entry.load() or pool.submit(cache_entry.build))
                for cache_entry in group
            ]
            for group in cache_entries
        ]
        for entry, results in zip(vocabulary.entries, pending_results, strict=True):
            yield (
                entry,
                [(kind, f if isinstance(f, TemplateSet) else f.result()) for kind, f in results],
            )
    finally:
        pool.shutdown(cancel_futures=True)
