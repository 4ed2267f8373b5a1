"""Enrollment checks: confusable words, and whether two recordings are of the same word."""

from collections.abc import Collection

import numpy as np

from signbox.audio.speech import Speech
from signbox.backends.protocol import FullModel
from signbox.core.errors import UserError
from signbox.recognition.dtw import Bank, Cost
from signbox.recognition.templates.compiler import Template, make_template
from signbox.recognition.templates.lexicon import Lexicon
from signbox.recognition.templates.projections import VIEW_COLUMNS

_MAX_CONFUSABLE_DISTANCES = {"encoder": 0.13, "cepstra": 0.23}
_MAX_SAME_WORD_DISTANCES = {"encoder": 0.41, "cepstra": 0.5}
"""About 98% of a speaker's same-word pairs are nearer than this, and under 6% of other pairs."""
_NEIGHBOR_COUNT = 4


def find_confusable_pairs(
    lexicon: Lexicon, words: Collection[str] | None = None
) -> list[tuple[str, str]]:
    """Return the confusable pairs that include one of `words`, or a site's word if that is None."""
    pairs = set()
    for form_index, lexicon_entry in enumerate(lexicon.forms):
        word = lexicon_entry.entry.word
        if not lexicon_entry.entry.factory if words is None else word in words:
            pairs |= {
                (min(word, other_word), max(word, other_word))
                for other_index in _find_confusable_forms(lexicon, form_index)
                if (other_word := lexicon.forms[other_index].entry.word) != word
            }
    return sorted(pairs)


def _find_confusable_forms(lexicon: Lexicon, form_index: int) -> list[int]:
    template = lexicon.forms[form_index].first_template
    if not lexicon.banks:
        costs = lexicon.cepstral.compute_costs(template.cepstra)["dtw"]
        return [
            int(index) for index in np.flatnonzero(costs < _MAX_CONFUSABLE_DISTANCES["cepstra"])
        ]
    frames = template.frames.astype(np.float32)
    form_indices = lexicon.find_nearest(frames, "phones", _NEIGHBOR_COUNT)
    distances = np.mean(
        [lexicon.compute_distances(frames, view, form_indices) for view in VIEW_COLUMNS], axis=0
    )
    return [int(index) for index in form_indices[distances < _MAX_CONFUSABLE_DISTANCES["encoder"]]]


def is_same_spoken_word(first: Speech, second: Speech, model: FullModel | None) -> bool:
    """Return whether two recordings from one speaker are of the same word."""
    try:
        return is_same_word(*(make_template(each, model, "take") for each in (first, second)))
    except UserError:  # no speech
        return False


def is_same_word(first: Template, second: Template) -> bool:
    """Return whether two templates from one speaker are of the same word."""
    feature_kind = "encoder" if first.frames.size else "cepstra"
    first_frames, second_frames = (
        (
            template.frames[:, VIEW_COLUMNS["sound"]]
            if template.frames.size
            else template.cepstra.frames[:, 0]
        ).astype(np.float32)
        for template in (first, second)
    )
    return bool(
        Bank([first_frames], Cost.COSINE).compute_distances(second_frames)[0]
        < _MAX_SAME_WORD_DISTANCES[feature_kind]
    )
