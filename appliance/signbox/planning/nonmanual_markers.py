"""Non-manual markers (eyebrows and head) for questions and negation."""

from collections.abc import Sequence

from signbox.notation.steps import NonmanualMarker
from signbox.planning.english.tagged_text import TaggedText
from signbox.planning.english.tokenizer import BREAKS, SENTENCE_ENDS
from signbox.planning.lexical.selection import Selection

_MAX_WH_PHRASE_WORDS = 4


def assign_markers(
    tagged_text: TaggedText, selections: Sequence[Selection]
) -> list[NonmanualMarker]:
    """Return the non-manual marker for each of `selections`.

    The negation marker covers the negative and the negated word, or several joined by "or". In
    unpunctuated text, a wider scope would also negate the next sentence.
    """
    question_markers = _mark_questions(tagged_text)
    markers = []
    negated_index = None
    for selection in selections:
        indices = range(selection.start, selection.stop)
        is_negated = selection.start == negated_index
        is_negative = selection.kind != "caption" and any(
            "<negative>" in tagged_text.tags[index]
            and not tagged_text.matches_cue("no denial", index, index + 1)
            for index in indices
        )
        markers.append(
            NonmanualMarker.NEGATION
            if is_negative or is_negated
            else question_markers[selection.start]
        )
        negates_next = is_negative and tagged_text.get_key(selection.stop - 1) in ("not", "never")
        is_disjunction = "or" in (
            tagged_text.get_key(selection.start),
            tagged_text.get_key(selection.stop),
        )
        if negates_next or (is_negated and (selection.kind == "caption" or is_disjunction)):
            negated_index = selection.stop
    return markers


def _mark_questions(tagged_text: TaggedText) -> list[NonmanualMarker]:
    markers = [NonmanualMarker.STATEMENT] * len(tagged_text.tokens)
    start = 1
    for stop, token in enumerate(tagged_text.tokens):
        if stop and token.key in SENTENCE_ENDS:
            markers[start:stop] = _mark_sentence(tagged_text, start, stop)
            start = stop + 1
    return markers


def _mark_sentence(tagged_text: TaggedText, start: int, stop: int) -> list[NonmanualMarker]:
    """Return the marker of each token in the sentence [`start`, `stop`).

    A question extends from its opening words to the next question or the end of the sentence.
    """
    markers = []
    marker = NonmanualMarker.STATEMENT
    wh_word_index = None
    last_clause_start = start
    for index in range(start, stop):
        tags = tagged_text.tags[index]
        if tagged_text.get_key(index) in BREAKS:
            wh_word_index = None
            if not tagged_text.matches_cue("afterthought", index, index + 1):
                last_clause_start = index + 1
        elif "<wh>" in tags and tagged_text.matches_cue("wh question", index, index + 1):
            marker, wh_word_index = NonmanualMarker.WH_QUESTION, index
        elif wh_word_index is not None and index - wh_word_index <= _MAX_WH_PHRASE_WORDS:
            pass  # The "do you" of "how many stamps do you want" starts no new question.
        elif "<auxiliary>" in tags and tagged_text.matches_cue("yes no question", index, index + 1):
            marker = NonmanualMarker.YES_NO_QUESTION
        markers.append(marker)
    if tagged_text.get_key(stop) == "?" and marker is NonmanualMarker.STATEMENT:
        is_wh_question = any(
            "<wh>" in tagged_text.tags[index]
            and tagged_text.matches_cue("short wh question", index, index + 1)
            for index in range(last_clause_start, stop)
        )
        question_marker = (
            NonmanualMarker.WH_QUESTION if is_wh_question else NonmanualMarker.YES_NO_QUESTION
        )
        markers[last_clause_start - start :] = [question_marker] * (stop - last_clause_start)
    return markers
