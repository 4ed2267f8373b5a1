"""Beam search over the decoder, and word timestamps from cross-attention."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from signbox.backends.protocol import FRAME_S, TokenScorer, TokenSequence, TranscribedWord
from signbox.core.arrays import Float32Array
from signbox.core.text_normalization import normalize_letters

_MAX_TOKENS_PER_S = 10  # faster than any speech, so the decoder is in a repetition loop


@dataclass(frozen=True)
class BeamOptions:
    """Pruning limits for beam search."""

    width: int
    score_margin: float
    """A hypothesis is pruned if its log probability is this far below the best."""
    max_next_tokens: int = 6


FREE_TEXT_BEAM = BeamOptions(width=3, score_margin=2.5)


@dataclass(frozen=True)
class Transcript:
    """A token sequence that also represents its variants in case and punctuation."""

    tokens: TokenSequence = ()
    key: str = ""
    """The sequence's letters, digits and spaces, in lowercase."""
    token_scores: tuple[float, ...] = ()
    """The log probability of each token, summed over its variants."""
    score: float = 0.0
    is_complete: bool = False


def run_beam_search(
    scorer: TokenScorer,
    beam: BeamOptions,
    is_allowed_prefix: Callable[[str], bool] | None = None,
) -> list[Transcript]:
    """Return the complete transcripts, best first, or [] if no hypothesis reaches the end token.

    Empty transcripts are excluded: on a single word, the decoder often ranks silence above the
    correct word. `is_allowed_prefix` filters hypotheses by their letters so far.
    """
    active: list[Transcript] = [Transcript()]
    completed: list[Transcript] = []
    for _ in range(8 + int(scorer.frame_count * FRAME_S * _MAX_TOKENS_PER_S)):
        expanded = []
        for parent, prediction in zip(
            active, scorer.predict_next_tokens([t.tokens for t in active]), strict=True
        ):
            next_tokens = list(prediction.top_tokens.items())[: beam.max_next_tokens]
            min_score = next_tokens[0][1] - beam.score_margin - (4 if parent.tokens else 9)
            expanded += _expand_transcript(
                scorer, parent, (item for item in next_tokens if item[1] > min_score)
            )
        expanded = [
            t
            for t in expanded
            if is_allowed_prefix is None or is_allowed_prefix(normalize_letters(t.key))
        ]
        expanded = _merge_transcripts(expanded)[: beam.width]
        completed = _merge_transcripts(completed + [t for t in expanded if t.is_complete])
        threshold = (
            max((t.score for t in expanded[:1] + completed[:1]), default=0.0) - beam.score_margin
        )
        active = [t for t in expanded if not t.is_complete and t.score > threshold]
        if not active:
            break
    return completed


def _expand_transcript(
    scorer: TokenScorer, parent: Transcript, next_tokens: Iterable[tuple[int, float]]
) -> list[Transcript]:
    variants: dict[tuple[str, bool], tuple[int, float]] = {}
    end_token = scorer.tokenizer.end_token
    for token, score in next_tokens:
        if token == end_token and normalize_letters(parent.key):
            key = "", True
        elif end_token < token < len(scorer.tokenizer.pieces):
            piece = scorer.tokenizer.pieces[token].lower()
            key = "".join(c for c in piece if c.isalnum() or c in " '"), False
        else:
            continue
        best_token, total = variants.get(key, (token, -math.inf))
        variants[key] = best_token, float(np.logaddexp(total, score))
    return [
        Transcript(
            parent.tokens + (() if is_complete else (token,)),
            parent.key + text,
            parent.token_scores + (() if is_complete else (score,)),
            parent.score + score,
            is_complete,
        )
        for (text, is_complete), (token, score) in variants.items()
    ]


def _merge_transcripts(transcripts: list[Transcript]) -> list[Transcript]:
    """Merge `transcripts` with equal `key` and `is_complete`, and sort by descending score."""
    merged: dict[tuple[str, bool], Transcript] = {}
    for transcript in sorted(transcripts, key=lambda t: -t.score):
        key = transcript.key, transcript.is_complete
        if best := merged.get(key):
            score = float(np.logaddexp(best.score, transcript.score))
            transcript = Transcript(
                best.tokens, best.key, best.token_scores, score, best.is_complete
            )
        merged[key] = transcript
    return sorted(merged.values(), key=lambda t: -t.score)


@dataclass(frozen=True)
class DecodedWord:
    """A word of a transcript, with its punctuation, and the indices of its tokens."""

    word: TranscribedWord
    tokens: range


def split_timed_words(
    scorer: TokenScorer, transcript: Transcript, span: tuple[float, float]
) -> list[DecodedWord]:
    """Return the words of `transcript`, timed by cross-attention and clamped to `span`."""
    sequence, tokenizer = transcript.tokens, scorer.tokenizer
    pieces = [tokenizer.pieces[token] for token in sequence]
    spoken_indices = [n for n, piece in enumerate(pieces) if normalize_letters(piece)]
    starts = [0]
    for n in range(spoken_indices[0] + 1, spoken_indices[-1] + 1):
        if pieces[n].startswith(" ") and any(starts[-1] <= m < n for m in spoken_indices):
            starts.append(n)
    ranges = [range(a, b) for a, b in zip(starts, [*starts[1:], len(sequence)], strict=True)]
    spoken_by_word = [[n for n in tokens if n in spoken_indices] for tokens in ranges]
    times = compute_word_times(scorer, sequence, spoken_by_word, span)
    texts = [tokenizer.decode(sequence[tokens.start : tokens.stop]).strip() for tokens in ranges]
    for n in range(1, len(texts)):
        if re.fullmatch(r"[^.]+[.?!]", texts[n - 1]):  # the decoder often omits the capital
            texts[n] = texts[n][:1].upper() + texts[n][1:]
    return [
        DecodedWord(
            TranscribedWord(
                texts[n],
                times[n],
                times[n + 1],
                math.exp(sum(transcript.token_scores[m] for m in spoken_by_word[n])),
            ),
            tokens,
        )
        for n, tokens in enumerate(ranges)
    ]


def compute_word_times(
    scorer: TokenScorer,
    sequence: TokenSequence,
    words: Sequence[Sequence[int]],
    span: tuple[float, float],
) -> list[float]:
    """Return each word's start time, then the last word's end time, clamped to `span`.

    `words` holds each word's token indices into `sequence`.
    """
    attention = scorer.get_attention(sequence)
    boundaries = _find_word_boundaries(
        np.array([attention[list(tokens)].sum(axis=0) for tokens in words])
    )
    return [min(max(frame * FRAME_S, span[0]), span[1]) for frame in (0, *boundaries, math.inf)]


def _find_word_boundaries(attention: Float32Array) -> list[int]:
    """Return ordered boundary frames that maximize the `attention` within each word's segment."""
    # A small bias assigns frames with no attention to the earlier word.
    cumulative = np.cumsum(attention - 1e-3 * np.arange(len(attention))[:, None], axis=1)
    best, transitions = cumulative[0], []
    for row in cumulative[1:]:
        transitions.append(best - row)
        best = np.maximum.accumulate(transitions[-1]) + row
    boundaries = [attention.shape[1]]
    for transition in reversed(transitions):
        boundaries.append(int(transition[: max(boundaries[-1], 1)].argmax()))
    return [frame + 1 for frame in boundaries[:0:-1]]
