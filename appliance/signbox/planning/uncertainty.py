"""Suppression of signs for uncertain words and for sentences with gaps."""

import itertools
import unicodedata
from collections.abc import Iterable, Sequence

from signbox.planning.english.tagged_text import TaggedText
from signbox.planning.english.tokenizer import SENTENCE_ENDS
from signbox.planning.lexical.selection import Selection
from signbox.planning.plan import GAP, TextSpan


def join_words(words: Iterable[tuple[str, bool]]) -> tuple[str, tuple[TextSpan, ...]]:
    """Return the caption for (text, is_uncertain) pairs, and the spans of the uncertain runs."""
    caption, spans = "", []
    for is_uncertain, run in itertools.groupby(words, key=lambda word: word[1]):
        text = " ".join(unicodedata.normalize("NFC", " ".join(text for text, _ in run)).split())
        caption = f"{caption} {text}".strip()
        if is_uncertain:
            spans.append((len(caption) - len(text), len(caption)))
    return caption, tuple(spans)


def annotate_caption(caption: str, uncertain_spans: Sequence[TextSpan]) -> str:
    """Return `caption` with each uncertain run as "(words?)", for plain-text displays."""
    for start, end in reversed(uncertain_spans):
        words = caption[start:end].rstrip(".,?!")
        caption = f"{caption[:start]}({words}?){caption[start + len(words) :]}"
    return caption


def has_overlap(span: TextSpan, others: Sequence[TextSpan]) -> bool:
    return any(start < span[1] and span[0] < end for start, end in others)


def filter_uncertain_signs(
    tagged_text: TaggedText, selections: Sequence[Selection], uncertain_spans: Sequence[TextSpan]
) -> list[Selection]:
    """Return `selections` with uncertain words spelled and unreliable sentences caption-only.

    A sentence is unreliable if it has a gap, an uncertain number or negation, or more uncertain
    items than confident ones: signing the rest could state the opposite of what was said.
    """
    uncertain_indices = {
        index
        for index, token in enumerate(tagged_text.tokens)
        if has_overlap(token.span, uncertain_spans)
    }
    sentence_ids = list(
        itertools.accumulate(token.key in SENTENCE_ENDS for token in tagged_text.tokens)
    )
    result = []
    for _, group in itertools.groupby(
        selections, key=lambda selection: sentence_ids[selection.start]
    ):
        sentence = list(group)
        uncertain = [c for c in sentence if uncertain_indices.intersection(range(c.start, c.stop))]
        is_unreliable = (
            any(tagged_text.get_key(selection.start) == GAP for selection in sentence)
            or any(_is_critical(tagged_text, selection) for selection in uncertain)
            or len(uncertain) > max(len(sentence) / 2, 1)
        )
        for selection in sentence:
            if is_unreliable:
                result.append(Selection(selection.start, selection.stop, "caption"))
            elif selection in uncertain and selection.kind != "caption":
                result.append(Selection(selection.start, selection.stop, "spelled"))
            else:
                result.append(selection)
    return result


def _is_critical(tagged_text: TaggedText, selection: Selection) -> bool:
    token_tags = tagged_text.tags[selection.start : selection.stop]
    return selection.kind == "number" or any("<negative>" in tags for tags in token_tags)
