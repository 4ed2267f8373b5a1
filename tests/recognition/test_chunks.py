import itertools

import numpy as np
import pytest

from signbox.backends.beam_search import Transcript
from signbox.backends.registry import load_model
from signbox.recognition.chunks import SpeechChunk, find_chunks
from signbox.recognition.utterance import Utterance
from support import audio_fixtures


def test_chunks_split_only_at_long_pauses():
    boat = audio_fixtures.load_word("boat")
    chunks = find_chunks(
        audio_fixtures.make_speech(
            boat, audio_fixtures.make_silence(0.6), boat, audio_fixtures.make_silence(2), boat
        )
    )
    assert [len(chunk.segments) for chunk in chunks] == [2, 1]


@pytest.mark.parametrize("seed", range(40))
def test_split_preserves_segments_without_overlap(seed):
    rng = np.random.default_rng(seed)
    times_s = np.r_[0.1, np.sort(rng.uniform(0.2, 3.8, 2 * rng.integers(4))), 3.9].tolist()
    segments = list(zip(times_s[::2], times_s[1::2], strict=True))
    chunk = SpeechChunk(audio_fixtures.make_speech(rng.standard_normal(64_000)), segments)
    first, second = chunk.split_at(tuple(np.sort(rng.choice(times_s, 2, replace=False))))
    assert first.span[1] <= first.bounds[1] == second.bounds[0] <= second.span[0]
    split_segments = itertools.chain(first.segments, second.segments)
    assert sum(b - a for a, b in split_segments) == pytest.approx(sum(b - a for a, b in segments))


def test_sentence_skipped_by_decoder_is_detected():
    model, first_sentence = load_model("base"), audio_fixtures.load_sentence("2-name")
    (chunk,) = find_chunks(
        audio_fixtures.make_speech(
            first_sentence, audio_fixtures.make_silence(0.2), audio_fixtures.load_sentence("5-boat")
        )
    )
    assert Utterance(chunk, model).find_skipped_span() is None
    truncated = Utterance(chunk, model)
    truncated.transcripts = [Transcript(model.tokenizer.encode("What is your name?"))]
    start_s, end_s = truncated.find_skipped_span()
    assert start_s < len(first_sentence) / 16_000 < end_s == pytest.approx(chunk.span[1])
