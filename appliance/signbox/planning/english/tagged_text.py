"""A tokenized caption with the tags that rules match against."""

import re

from signbox.planning.english.patterns import Tags, match_pattern
from signbox.planning.english.rules import EnglishRules, evaluate_rules
from signbox.planning.english.token_repairs import repair_tokens
from signbox.planning.english.tokenizer import BREAKS, SENTENCE_ENDS, Token, tokenize_caption

_MIN_STYLED_WORDS = 2
"""Word count from which capitals on every word are treated as a style, not as names."""


class TaggedText:
    """The `tokens` of a caption and their `tags`, as parallel lists."""

    def __init__(self, caption: str, english_rules: EnglishRules) -> None:
        self.english_rules = english_rules
        self.tokens = repair_tokens(tokenize_caption(caption), english_rules)
        word_texts = [token.text for token in self.tokens if token.text[:1].isalpha()]
        is_styled = len(word_texts) >= _MIN_STYLED_WORDS and not any(
            text.islower() for text in word_texts
        )
        self._has_title_case = any(text.istitle() for text in word_texts)
        self.tags = [self._compute_tags(index, is_styled) for index in range(len(self.tokens))]
        self._idiom_ranges = self._find_idioms()

    def get_key(self, index: int) -> str:
        """Return the key of token `index`, or "." if `index` is out of range."""
        return self.tokens[index].key if 0 <= index < len(self.tokens) else "."

    def matches_cue(self, name: str, start: int, stop: int) -> bool:
        return self.english_rules.matches_cue(name, self.tags, start, stop)

    def is_unsignable(self, start: int, stop: int, capital_implies_name: bool = True) -> bool:
        """Return whether tokens [`start`, `stop`) must not be signed as a unit.

        This is true if they are only part of an idiom or compound, or a class rule gives "spell".
        """
        return (
            self._is_partial_idiom(start, stop)
            or any(map(self._is_inside_compound, (start, stop)))
            or any(
                self._is_spelled_by_class(index, capital_implies_name)
                for index in range(start, stop)
            )
        )

    def _is_partial_idiom(self, start: int, stop: int) -> bool:
        return any(
            first < start or last >= stop
            for index in range(start, stop)
            for first, last in self._idiom_ranges.get(index, ())
            if "<article>" not in self.tags[index]
        )

    def _is_inside_compound(self, boundary_index: int) -> bool:
        left, right = self.tokens[boundary_index - 1], self.tokens[boundary_index]
        return (
            right.is_joined
            and left.span != right.span
            and not self.matches_cue("separable", boundary_index, boundary_index)
        )

    def _is_spelled_by_class(self, index: int, capital_implies_name: bool) -> bool:
        classes = {tag for tag in self.tags[index] if tag.startswith("<")}
        if not capital_implies_name and "<name>" not in classes:
            classes.discard("<proper>")
        rules = (self.english_rules.senses.get((name,), ()) for name in classes)
        return any(
            evaluate_rules(class_rules, self.tags, index, index + 1) == "spell"
            for class_rules in rules
        )

    def _compute_tags(self, index: int, is_styled: bool) -> Tags:
        token = self.tokens[index]
        tags = self.english_rules.get_tags(token.key)
        if token.key in BREAKS:
            return tags
        if token.is_numeral:
            return frozenset({token.key, "<word>", "<number>", "<numeral>"})
        is_common = self._has_title_case and token.text.islower()
        orthographic_tags = _get_orthographic_tags(token, tags, self.get_key(index - 1), is_styled)
        return tags.union(["<word>"], ["<common>"] * is_common, orthographic_tags)

    def _find_idioms(self) -> dict[int, list[tuple[int, int]]]:
        """Map each idiom token's index to the (first, last) indices of the idioms containing it."""
        idiom_ranges: dict[int, list[tuple[int, int]]] = {}
        for index, tags in enumerate(self.tags):
            for tag in tags:
                for idiom in self.english_rules.idioms.get(tag, ()):
                    matched_indices = match_pattern(idiom, self.tags, index) or []
                    for matched_index in matched_indices:
                        idiom_ranges.setdefault(matched_index, []).append(
                            (matched_indices[0], matched_indices[-1])
                        )
        return idiom_ranges


def _get_orthographic_tags(
    token: Token, tags: Tags, previous_key: str, is_styled: bool
) -> list[str]:
    """Return the classes implied by the spelling and capitalization of `token`."""
    orthographic_tags = ["<letter>"] if len(token.key) == 1 and token.key.isalpha() else []
    if re.fullmatch(r".{2,}[^e]ed", token.key):
        orthographic_tags.append("<ed>")
    text = token.text
    if text.isupper() and not is_styled and (len(text) > 1 or previous_key not in SENTENCE_ENDS):
        orthographic_tags.append("<capitals>")
    elif text[:1].isupper() and not text.isupper():
        orthographic_tags.append("<capital>")
        if previous_key not in SENTENCE_ENDS and ("<name>" if is_styled else token.key) in tags:
            orthographic_tags.append("<proper>")
    return orthographic_tags
