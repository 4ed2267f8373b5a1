"""Parser and matcher for the context patterns in signs/english/."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

Tags = frozenset[str]
"""The tags of one token: its key, its base forms, and classes such as "<noun>"."""

EXACT_FORM_PREFIX = "="
"""Prefix of the tag for a token's exact form: "closed" has "=closed" but not "=close"."""
_MAX_GAP_WORDS = 4
_NEAR_WINDOW_WORDS = 8


@dataclass(frozen=True, slots=True)
class PatternElement:
    """One element of a pattern: "a|b", "!a|b" (negated), "a|b?" (optional) or "..." (gap)."""

    alternatives: frozenset[str]
    is_negated: bool = False
    is_optional: bool = False

    def matches(self, tags: Tags) -> bool:
        return self.alternatives.isdisjoint(tags) == self.is_negated


@cache
def parse_pattern(text: str) -> tuple[PatternElement, ...]:
    elements = []
    for term in text.split():
        if term == "...":
            elements += [
                PatternElement(frozenset({"<break>"}), is_negated=True, is_optional=True)
            ] * _MAX_GAP_WORDS
        else:
            alternatives = frozenset(term.strip("!?").split("|"))
            alternatives = frozenset(
                "<break>" if alternative == "." else alternative for alternative in alternatives
            )
            elements.append(PatternElement(alternatives, term.startswith("!"), term.endswith("?")))
    return tuple(elements)


def match_pattern(
    elements: Sequence[PatternElement], token_tags: Sequence[Tags], index: int, step: int = 1
) -> list[int] | None:
    """Match `elements` against `token_tags` from `index`, in direction `step`.

    Return the indices matched by a literal word rather than a class, or None if there is no match.
    """
    if not elements:
        return []
    element = elements[0]
    if (
        element.is_optional
        and (remaining_indices := match_pattern(elements[1:], token_tags, index, step)) is not None
    ):
        return remaining_indices
    if not (0 <= index < len(token_tags) and element.matches(token_tags[index])):
        return None
    remaining_indices = match_pattern(elements[1:], token_tags, index + step, step)
    if remaining_indices is not None and any(
        tag[0] != "<" for tag in element.alternatives & token_tags[index]
    ):
        return [index, *remaining_indices]
    return remaining_indices


@dataclass(frozen=True, slots=True)
class ContextPattern:
    """The required context of a token: "turn _", "_ side" or "near doctor|nurse"."""

    before: tuple[PatternElement, ...] = ()
    """Nearest first."""
    after: tuple[PatternElement, ...] = ()
    target: PatternElement | None = None
    """A constraint on the token itself, as in "_<plural>" or "_closed"."""
    near: PatternElement | None = None

    def matches(self, token_tags: Sequence[Tags], start: int, stop: int) -> bool:
        if self.near:
            return any(
                self.near.matches(tags) for tags in _get_neighbour_tags(token_tags, start, stop)
            )
        return (
            (self.target is None or self.target.matches(token_tags[start]))
            and match_pattern(self.after, token_tags, stop) is not None
            and match_pattern(self.before, token_tags, start - 1, -1) is not None
        )


def parse_context(text: str) -> ContextPattern:
    terms = text.split()
    if len(terms) == 2 and terms[0] == "near" and "_" not in text:
        return ContextPattern(near=parse_pattern(terms[1])[0])
    if text.count("_") != 1:
        raise ValueError(f'"{text.strip()}" needs one _ to stand for the word')
    before, _, rest = text.partition("_")
    target, _, after = rest.partition(" ")
    target = re.sub(r"(?<![^!|])(?=\w)", EXACT_FORM_PREFIX, target)
    return ContextPattern(parse_pattern(before)[::-1], parse_pattern(after), *parse_pattern(target))


def _get_neighbour_tags(token_tags: Sequence[Tags], start: int, stop: int) -> list[Tags]:
    neighbour_tags = []
    for side in (
        token_tags[max(start - _NEAR_WINDOW_WORDS, 0) : start][::-1],
        token_tags[stop : stop + _NEAR_WINDOW_WORDS],
    ):
        for tags in side:
            if "<stop>" in tags:
                break
            neighbour_tags.append(tags)
    return neighbour_tags
