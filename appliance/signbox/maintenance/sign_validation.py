"""Warnings for unresolved `sign` cells and for unused clips."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from signbox.core.suggestions import format_suggestion
from signbox.vocabulary.model import Vocabulary
from signbox.vocabulary.normalization import make_key

if TYPE_CHECKING:
    from signbox.notation.dictionary import SignDictionary
    from signbox.planning.planner import Planner


def check_signs(vocabulary: Vocabulary, locations: Mapping[str, str]) -> Iterator[str]:
    """Yield warnings for all clips, and for the words that `locations` maps to their rows."""
    from signbox.notation.dictionary import load_dictionary
    from signbox.planning.planner import Planner  # slow to import

    entries = [
        e for e in vocabulary.entries if e.word in locations and e.sign not in (None, "spell")
    ]
    if not (entries or vocabulary.clips):
        return
    dictionary = load_dictionary()
    planner = Planner(dictionary, vocabulary)
    names = {*map(make_key, dictionary.signs), *map(make_key, vocabulary.clips)}
    for entry in entries:
        # Resolve through the planner, since `sign` may also be a word or a number.
        if {item.kind for item in planner.plan(entry.word).items} <= {"spelled", "caption"}:
            hint = format_suggestion(make_key(entry.sign or ""), names)
            yield f"{locations[entry.word]}: no sign or clip is called '{entry.sign}'{hint}"
    if vocabulary.clips:
        yield from _check_unused_clips(vocabulary, planner, _list_known_words(dictionary))


def _list_known_words(dictionary: "SignDictionary") -> set[str]:
    """Return the English words and small numbers that the planner has a sign or a rule for."""
    from signbox.planning.english.rules import load_english_rules
    from signbox.planning.english.tokenizer import tokenize_phrase

    english = load_english_rules()
    phrases = [
        *dictionary.signs,
        *(word for sign in dictionary.list_glosses() for word in sign.words),
    ]
    return {*english.classes, *english.bases, *map(str, range(1001))}.union(
        *map(tokenize_phrase, phrases), *english.senses
    )


def _check_unused_clips(
    vocabulary: Vocabulary, planner: "Planner", known_words: set[str]
) -> Iterator[str]:
    """Yield a warning per unused clip. A clip named for a gloss or `known_words` needs no row."""
    from signbox.planning.english.tokenizer import tokenize_phrase

    entries = {tokenize_phrase(entry.word): entry for entry in vocabulary.entries}
    unused = set(vocabulary.clips.values())
    for word in (entry.word for entry in vocabulary.entries if entry.sign):
        unused -= {item.clip for item in planner.plan(word).items}
    for name, path in vocabulary.clips.items():
        words = tokenize_phrase(name)
        if entry := entries.get(words):
            is_used = not entry.sign
        else:
            is_used = bool(words) and known_words.issuperset(words)
        if is_used:
            unused.discard(path)
    for path in sorted(unused):
        if entry := entries.get(tokenize_phrase(path.stem)):
            cause = f"the sign for '{entry.word}' is set to '{entry.sign}'"
        else:
            hint = format_suggestion(
                make_key(path.stem), (make_key(entry.word) for entry in vocabulary.entries)
            )
            cause = f"it is shown only if someone says '{path.stem}'{hint}"
        yield f"signs/{path.name}: no word in the list uses this clip; {cause}"
