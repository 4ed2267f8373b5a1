"""Overrides from a site's vocabulary: the `sign` column and the site's clips."""

from collections.abc import Mapping, Set

from signbox.notation.dictionary import SignDictionary
from signbox.planning.english.rules import Phrase
from signbox.planning.english.tagged_text import TaggedText
from signbox.planning.english.tokenizer import BREAKS, tokenize_phrase
from signbox.planning.fingerspelling import fold_to_ascii
from signbox.planning.lexical.phrase_index import PhraseIndex
from signbox.planning.lexical.selection import Selection
from signbox.planning.numbers.compounds import parse_number
from signbox.vocabulary.model import Entry, Vocabulary


class SiteOverrides:
    """A vocabulary's entries and clips, indexed by phrase."""

    def __init__(
        self,
        vocabulary: Vocabulary,
        dictionary: SignDictionary,
        glosses_by_phrase: Mapping[Phrase, Set[str]],
    ) -> None:
        self._glosses_by_phrase = glosses_by_phrase
        self._entries = {tokenize_phrase(entry.word): entry for entry in vocabulary.entries}
        self._clips = {tokenize_phrase(name): path for name, path in vocabulary.clips.items()}
        overridden = {p for p, entry in self._entries.items() if entry.sign or _is_foreign(entry)}
        self.phrase_index = PhraseIndex(overridden | set(self._clips))
        spelled = {
            p for p in overridden if tokenize_phrase(self._entries[p].sign or "") == ("spell",)
        }
        names = {tokenize_phrase(name): name for name in dictionary.signs}
        self.disabled_signs = {names[phrase] for phrase in spelled & names.keys()}
        """Signs that the site overrides with "spell". They are disabled for synonyms too."""
        self._sign_names = {
            phrase: name for phrase, name in names.items() if name not in self.disabled_signs
        }

    def find_clip(self, start: int, stop: int, name: str) -> Selection | None:
        """Return a selection for the clip called `name` (a word or a gloss), or None."""
        phrase = tokenize_phrase(name)
        clip = self._clips.get(phrase)
        return Selection(start, stop, "clip", "-".join(phrase).upper(), clip=clip) if clip else None

    def select(
        self, tagged_text: TaggedText, start: int, stop: int, phrase: Phrase
    ) -> Selection | None:
        """Return the override for `phrase` at tokens [`start`, `stop`); None on a false match."""
        entry = self._entries.get(phrase)
        is_english = all(self._is_english(tagged_text, index) for index in range(start, stop))
        if is_english and self._is_false_match(tagged_text, start, stop, phrase):
            return None
        if entry and entry.sign:
            return self._resolve_sign_column(tagged_text, start, stop, entry.sign) or Selection(
                # A non-Latin word cannot be fingerspelled, so spell the missing sign's name.
                start,
                stop,
                "spelled",
                entry.sign if fold_to_ascii(entry.word) is None else None,
            )
        return self.find_clip(start, stop, " ".join(phrase)) or Selection(start, stop, "spelled")

    def _is_false_match(
        self, tagged_text: TaggedText, start: int, stop: int, phrase: Phrase
    ) -> bool:
        entry, clip = self._entries.get(phrase), self._clips.get(phrase)
        keys = tuple(token.key for token in tagged_text.tokens[start:stop])
        if keys != phrase and keys in tagged_text.english_rules.senses:
            return True  # The "left" of "turn left" is not a form of "leave".
        if entry and _is_foreign(entry):  # French "pain" is bread, but not in "any pain today".
            return keys != phrase or any(
                self._is_english(tagged_text, index)
                and not self._is_listed_as_foreign(tagged_text.get_key(index))
                for index in (start - 1, stop)
            )
        site_spellings = (
            entry.word if entry and not entry.factory else "",
            clip.stem if clip else "",
        )
        text = " ".join(token.text for token in tagged_text.tokens[start:stop])
        if text.istitle() and text in site_spellings:
            return False  # A name that the site lists, such as Bill or Hope.
        return tagged_text.is_unsignable(start, stop, capital_implies_name=False)

    def _resolve_sign_column(
        self, tagged_text: TaggedText, start: int, stop: int, name: str
    ) -> Selection | None:
        """Resolve the `sign` column value `name`: a clip, number, gloss or word with one sign."""
        phrase = tokenize_phrase(name)
        if phrase == ("spell",):
            return Selection(start, stop, "spelled")
        if clip := self.find_clip(start, stop, name):
            return clip
        tagged_name = TaggedText(name, tagged_text.english_rules)
        if (number := parse_number(tagged_name, 1)) and number.stop == len(tagged_name.tokens) - 1:
            return Selection(start, stop, "number", number.gloss, tuple(number.step_names))
        glosses = self._glosses_by_phrase.get(phrase, set()) - self.disabled_signs
        sign = self._sign_names.get(phrase) or (min(glosses) if len(glosses) == 1 else None)
        if sign is None:
            return None
        return self.find_clip(start, stop, sign) or Selection(
            start, stop, "sign", sign.upper(), (sign,)
        )

    def _is_english(self, tagged_text: TaggedText, index: int) -> bool:
        key = tagged_text.get_key(index)
        if key in BREAKS or tagged_text.tokens[index].is_numeral:
            return False
        return "<unlisted>" not in tagged_text.tags[index] or (key,) in self._glosses_by_phrase

    def _is_listed_as_foreign(self, key: str) -> bool:
        return (key,) in self._entries and _is_foreign(self._entries[key,])


def _is_foreign(entry: Entry) -> bool:
    return entry.language != "en"
