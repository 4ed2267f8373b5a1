"""Moonshine's tokenizer: SentencePiece byte-pair encoding, with byte fallback for rare characters.

The `tokenizers` library returns the same sequences but uses 28 MB, too much for a Zero 2 W.
"""

import itertools
from collections.abc import Sequence

from signbox.backends.protocol import TokenSequence

START_TOKEN, END_TOKEN = 1, 2
_BYTE_TOKENS = range(3, 3 + 256)


class MoonshineTokenizer:
    """A BPE tokenizer. `pieces` holds each token's text, with a leading space if word-initial."""

    end_token = END_TOKEN

    def __init__(self, pieces: Sequence[str]) -> None:
        self.pieces = pieces
        self.tokens = {piece: token for token, piece in enumerate(pieces) if piece}

    def encode(self, text: str) -> TokenSequence:
        return tuple(token for word in text.split() for token in self._encode_word(f" {word}"))

    def decode(self, sequence: TokenSequence) -> str:
        parts = (
            bytes([_BYTE_TOKENS.index(token)])
            if token in _BYTE_TOKENS
            else self.pieces[token].encode()
            for token in sequence
        )
        return b"".join(parts).decode(errors="replace")

    def _encode_word(self, word: str) -> list[int]:
        """Apply BPE merges to `word`, lowest token ID first: IDs follow the learned merge order."""
        parts, tokens = list(word), self.tokens
        while merges := [
            (tokens[left + right], index)
            for index, (left, right) in enumerate(itertools.pairwise(parts))
            if left + right in tokens
        ]:
            token, index = min(merges)
            parts[index : index + 2] = [self.pieces[token]]
        return [
            token
            for part in parts
            for token in (
                [tokens[part]] if part in tokens else [_BYTE_TOKENS[b] for b in part.encode()]
            )
        ]


def parse_pieces(token_by_piece: dict[str, int]) -> list[str]:
    """Return each token's text from tokenizer.json's vocabulary: "" for special and byte tokens."""
    return [
        piece.replace("▁", " ") if token_by_piece[piece] >= _BYTE_TOKENS.stop else ""
        for piece in sorted(token_by_piece, key=token_by_piece.__getitem__)
    ]
