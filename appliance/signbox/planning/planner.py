"""The planner, which converts text to a `Plan`."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from signbox.core.errors import UserError
from signbox.notation.dictionary import SignDictionary
from signbox.notation.steps import NonmanualMarker, Step
from signbox.planning import nonmanual_markers
from signbox.planning.english.rules import load_english_rules
from signbox.planning.english.tagged_text import TaggedText
from signbox.planning.english.tokenizer import Token
from signbox.planning.fingerspelling import ALPHABET, spell_text, spell_token
from signbox.planning.lexical.selection import Selection
from signbox.planning.lexical.selector import Selector
from signbox.planning.numbers.asl_forms import PAUSE
from signbox.planning.plan import Plan, PlanItem, SignSegment, TextSpan
from signbox.planning.uncertainty import filter_uncertain_signs, join_words
from signbox.vocabulary.model import Vocabulary

_KIND_PRIORITY = ("clip", "number", "spelled", "sign", "caption")
"""Joined tokens merge into one item, whose kind is the first of these among them."""


class Planner:
    """Converter from text to sign, number, spelled, clip and caption-only items."""

    def __init__(self, dictionary: SignDictionary, vocabulary: Vocabulary) -> None:
        if missing := [name for name in ALPHABET if name not in dictionary.signs]:
            cause = "".join(f": {problem}" for problem in dictionary.problems[:1])
            raise UserError(f"nothing can be spelled without the sign '{missing[0]}'{cause}")
        self._dictionary = dictionary
        self._english_rules = load_english_rules()
        self._selector = Selector(dictionary, vocabulary, self._english_rules)

    def plan(self, text: str) -> Plan:
        return self.plan_words([(text, False)])

    def plan_words(self, words: Iterable[tuple[str, bool]]) -> Plan:
        """Plan a caption given as (text, is_uncertain) pairs. No uncertain word is signed."""
        caption, uncertain_spans = join_words(words)
        tagged_text = TaggedText(caption, self._english_rules)
        selections = filter_uncertain_signs(
            tagged_text, self._selector.select(tagged_text), uncertain_spans
        )
        groups: list[list[PlanItem]] = []
        for selection, marker in zip(
            selections, nonmanual_markers.assign_markers(tagged_text, selections), strict=True
        ):
            if not (groups and tagged_text.tokens[selection.start].is_joined):
                groups.append([])
            groups[-1].append(
                self._build_item(
                    tagged_text.tokens[selection.start : selection.stop], selection, marker
                )
            )
        return Plan(
            caption, tuple(_merge_items(caption, group) for group in groups), uncertain_spans
        )

    def _build_item(
        self, tokens: Sequence[Token], selection: Selection, marker: NonmanualMarker
    ) -> PlanItem:
        span = (tokens[0].span[0], tokens[-1].span[1])
        kind, gloss = selection.kind, selection.gloss
        if kind == "number":
            segments = self._build_number_segments(selection.step_names, span)
        elif kind == "sign":
            segments = [SignSegment(Step(name), span) for name in selection.step_names]
        elif kind == "caption":
            segments = []
        else:
            token_segments = (
                []
                if kind == "spelled" and gloss
                else [segment for token in tokens for segment in spell_token(token)]
            )
            segments = token_segments or spell_text(gloss or "", span)
        if kind == "spelled":
            letters = (segment.step.name[-1] + " " * segment.step.ends_word for segment in segments)
            kind, gloss = (kind, "".join(letters).strip()) if segments else ("caption", None)
        marked_segments = tuple(
            replace(segment, step=replace(segment.step, marker=marker)) for segment in segments
        )
        return PlanItem("", span, kind, gloss, marked_segments, selection.clip)

    def _build_number_segments(
        self, step_names: Sequence[str], span: TextSpan
    ) -> list[SignSegment]:
        segments = []
        for name, next_name in zip(step_names, [*step_names[1:], PAUSE], strict=True):
            if name in self._dictionary.signs or not name.startswith(("number", PAUSE)):
                segments.append(SignSegment(Step(name, ends_word=next_name == PAUSE), span))
            elif name != PAUSE:
                segments += [
                    segment for word in name.split()[1:] for segment in spell_text(word, span)
                ]
        return segments


def _merge_items(caption: str, items: Sequence[PlanItem]) -> PlanItem:
    span = (items[0].span[0], items[-1].span[1])
    signed_items = [item for item in items if item.kind != "caption"]
    kinds = {item.kind for item in items}
    if (
        len(signed_items) > 1 and "clip" in kinds
    ):  # A clip cannot be merged: use its fallback spelling.
        kinds = kinds - {"clip"} | {"spelled"}
    kind = min(kinds, key=_KIND_PRIORITY.index)
    gloss = " ".join(item.gloss or "" for item in signed_items) or None
    segments = tuple(segment for item in signed_items for segment in item.segments)
    clip = signed_items[0].clip if kind == "clip" else None
    return PlanItem(caption[slice(*span)], span, kind, gloss, segments, clip)
