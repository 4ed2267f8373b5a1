"""The phone recognizer: one HMM for each phone of several languages, in a free loop."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from signbox.backends.protocol import CEPSTRA, FRAME_S
from signbox.core.arrays import Float32Array, Int64Array
from signbox.recognition.cepstral.features import STEP_S
from signbox.recognition.decoding.lattice import AlignedWord
from signbox.recognition.language.parameters import load_parameters, make_codebook, project_frames
from signbox.recognition.language.units import Units
from signbox.recognition.onepass import SearchOptions
from signbox.recognition.utterance import Utterance

PAUSE = "_"
_PHONE_COST = 4.0
_TEMPERATURE = 3.0
"""Adjacent frames are correlated, so their log likelihoods are scaled down."""


class Phone(NamedTuple):
    """An International Phonetic Alphabet symbol and its time span."""

    symbol: str
    start_s: float
    end_s: float


class PhoneLoop:
    """A phone recognizer on projected encoder frames, or on cepstra if `system` is `CEPSTRA`."""

    def __init__(self, system: str) -> None:
        stored = load_parameters("phones", system)
        self.symbols: list[str] = stored["names"].tolist()
        self.units = Units(stored["whitening"], make_codebook(stored))
        self._search = SearchOptions(
            STEP_S if system == CEPSTRA else FRAME_S, _PHONE_COST, temperature=_TEMPERATURE
        )

    def decode(self, frames: Float32Array, start_s: float = 0.0) -> tuple[AlignedWord, ...]:
        return self.units.decode(frames, self._search, start_s)

    def tokenize(self, frames: Float32Array) -> Int64Array:
        return np.array([unit.entry for unit in self.decode(frames)], np.int64)


def flatten_cepstra(cepstra: NDArray[np.float16]) -> Float32Array:
    """Return (frames, values), with all cepstrum types in `cepstra` concatenated."""
    return np.hstack(list(cepstra.swapaxes(0, 1)), dtype=np.float32)


def recognize_phones(utterances: Iterable[Utterance]) -> list[Phone]:
    """Return the phones of `utterances` without pauses, timed from the start of the speech."""
    phones = []
    for utterance in utterances:
        if utterance.has_model:
            system, start_s = utterance.model.name, utterance.span[0]
            frame_range = utterance.get_frame_range(utterance.span, margin_s=0)
            frames = project_frames(utterance.encoding.layers[:, frame_range], system)
        else:
            system, start_s = CEPSTRA, utterance.cepstra.start_s
            frames = flatten_cepstra(utterance.cepstra.frames)
        loop = PhoneLoop(system)
        phones += [
            Phone(loop.symbols[unit.entry], unit.start_s, unit.end_s)
            for unit in loop.decode(frames, start_s + utterance.offset_s)
        ]
    return [phone for phone in phones if phone.symbol != PAUSE]
