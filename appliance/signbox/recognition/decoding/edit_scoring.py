"""Decoder scoring of word edits to a transcript."""

from collections.abc import Sequence
from dataclasses import dataclass

from signbox.recognition.utterance import Utterance

_CONTEXT_TOKEN_COUNT = 2
"""Tokens after an edit are scored too; otherwise a prefix would outscore the longer word."""
PUNCTUATION = '.,!?;:"“”'


@dataclass(frozen=True)
class Edit:
    """Replacement text for a range of the transcript's words."""

    words: range
    text: str


def get_trailing_marks(text: str) -> str:
    """Return the trailing punctuation and possessive of `text`, which an edit preserves."""
    return text[len(text.rstrip(PUNCTUATION).removesuffix("'s")) :]


def score_edits(utterance: Utterance, edits: Sequence[Edit]) -> list[float]:
    """Return the log odds of each edited transcript against the original, in one decoder pass."""
    decoded_words, tokens = utterance.decoded_words, utterance.transcripts[0].tokens
    prefixes = []
    for edit in edits:
        first, last = decoded_words[edit.words[0]], decoded_words[edit.words[-1]]
        context_tokens = (*tokens, utterance.model.tokenizer.end_token)[last.tokens.stop :][
            :_CONTEXT_TOKEN_COUNT
        ]
        edited_tokens = utterance.model.tokenizer.encode(
            edit.text + get_trailing_marks(last.word.text)
        )
        prefixes += [
            tokens[: first.tokens.start] + edited_tokens + context_tokens,
            tokens[: last.tokens.stop] + context_tokens,
        ]
    scores = utterance.scorer.score_prefixes(prefixes)
    return [edited - original for edited, original in zip(scores[::2], scores[1::2], strict=True)]
