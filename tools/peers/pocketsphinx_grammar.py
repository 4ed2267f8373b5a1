"""PocketSphinx's English model, with a grammar of `entries` or else its default language model."""

from collections.abc import Callable, Sequence

import numpy as np
from pocketsphinx import Decoder

from signbox.audio.speech import MODEL_RATE_HZ
from signbox.core.arrays import Float32Array
from signbox.vocabulary.model import Entry

INPUT_KIND = "text"


def create_recognizer(
    entries: Sequence[Entry], *, connected: bool = False
) -> Callable[[Float32Array], str]:
    """Return a recognizer that accepts one entry, or any sequence of entries if `connected`."""
    # Rescoring the lattice of a word loop can take minutes.
    decoder = Decoder(samprate=MODEL_RATE_HZ, loglevel="FATAL", bestpath=not connected)
    if entries:
        phrases = [entry.word.lower() for entry in entries]
        known_phrases = [
            phrase for phrase in phrases if all(map(decoder.lookup_word, phrase.split()))
        ]
        if not known_phrases:
            return lambda samples: ""
        rule = f"({' | '.join(known_phrases)}){'+' if connected else ''}"
        decoder.add_jsgf_string("entries", f"#JSGF V1.0; grammar g; public <said> = {rule};")
        decoder.activate_search("entries")

    def recognize_samples(samples: Float32Array) -> str:
        decoder.start_utt()
        decoder.process_raw(np.int16(samples.clip(-1, 1) * 32767).tobytes(), full_utt=True)
        decoder.end_utt()
        hypothesis = decoder.hyp()
        return hypothesis.hypstr if hypothesis else ""

    return recognize_samples
