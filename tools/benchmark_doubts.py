"""Count confusions between similar numbers and negations: benchmark_doubts.py SPEECH.

The speech datasets have few such pairs, so most trials are synthetic voices in real noise. The last
output line uses real speakers: the "connected" strings that contain a number from 13 to 90.
"""

import re
import sys
from collections import Counter
from pathlib import Path

from datasets import piper
from datasets.recognition_tasks import Corpus, Trial
from signbox.backends.registry import load_best_model
from signbox.recognition.recognizer import Recognizer
from signbox.recognition.templates.spelling_variants import convert_to_numerals, make_comparison_key
from signbox.vocabulary.storage.store import load_factory_vocabulary

TEENS = ("thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen")
TENS = ("thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
NUMBER_PAIRS = [
    (f"That will be {a} dollars.", f"That will be {b} dollars.")
    for a, b in zip(TEENS, TENS, strict=True)
]
NEGATION_PAIRS = [
    ("You can take it with food.", "You can't take it with food."),
    ("You can drive today.", "You can't drive today."),
    ("It is now ready.", "It is not ready."),
    ("We do need your card.", "We don't need your card."),
]


def summarize_outcomes(recognizer: Recognizer, cases: list[tuple[Trial, str]]) -> str:
    """Return the outcome counts for `cases`, which are (trial, confusable text) pairs."""
    counts: Counter[str] = Counter()
    for trial, confusable_text in cases:
        result = recognizer.recognize(trial.load_speech())
        if result.rejection_reason:
            counts["asked again"] += 1
        else:
            hypothesis = extract_digits_and_negation(result.text)
            counts[
                "right"
                if hypothesis == extract_digits_and_negation(trial.text)
                else "swapped"
                if hypothesis == extract_digits_and_negation(confusable_text)
                else "other"
            ] += 1
    return f"{len(cases)} clips: " + ", ".join(
        f"{count} {outcome}" for outcome, count in counts.most_common()
    )


def extract_digits_and_negation(text: str) -> tuple[str, bool]:
    """Return the digits in `text`, and whether `text` contains a negation."""
    normalized = re.sub(r"\boh\b", "zero", re.sub(r"\bo\b", "", text))  # "o" is the letter
    digits = re.sub(r"\D", "", make_comparison_key(convert_to_numerals(normalized)))
    return digits, bool(re.search(r"n't|not\b", text))


def main() -> None:
    corpus = Corpus(Path(sys.argv[1]), "aside")
    recognizer = Recognizer(load_factory_vocabulary(), load_best_model())
    for name, pairs in (("numbers", NUMBER_PAIRS), ("negations", NEGATION_PAIRS)):
        ordered_pairs = [
            (text, confusable_text)
            for pair in pairs
            for text, confusable_text in (pair, pair[::-1])
        ]
        for snr_db in (40, 10):
            cases = [
                (
                    Trial(
                        piper.synthesize_file(text, voice),
                        text,
                        voice,
                        corpus.directory / "noise/cafe.flac",
                        snr_db,
                    ),
                    confusable_text,
                )
                for text, confusable_text in ordered_pairs
                for voice in piper.VOICES
            ]
            print(
                f"{name}, synthetic, babble {snr_db} dB under; "
                f"{summarize_outcomes(recognizer, cases)}"
            )
    confusable_words = dict(zip(TEENS + TENS, TENS + TEENS, strict=True))
    real_cases = [
        (trial, " ".join(confusable_words.get(word, word) for word in trial.text.split()))
        for trial in corpus.list_trials("connected")
        if confusable_words.keys() & trial.text.split()
    ]
    print(f"numbers, people; {summarize_outcomes(recognizer, real_cases)}")


if __name__ == "__main__":
    main()
