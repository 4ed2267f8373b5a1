"""Phone HMM training for fit_languages.py.

espeak-ng supplies each clip's phone sequence, and Baum-Welch aligns it. All languages share one
phone set.
"""

import functools
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from datasets.language_samples import EncodedClip
from signbox.audio.synthesis import convert_to_ipa
from signbox.core.arrays import Float32Array
from signbox.recognition.language.phone_recognizer import PAUSE
from signbox.recognition.language.units import train_units

_PHONE_PATTERN = re.compile(r"aɪ|aʊ|eɪ|oʊ|ɔɪ|tʃ|dʒ|[^\W\d_ˈˌːʰʲ]\u0303?|\n")
_MIN_PHONE_FRACTION = 0.002
"""Phones below this fraction of all phone occurrences are dropped."""
_FEATURE_WIDTH = 64


@functools.cache
def transcribe_phones(text: str, language: str) -> list[str]:
    """Return phones without stress or length marks, with a pause at each end and clause break."""
    matches = _PHONE_PATTERN.findall("\n" + convert_to_ipa(text, language) + "\n")
    return [PAUSE if phone == "\n" else phone for phone in matches]


def fit_phones(
    clips: Sequence[EncodedClip], clip_frames: Sequence[Float32Array]
) -> dict[str, np.ndarray]:
    """Train the phone HMMs. `clip_frames` has each clip's frames, of any feature type."""
    usable_indices = [n for n, clip in enumerate(clips) if clip.is_complete and clip.label.text]
    references = [
        transcribe_phones(clips[n].label.text, clips[n].label.language) for n in usable_indices
    ]
    counts = Counter(phone for phones in references for phone in phones)
    names = sorted(name for name, n in counts.items() if n >= _MIN_PHONE_FRACTION * counts.total())
    transcripts = [
        np.array([names.index(p) for p in phones if p in names]) for phones in references
    ]
    units = train_units(
        [clip_frames[n] for n in usable_indices], transcripts, len(names), _FEATURE_WIDTH
    )
    return {"names": np.array(names), "whitening": units.whitening, **units.states._asdict()}
