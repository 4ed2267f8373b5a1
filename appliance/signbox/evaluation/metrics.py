"""Accuracy, word error rate and confusions."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import jiwer
from whisper_normalizer.english import EnglishTextNormalizer


@dataclass(frozen=True)
class Metrics:
    """Totals over a test set. The field names are keys of `signbox evaluate --json`."""

    clips: int
    right_clips: int
    words: int
    substitutions: int
    deletions: int
    insertions: int
    confusions: list[tuple[str, str, int]]
    """(reference, hypothesis, count), most frequent first."""

    @property
    def accuracy(self) -> float:
        return self.right_clips / self.clips

    @property
    def word_error_rate(self) -> float:
        return (self.substitutions + self.deletions + self.insertions) / max(self.words, 1)


def compute_metrics(
    reference_texts: Sequence[str], hypothesis_texts: Sequence[str], *, is_free_text: bool
) -> Metrics:
    """Score `hypothesis_texts` against `reference_texts`, ignoring case and punctuation.

    With `is_free_text`, English is also normalized, so that "15" matches "fifteen".
    """
    english_normalizer = EnglishTextNormalizer()

    def normalize_text(text: str) -> str:
        text = unicodedata.normalize("NFKC", text).casefold().replace("’", "'")
        # The English normalizer drops combining marks, which other scripts use for vowels.
        if is_free_text and not any(unicodedata.category(c).startswith("M") for c in text):
            return str(english_normalizer(text)).strip()
        characters = (
            " " if unicodedata.category(c).startswith("P") and c != "'" else c for c in text
        )
        return " ".join("".join(characters).split())

    references = list(map(normalize_text, reference_texts))
    hypotheses = list(map(normalize_text, hypothesis_texts))
    output = jiwer.process_words(references, hypotheses)
    confusions: Counter[tuple[str, str]] = Counter()
    for reference, hypothesis, chunks in zip(
        output.references, output.hypotheses, output.alignments, strict=True
    ):
        confusions.update(
            (
                " ".join(reference[chunk.ref_start_idx : chunk.ref_end_idx]),
                " ".join(hypothesis[chunk.hyp_start_idx : chunk.hyp_end_idx]),
            )
            for chunk in chunks
            if chunk.type != "equal"
        )
    return Metrics(
        clips=len(references),
        right_clips=sum(a == b for a, b in zip(references, hypotheses, strict=True)),
        words=sum(map(len, output.references)),
        substitutions=output.substitutions,
        deletions=output.deletions,
        insertions=output.insertions,
        confusions=[(*pair, count) for pair, count in confusions.most_common()],
    )
