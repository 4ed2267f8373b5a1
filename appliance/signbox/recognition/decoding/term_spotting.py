"""Spotting of a site's names and terms that the decoder misspelled in free text."""

import re
from collections.abc import Sequence

import numpy as np

from signbox.backends.protocol import TranscribedWord
from signbox.core.text_normalization import normalize_letters
from signbox.recognition.phonetic.aligned_text import AlignedText
from signbox.recognition.phonetic.pronunciation import is_common
from signbox.recognition.result import Word
from signbox.recognition.templates.compiler import TemplateKind
from signbox.recognition.templates.lexicon import Lexicon
from signbox.recognition.templates.spelling_variants import compute_spelling_similarity
from signbox.recognition.utterance import Utterance
from signbox.recognition.verification.listed import EntryMatch, apply_match, match_entries

_MAX_RUN_WORDS = 4
_MAX_RUN_S = 2.0
_MAX_WARPED_FORMS = 4
_MAX_CANDIDATES = 8
_MAX_DISTANCE = 0.66
_MIN_LETTERS = 3
_MARGIN_S = 0.03


class TermSpotter:
    """Spots a site's typed entries. The decoder already spells factory entries correctly."""

    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon = lexicon
        site_entries = [
            (index, lexicon_entry)
            for index, lexicon_entry in enumerate(lexicon.forms)
            # A word in another script cannot occur in an English sentence.
            if not lexicon_entry.entry.factory
            and lexicon_entry.kind is not TemplateKind.RECORDED
            and normalize_letters(lexicon_entry.entry.word).isascii()
            and len(lexicon_entry.entry.word.split()) <= _MAX_RUN_WORDS
        ]
        self._forms_by_letters = {
            normalize_letters(lexicon_entry.entry.word): index
            for index, lexicon_entry in site_entries
        }
        self._search_forms = np.array(
            [
                i
                for i, lexicon_entry in site_entries
                if len(normalize_letters(lexicon_entry.spellings[0])) >= _MIN_LETTERS
            ],
            np.int64,
        )

    def restore_terms(
        self, utterance: Utterance, aligned: AlignedText, words: Sequence[Word]
    ) -> list[Word]:
        """Return the verified transcript `words`, with each term as the vocabulary spells it."""
        forms = self._lexicon.forms
        candidates = [
            (run, forms[index].entry.word, forms[index].template_set.word_phones)
            for run, index in self._find_similar_runs(utterance)
        ]
        matches = [
            EntryMatch(run, forms[i].entry.word, ()) for run, i in self._find_exact_runs(words)
        ]
        matches += [
            match
            for match in match_entries(utterance, aligned, words, candidates)
            if not _is_homophone_of_common_words(match, words)
        ]
        replacements: dict[int, list[Word]] = {}
        for match in sorted(matches, key=lambda match: (-match.probability, -len(match.words))):
            if replacements.keys().isdisjoint(match.words):
                applied = apply_match(match, aligned, words)
                if match.probability == 1 or applied != [words[index] for index in match.words]:
                    replacements |= {index: [] for index in match.words} | {match.words[0]: applied}
        return [
            word
            for index, original in enumerate(words)
            for word in replacements.get(index, [original])
        ]

    def _find_similar_runs(self, utterance: Utterance) -> list[tuple[range, int]]:
        """Return the word runs that are acoustically nearest to a form but spelled differently."""
        words, ranked = [decoded.word for decoded in utterance.decoded_words], []
        for run in _list_runs(words) if len(self._search_forms) else ():
            run_words = words[run.start : run.stop]
            span = run_words[0].start_s, run_words[-1].end_s
            if span[1] - span[0] <= _MAX_RUN_S:
                frames = utterance.get_frames(span, _MARGIN_S)
                form_indices = self._lexicon.find_nearest(
                    frames, "phones", _MAX_WARPED_FORMS, self._search_forms
                )
                distances = self._lexicon.compute_distances(frames, "phones", form_indices)
                form_index, distance = int(form_indices[distances.argmin()]), float(distances.min())
                spelling = self._get_spelling(form_index)
                if distance < _MAX_DISTANCE and not _contains_term(run_words, spelling):
                    similarity = compute_spelling_similarity([_join_words(run_words)], [spelling])
                    ranked.append((distance - 0.3 * similarity, run, form_index))
        ranked.sort(key=lambda each: each[0])
        return [(run, form_index) for _, run, form_index in ranked[:_MAX_CANDIDATES]]

    def _find_exact_runs(self, words: Sequence[Word]) -> list[tuple[range, int]]:
        """Return runs equal to a term except in case and accents. "In sure" is not "insure"."""
        matches = []
        for run in _list_runs(words):
            run_text = _join_words(words[run.start : run.stop])
            index = self._forms_by_letters.get(normalize_letters(run_text))
            term = self._lexicon.forms[index].entry.word if index is not None else ""
            if index is not None and _split_letters(run_text) == _split_letters(term):
                matches.append((run, index))
        return matches

    def _get_spelling(self, form_index: int) -> str:
        lexicon_entry = self._lexicon.forms[form_index]
        return (
            lexicon_entry.entry.word
            if lexicon_entry.kind is TemplateKind.ENGLISH
            else lexicon_entry.spellings[0]
        )


def _is_homophone_of_common_words(match: EntryMatch, words: Sequence[Word]) -> bool:
    """Return whether only context could choose the entry, as for the name Waite against "wait"."""
    decoded_text = " ".join(words[index].text for index in match.words)
    is_name = not (decoded_text if match.words.start else decoded_text[1:]).islower()
    is_respelling = not match.substitutions and normalize_letters(
        decoded_text
    ) != normalize_letters(match.text)
    return is_respelling and is_common(decoded_text) and not is_name and not match.text.islower()


def _list_runs(words: Sequence[Word | TranscribedWord]) -> list[range]:
    return [
        range(first, stop)
        for first in range(len(words))
        for stop in range(first + 1, min(first + _MAX_RUN_WORDS, len(words)) + 1)
    ]


def _join_words(words: Sequence[Word | TranscribedWord]) -> str:
    return " ".join(word.text for word in words)


def _split_letters(text: str) -> list[tuple[str, bool]]:
    """Return a key that distinguishes "we'll" from "well", and "1.5" from "15"."""
    return [(normalize_letters(part), part.rstrip(".,!?").isalnum()) for part in text.split()]


def _contains_term(words: Sequence[Word | TranscribedWord], term: str) -> bool:
    """Return whether `term` is among `words` already, perhaps as a plural or a possessive."""
    return bool(re.search(rf"\b{re.escape(term)}(e?s)?\b", _join_words(words), re.IGNORECASE))
