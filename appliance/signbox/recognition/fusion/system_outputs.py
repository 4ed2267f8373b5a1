"""The output of each system alone, and of ROVER voting, for `--systems`."""

import numpy as np

from signbox.core.arrays import Float32Array
from signbox.recognition.decoding.connected_words import ConnectedWordDecoder
from signbox.recognition.decoding.isolated_words import list_entry_candidates
from signbox.recognition.fusion.rover import WordHypothesis, align_hypotheses, select_by_vote
from signbox.recognition.templates.lexicon import Lexicon
from signbox.recognition.utterance import Utterance

_TEMPERATURE = 0.02
"""The difference in per-frame cost that makes a word e times less likely."""


def get_system_outputs(
    utterance: Utterance,
    lexicon: Lexicon,
    word_decoder: ConnectedWordDecoder,
    *,
    is_single_word: bool,
) -> dict[str, str]:
    """Return the text that each system outputs alone, by system name.

    No rejection threshold applies, so a system outputs its nearest entry even for noise.
    """
    system_words = (
        _find_nearest_words(utterance, lexicon)
        if is_single_word
        else word_decoder.decode_systems(utterance)
    )
    system_words = {system: hypotheses for system, hypotheses in system_words.items() if hypotheses}
    system_forms = {
        system: [hypothesis.form_index for hypothesis in hypotheses]
        for system, hypotheses in system_words.items()
    }
    voted_forms = (
        select_by_vote(slot, len(system_words)) for slot in align_hypotheses(system_words)
    )
    system_forms["rover"] = [form_index for form_index in voted_forms if form_index is not None]
    return {
        system: " ".join(lexicon.forms[form_index].entry.word for form_index in form_indices)
        for system, form_indices in system_forms.items()
    }


def _find_nearest_words(utterance: Utterance, lexicon: Lexicon) -> dict[str, list[WordHypothesis]]:
    all_forms = np.arange(len(lexicon.forms))
    costs: dict[str, Float32Array] = {}
    if utterance.has_model:
        # The decoder scores only a shortlist, which is selected partly by DTW.
        costs["decoder"] = np.full(len(all_forms), np.inf, np.float32)
        for candidate in list_entry_candidates(utterance, lexicon, only_vocabulary=True):
            if "decoder" in candidate.features:
                costs["decoder"][candidate.form_index] = (
                    -_TEMPERATURE * candidate.features["decoder"]
                )
        costs |= {
            view: lexicon.compute_distances(utterance.word_frames, view, all_forms)
            for view in lexicon.banks
        }
    costs |= lexicon.cepstral.compute_costs(utterance.cepstra)
    system_words = {}
    for system, cost in costs.items():
        if np.isfinite(cost).any():
            best_index = int(cost.argmin())
            posterior = 1 / float(np.exp((cost[best_index] - cost) / _TEMPERATURE).sum())
            system_words[system] = [
                WordHypothesis(best_index, *utterance.span, {best_index: posterior})
            ]
    return system_words
