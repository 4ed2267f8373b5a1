"""Write models/pronunciations.tsv: make_pronunciations.py SENTENCES.tsv.gz.

The table has espeak-ng's phones for the words that recur in the file's `text` column and for the
factory vocabulary. It avoids running espeak-ng on each press, and distinguishes common words from
the decoder's hypotheses for a name.
"""

import csv
import gzip
import re
import string
import sys
from collections import Counter
from itertools import batched
from pathlib import Path

from signbox.recognition.phonetic.pronunciation import (
    PRONUNCIATIONS_FILE,
    generate_phones,
    split_words,
)
from signbox.recognition.verification.near_misses import NEGATIONS, NUMBER_VALUES
from signbox.vocabulary.storage.store import load_factory_vocabulary

MIN_WORD_COUNT = 2
# Words that espeak-ng mispronounces in isolation.
CORRECTIONS = {"ay": "e", "a": "ə", "st": "stɹit", "mhm": "mhm", "hmm": "hm"}
EXTRA_WORDS = {*string.ascii_lowercase, *NUMBER_VALUES, *NEGATIONS, "ay", "shan't"}


def read_sentences(path: Path) -> list[str]:
    with gzip.open(path, "rt", encoding="utf-8") as file:
        return [row["text"] for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)]


def main() -> None:
    counts = Counter(w for text in read_sentences(Path(sys.argv[1])) for w in split_words(text))
    words = {word for word, count in counts.items() if count >= MIN_WORD_COUNT}
    words |= {
        word for entry in load_factory_vocabulary().entries for word in split_words(entry.word)
    }
    words = sorted(w for w in words | EXTRA_WORDS if re.fullmatch("[a-z']+", w))
    phones = [
        pronunciation
        for batch in batched(words, 500, strict=False)
        for pronunciation in generate_phones(batch)
    ]
    table = dict(zip(words, phones, strict=True)) | CORRECTIONS
    lines = (f"{word}\t{table[word]}\n" for word in sorted(table))
    PRONUNCIATIONS_FILE.write_text("".join(lines), encoding="utf-8")


if __name__ == "__main__":
    main()
