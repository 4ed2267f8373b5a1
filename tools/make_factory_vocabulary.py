"""Generate models/factory: the signs' English words, each synthesized with two Piper voices.

Existing recordings are reused, so a run after adding a sign is fast.
"""

import csv
import shutil

import numpy as np
from tqdm import tqdm

from datasets import piper
from signbox.audio.speech import MODEL_RATE_HZ, Resampler
from signbox.audio.synthesis import convert_to_ipa
from signbox.backends.registry import load_model
from signbox.core.arrays import Float32Array
from signbox.core.paths import FACTORY_VOCABULARY
from signbox.notation.dictionary import load_dictionary
from signbox.recognition.chunks import SpeechChunk
from signbox.recognition.templates.spelling_variants import list_english_spellings
from signbox.recognition.utterance import Utterance
from signbox.vocabulary.normalization import encode_directory_name

VOICES = ("kristin", "john")
EXTRA_WORDS = """ants boat bonfire camp dawn dusk flies bugs
    zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
    sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety
    hundred thousand""".split()  # noqa: SIM905
MAX_ATTEMPTS = 4
SCORE_THRESHOLD = -3.0


def synthesize_best_recording(word: str, voice: str) -> Float32Array:
    """Return the attempt with the best decoder score: Piper sometimes garbles isolated words."""
    model, candidates = load_model("base"), []
    while (
        len(candidates) < MAX_ATTEMPTS
        and max((score for score, _ in candidates), default=-np.inf) < SCORE_THRESHOLD
    ):
        samples = piper.synthesize_samples(word, voice)
        speech = Resampler(MODEL_RATE_HZ).push(samples, is_last=True)
        scorer = Utterance(SpeechChunk(speech, [(0, speech.duration_s)]), model).scorer
        sequences = [model.tokenizer.encode(spelling) for spelling in list_english_spellings(word)]
        candidates.append((max(scorer.score_sequences(sequences)), samples))
    return np.pad(max(candidates, key=lambda candidate: candidate[0])[1], MODEL_RATE_HZ // 10)


def main() -> None:
    headwords = {sign.words[0] for sign in load_dictionary().list_glosses() if sign.words}
    words = sorted({"I" if word == "i" else word for word in headwords}.union(EXTRA_WORDS))
    recordings_directory = FACTORY_VOCABULARY / "recordings"
    for stale in set(recordings_directory.glob("*")) - {
        recordings_directory / encode_directory_name(word) for word in words
    }:
        shutil.rmtree(stale)
    word_by_pronunciation: dict[str, str] = {}
    for word in tqdm(words, disable=None):
        # Homophones share recordings, so that only the decoder distinguishes them.
        homophone = word_by_pronunciation.setdefault(convert_to_ipa(word), word)
        for voice in VOICES:
            path = recordings_directory / encode_directory_name(word) / f"{voice}.ogg"
            if homophone != word:
                path.parent.mkdir(exist_ok=True)
                shutil.copyfile(
                    recordings_directory / encode_directory_name(homophone) / path.name, path
                )
            elif not path.exists():
                piper.save_opus(path, synthesize_best_recording(word, voice))
    with (FACTORY_VOCABULARY / "vocabulary.csv").open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([["word"], *([word] for word in words)])


if __name__ == "__main__":
    main()
