"""Connected-word decoding: each system's word sequence, and the candidates for each slot."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from signbox.backends.protocol import FRAME_S
from signbox.recognition.cepstral.features import STEP_S
from signbox.recognition.decoding.constrained_search import ConstrainedSearch
from signbox.recognition.decoding.lattice import Lattice
from signbox.recognition.fusion.combiner import Candidate
from signbox.recognition.fusion.rover import AlignmentSlot, WordHypothesis
from signbox.recognition.ngram import NGram
from signbox.recognition.onepass import SearchOptions, build_template_chains, decode
from signbox.recognition.templates.lexicon import Lexicon
from signbox.recognition.templates.projections import VIEW_COLUMNS
from signbox.recognition.utterance import Utterance

_SEARCH_OPTIONS = SearchOptions(FRAME_S, word_cost=0.45, warp_cost=0.05, temperature=0.5)
_SILENCE_DB, _SILENCE_COSTS = (-35, -15), (0.65, 1.1)
_MIN_POSTERIOR = 0.1
_MARGIN_S = 0.04


class ConnectedWordDecoder:
    """The connected-word decoders of one lexicon."""

    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon = lexicon
        language_model = NGram(form.entry.word.lower().split() for form in lexicon.forms)
        self._bigrams = language_model.build_bigrams()
        self._constrained_search = ConstrainedSearch(lexicon, language_model)

    def decode_systems(self, utterance: Utterance) -> dict[str, list[WordHypothesis]]:
        """Return each system's words, with the most reliable system first."""
        system_words = {}
        if utterance.has_model:
            system_words["decoder"] = self._constrained_search.decode(utterance)
            system_words |= {
                view: _list_hypotheses(self._decode_view(utterance, view)) for view in VIEW_COLUMNS
            }
        lattices = self._lexicon.cepstral.decode(utterance.cepstra, self._bigrams)
        return system_words | {
            system: _list_hypotheses(lattice) for system, lattice in lattices.items()
        }

    def list_candidates(
        self,
        utterance: Utterance,
        system_words: Mapping[str, Sequence[WordHypothesis]],
        slot: AlignmentSlot,
    ) -> list[Candidate]:
        """Return a candidate for each form that a system chose or found probable in `slot`."""
        hypotheses, lexicon = slot.hypotheses.values(), self._lexicon
        likely_forms = {
            form_index
            for each in hypotheses
            for form_index, p in each.posteriors.items()
            if p > _MIN_POSTERIOR
        }
        form_indices = np.array(
            sorted(likely_forms | {hypothesis.form_index for hypothesis in hypotheses})
        )
        distances = {
            view: lexicon.compute_distances(
                utterance.get_frames(slot.span, _MARGIN_S), view, form_indices
            )
            for view in lexicon.banks
        }
        shared_features = {"duration": math.log(slot.span[1] - slot.span[0] + 0.02)}
        for system, words in system_words.items():
            hypothesis = slot.hypotheses.get(system)
            shared_features[f"{system} words"] = math.log(1 + len(words))
            shared_features[f"{system} is here"] = float(hypothesis is not None)
            shared_features[f"{system} cost"] = min(hypothesis.cost, 8.0) if hypothesis else 0.0
        candidates = []
        for index, form_index in enumerate(form_indices.tolist()):
            lexicon_entry = lexicon.forms[form_index]
            features = shared_features | {
                view: float(view_distances[index]) for view, view_distances in distances.items()
            }
            for system, hypothesis in slot.hypotheses.items():
                features[f"{system} chose it"] = float(
                    lexicon.forms[hypothesis.form_index].entry is lexicon_entry.entry
                )
                features[f"{system} posterior"] = hypothesis.posteriors.get(form_index, 0.0)
            candidates.append(
                Candidate(lexicon_entry.key, lexicon_entry.kind, features, form_index)
            )
        return candidates

    def _decode_view(self, utterance: Utterance, view: str) -> Lattice:
        frames, cepstra = utterance.get_frames(margin_s=0)[:, VIEW_COLUMNS[view]], utterance.cepstra
        start_s = utterance.span[0]
        level_db = np.interp(
            start_s + FRAME_S * np.arange(len(frames)),
            cepstra.start_s + STEP_S * np.arange(len(cepstra.timbre)),
            cepstra.timbre[:, -1],
        )
        silence_costs = np.interp(level_db, _SILENCE_DB, _SILENCE_COSTS).astype(np.float32)
        chains = build_template_chains(
            self._lexicon.banks[view], self._lexicon.template_forms, frames, _SEARCH_OPTIONS
        )
        return decode(chains, silence_costs, _SEARCH_OPTIONS, self._bigrams, start_s)


def _list_hypotheses(lattice: Lattice) -> list[WordHypothesis]:
    return [
        WordHypothesis(word.entry, word.start_s, word.end_s, word.posteriors, word.cost)
        for word in lattice.words
    ]
