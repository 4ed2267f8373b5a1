"""Lexical selection: the sign, number, clip or spelling for each word or phrase."""

from collections import defaultdict

from signbox.notation.dictionary import SignDictionary
from signbox.planning.english.rules import EnglishRules, Phrase, evaluate_rules
from signbox.planning.english.tagged_text import TaggedText
from signbox.planning.english.tokenizer import BREAKS, CURRENCIES, tokenize_phrase
from signbox.planning.lexical.phrase_index import PhraseIndex
from signbox.planning.lexical.selection import Selection
from signbox.planning.lexical.site_overrides import SiteOverrides
from signbox.planning.numbers.compounds import parse_number
from signbox.vocabulary.model import Vocabulary


class Selector:
    """Longest-match selector. At equal length, site overrides have priority, then numbers."""

    def __init__(
        self, dictionary: SignDictionary, vocabulary: Vocabulary, english_rules: EnglishRules
    ) -> None:
        self._senses = english_rules.senses
        self._glosses_by_phrase: dict[Phrase, set[str]] = defaultdict(set)
        for sign in dictionary.list_glosses():
            for word in sign.words:
                self._glosses_by_phrase[tokenize_phrase(word)].add(sign.gloss)
        self._phrase_index = PhraseIndex({*self._glosses_by_phrase, *english_rules.senses})
        self._site_overrides = SiteOverrides(vocabulary, dictionary, self._glosses_by_phrase)
        self._allowed_glosses = {
            sign.gloss for sign in dictionary.list_glosses()
        } - self._site_overrides.disabled_signs

    def select(self, tagged_text: TaggedText) -> list[Selection]:
        selections = []
        index = 0
        while index < len(tagged_text.tokens):
            selection = (
                None
                if tagged_text.get_key(index) in BREAKS
                else self._select_longest_match(tagged_text, index)
            )
            if selection:
                selections.append(selection)
            index = selection.stop if selection else index + 1
        return selections

    def _select_longest_match(self, tagged_text: TaggedText, index: int) -> Selection | None:
        site_matches = self._site_overrides.phrase_index.find_at(tagged_text, index)
        dictionary_matches = self._phrase_index.find_at(tagged_text, index)
        number = parse_number(tagged_text, index)
        number_length = number.stop - index if number else 0
        for length in sorted(
            {*site_matches, *dictionary_matches, number_length, 1} - {0}, reverse=True
        ):
            stop = index + length
            if length in site_matches and (
                selection := self._site_overrides.select(
                    tagged_text, index, stop, site_matches[length][0]
                )
            ):
                return selection
            outcome = self._resolve_outcome(
                tagged_text, index, stop, dictionary_matches.get(length, [])
            )
            if number and length == number_length and (length > 1 or outcome in (None, "number")):
                return Selection(index, stop, "number", number.gloss, tuple(number.step_names))
            if outcome and (selection := self._apply_outcome(index, stop, outcome)):
                return selection
        key = tagged_text.get_key(index)
        return (
            None
            if key in ("-", "/")
            else Selection(index, index + 1, "spelled", CURRENCIES.get(key))
        )

    def _resolve_outcome(
        self, tagged_text: TaggedText, start: int, stop: int, phrases: list[Phrase]
    ) -> str | None:
        """Return glosses or a rule keyword such as "omit" for tokens [`start`, `stop`), or None."""
        if tagged_text.tokens[start].is_numeral and not phrases:
            return None
        if tagged_text.is_unsignable(start, stop):
            return "apart"
        rules = next((self._senses[phrase] for phrase in phrases if phrase in self._senses), None)
        outcome = (
            "sign"
            if rules is None
            else evaluate_rules(rules, tagged_text.tags, start, stop) or "spell"
        )
        if outcome != "sign":
            return outcome
        glosses = next(
            (
                self._glosses_by_phrase[phrase]
                for phrase in phrases
                if phrase in self._glosses_by_phrase
            ),
            set(),
        )
        return min(glosses) if len(glosses) == 1 else None

    def _apply_outcome(self, start: int, stop: int, outcome: str) -> Selection | None:
        if outcome in ("omit", "spell"):
            return Selection(start, stop, "caption" if outcome == "omit" else "spelled")
        glosses = tuple(outcome.split()) if outcome.isupper() else ()
        clips = [
            clip
            for gloss in glosses
            if (clip := self._site_overrides.find_clip(start, stop, gloss))
        ]
        if clips:
            # An item has one clip, so a multi-sign phrase falls back to shorter matches.
            return clips[0] if len(glosses) == 1 else None
        if glosses and self._allowed_glosses.issuperset(glosses):
            return Selection(start, stop, "sign", outcome, glosses)
        return None
