"""The edits of a transcript that would change a number or a negation, scored on the phones."""

import functools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from signbox.planning.english.number_words import ORDINALS, SCALES, VALUES
from signbox.recognition.phonetic.aligned_text import AlignedText
from signbox.recognition.phonetic.pronunciation import load_pronunciations

NUMBER_VALUES = {**VALUES, **ORDINALS, **SCALES, "oh": 0, "o": 0, "point": -1}
_CARDINALS = (*VALUES, "oh", "hundred", "thousand")
_REGULAR_AUXILIARIES = "do does did is are was were has have had could should would must need might"
_AFFIRMATIVE_BY_NEGATION = {
    **{f"{verb}n't": verb for verb in _REGULAR_AUXILIARIES.split()},
    "can't": "can",
    "cannot": "can",
    "won't": "will",
    "ain't": "is",
    **dict.fromkeys(("no", "not", "never"), ""),
}
NEGATIONS = frozenset(_AFFIRMATIVE_BY_NEGATION)
AUXILIARIES = frozenset(_AFFIRMATIVE_BY_NEGATION.values()) - {""}
_REDUCED_WORDS = ("been", "an", "it", "in")
"""After an auxiliary, these words sound like "n't"."""
_MAX_COMPETITORS = 2


class CompetingEdit(NamedTuple):
    """A replacement for a range of spoken words."""

    log_ratio: float
    """The log ratio of the edit's phone likelihood to the transcript's."""
    spoken_indices: range
    text: str


def find_number_competitors(aligned: AlignedText, index: int) -> list[CompetingEdit]:
    """Return the likeliest edits at spoken word `index` that change the digits, best first."""
    word = aligned.spoken_words[index].text
    value = NUMBER_VALUES.get(word)
    pool = ORDINALS if word in ORDINALS else _CARDINALS
    edits = [other for other in pool if NUMBER_VALUES[other] != value]
    if value is not None:
        edits += ["", *(f"{word} {other}" for other in _CARDINALS)]
        edits += [f"{other} {word}" for other in _CARDINALS]
    return _rank_edits(aligned, range(index, index + 1), edits)


def find_negation_competitors(aligned: AlignedText, index: int) -> list[CompetingEdit]:
    """Return the likeliest edits at spoken word `index` that add or remove a negation."""
    word, indices = aligned.spoken_words[index].text, range(index, index + 1)
    if word in NEGATIONS:
        return _rank_edits(aligned, indices, _list_affirmatives(word))
    competitors = _rank_edits(aligned, indices, [*NEGATIONS, *_insert_negations(word)])
    following = aligned.spoken_words[index + 1 : index + 2]
    if word in AUXILIARIES and following:
        negated = [key for key, verb in _AFFIRMATIVE_BY_NEGATION.items() if verb == word]
        if following[0].text in NEGATIONS:
            return []  # "do not" is checked at "not"
        competitors += _rank_edits(aligned, range(index, index + 2), negated)
    return sorted(competitors, key=lambda competitor: -competitor.log_ratio)[:_MAX_COMPETITORS]


def _insert_negations(word: str) -> Iterator[str]:
    yield from (f"{word} {negation}" for negation in ("not", "never"))
    yield from (f"{negation} {word}" for negation in ("no", "not", "don't"))


@functools.cache
def _list_affirmatives(negation: str) -> list[str]:
    table, verb = load_pronunciations(), _AFFIRMATIVE_BY_NEGATION[negation]
    neighbors = process.extract(
        table[negation], table, scorer=Levenshtein.distance, score_cutoff=1, limit=None
    )
    words = [word for _, distance, word in neighbors if distance and word not in NEGATIONS]
    return [verb, *words, *(f"{verb} {reduced}" for reduced in _REDUCED_WORDS if verb)]


def _rank_edits(aligned: AlignedText, indices: range, edits: Iterable[str]) -> list[CompetingEdit]:
    words = aligned.spoken_words[indices.start : indices.stop]
    phones = range(words[0].phones.start, words[-1].phones.stop)
    aligned_phones = {
        word.text: aligned.phones[word.phones.start : word.phones.stop] for word in words
    }
    table, texts = load_pronunciations(), sorted(edits)
    replacements = [
        "".join(aligned_phones.get(w) or table[w] for w in text.split()) for text in texts
    ]
    ratios = aligned.score_edits(phones, replacements).tolist()
    original = aligned.phones[phones.start : phones.stop]
    competitors = [
        CompetingEdit(ratio, indices, text)
        for ratio, text, replacement in zip(ratios, texts, replacements, strict=True)
        if replacement != original  # phone scores cannot distinguish homophones
    ]
    return sorted(competitors, key=lambda competitor: -competitor.log_ratio)[:_MAX_COMPETITORS]
