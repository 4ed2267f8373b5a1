"""Audio, vocabulary and media inputs for the benchmarks."""

import io
import random
from collections.abc import Sequence
from dataclasses import dataclass

import av
import numpy as np
from PIL import Image

from datasets.recognition_tasks import Corpus, Trial
from signbox.audio.speech import MODEL_RATE_HZ
from signbox.core.arrays import Float32Array
from signbox.frontend.endpoint import speech_span

RELEASE_AFTER_S = 0.2
_PRESS_BEFORE_S = 0.2
_PRE_ROLL_S, _POST_ROLL_S = 0.4, 0.3
_BACKGROUND_BLOCK_SAMPLES = MODEL_RATE_HZ // 10


@dataclass(frozen=True)
class PressClip:
    """Microphone audio from shortly before a button press to shortly after the release."""

    padded_samples: Float32Array
    text: str
    pressed_s = _PRE_ROLL_S

    @property
    def samples(self) -> Float32Array:
        """The samples between the press and the release."""
        return self.padded_samples[
            round(_PRE_ROLL_S * MODEL_RATE_HZ) : -round(_POST_ROLL_S * MODEL_RATE_HZ)
        ]


def make_press_clips(trials: Sequence[Trial], count: int) -> list[PressClip]:
    """Select evenly spaced `trials`, cut so that the release is `RELEASE_AFTER_S` after speech."""
    clips = []
    for index in np.unique(np.linspace(0, len(trials) - 1, count).astype(int)):
        speech = trials[index].load_speech()
        start_s, end_s = speech_span(speech.samples_10khz) or (0, speech.duration_s)
        background = _make_background(
            speech.crop(0, start_s).samples_16khz,
            speech.samples_16khz[round(end_s * MODEL_RATE_HZ) :],
        )
        first_s = 1 + start_s - _PRESS_BEFORE_S - _PRE_ROLL_S
        last_s = 1 + end_s + RELEASE_AFTER_S + _POST_ROLL_S
        padded = np.concatenate([background, speech.samples_16khz, background])
        clips.append(
            PressClip(
                padded[round(first_s * MODEL_RATE_HZ) : round(last_s * MODEL_RATE_HZ)],
                trials[index].text,
            )
        )
    return clips


def _make_background(*pauses: Float32Array) -> Float32Array:
    """Return 1 s of background noise from `pauses`, because real noise precedes the press."""
    blocks = [
        pause[start : start + _BACKGROUND_BLOCK_SAMPLES]
        for pause in pauses
        for start in range(0, len(pause) - _BACKGROUND_BLOCK_SAMPLES + 1, _BACKGROUND_BLOCK_SAMPLES)
    ]
    median_block = (
        sorted(blocks, key=np.var)[len(blocks) // 2] if blocks else np.zeros(1, np.float32)
    )
    return np.pad(median_block, (0, MODEL_RATE_HZ - len(median_block)), "symmetric")


def make_word_clips(corpus: Corpus, count: int) -> list[PressClip]:
    """Return `count` clips: half short words by many speakers, half longer words by one."""
    half = count // 2
    return make_press_clips(corpus.list_trials("commands"), half) + make_press_clips(
        corpus.list_all_trials("words564"), count - half
    )


def make_site_words(corpus: Corpus, count: int) -> list[str]:
    """Return `count` words. The result for a smaller `count` is a prefix of this one.

    Real words that have a clip come first, then pseudowords of two or three syllables, which
    resemble the names and terms that a site adds.
    """
    real_words = [trial.text for trial in corpus.list_all_trials("words564")]
    random.Random(0).shuffle(real_words)
    rng, words = random.Random(0), dict.fromkeys(real_words)
    syllables = [c + v + end for c in "bdfgklmnprstvz" for v in "aeiou" for end in ("", "n", "l")]
    while len(words) < count:
        words["".join(rng.sample(syllables, rng.randint(2, 3)))] = None
    return list(words)[:count]


def make_phone_media() -> dict[str, bytes]:
    """Return a 3 s 1920x1080 video and a 12-megapixel photograph, keyed by relative path."""
    video, photograph = io.BytesIO(), io.BytesIO()
    pixels = np.random.default_rng(0).integers(0, 256, (54, 96, 3), np.uint8)
    with av.open(video, "w", "mp4") as output:
        options = {"preset": "veryfast"}
        stream = output.add_stream("h264", rate=30, width=1920, height=1080, options=options)
        for shift in range(90):
            frame = av.VideoFrame.from_ndarray(np.roll(pixels, shift, axis=1), "rgb24")
            output.mux(stream.encode(frame))
        output.mux(stream.encode(None))
    Image.fromarray(pixels).resize((4032, 3024)).save(photograph, "JPEG")
    return {"signs/film.mp4": video.getvalue(), "signs/photograph.jpg": photograph.getvalue()}
