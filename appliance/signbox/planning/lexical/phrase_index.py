"""Lookup of phrases in a tagged text, in any inflected form."""

from collections import defaultdict
from collections.abc import Iterable

from signbox.planning.english.rules import Phrase
from signbox.planning.english.tagged_text import TaggedText


class PhraseIndex:
    """A set of words and phrases, indexed by first word."""

    def __init__(self, phrases: Iterable[Phrase]) -> None:
        self._by_first_word: dict[str, list[Phrase]] = defaultdict(list)
        for phrase in filter(None, phrases):
            self._by_first_word[phrase[0]].append(phrase)

    def find_at(self, tagged_text: TaggedText, start: int) -> dict[int, list[Phrase]]:
        """Return the phrases that match at `start`, keyed by length, with exact matches first."""
        key = tagged_text.get_key(start)
        matches = defaultdict(list)
        for first_word in (key, *sorted(tagged_text.english_rules.bases.get(key, set()) - {key})):
            for phrase in self._by_first_word.get(first_word, ()):
                token_tags = tagged_text.tags[start : start + len(phrase)]
                if len(token_tags) == len(phrase) and all(
                    map(frozenset.__contains__, token_tags, phrase)
                ):
                    matches[len(phrase)].append(phrase)
        for length, phrases in matches.items():
            exact_keys = tuple(token.key for token in tagged_text.tokens[start : start + length])
            phrases.sort(key=exact_keys.__ne__)
        return matches
