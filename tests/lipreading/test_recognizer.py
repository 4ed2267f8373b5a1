"""`LipReader` and `LipRescorer`, on synthetic tracks."""

import numpy as np
import pytest

from signbox.lipreading.recognizer import LipReader, LipRecording
from signbox.lipreading.rescorer import LipRescorer, compute_lip_weight
from signbox.recognition.fusion.combiner import Candidate, ScoredCandidate
from signbox.recognition.templates.lexicon import Lexicon
from signbox.vision.mouth_track import MouthTrack
from signbox.vocabulary.model import Entry, Vocabulary
from support import audio_fixtures, synthetic_video

WORDS = ("boat", "dusk", "camp")
TONE = np.pad(np.sin(np.arange(9600)) / 3, 4800)
NOISE = np.random.default_rng(0).normal(size=len(TONE))
CLEAN_SPEECH = audio_fixtures.make_speech(TONE + NOISE / 1000)
NOISY_SPEECH = audio_fixtures.make_speech(TONE + NOISE / 6)
BOAT_TRACK = synthetic_video.make_track("boat", 9)


@pytest.fixture(scope="module")
def reader():
    return LipReader(
        LipRecording(word, name, synthetic_video.make_track(word, seed, speaker=speaker))
        for speaker, name in enumerate(("ana", "ben"))
        for word in WORDS
        for seed in range(3)
    )


@pytest.fixture(scope="module")
def lexicon():
    return Lexicon(Vocabulary(tuple(map(Entry, WORDS))), None, None)


def make_candidates(**probabilities):
    return [
        ScoredCandidate(Candidate(key, "free", {}), probability)
        for key, probability in probabilities.items()
    ]


@pytest.mark.parametrize("word", WORDS)
@pytest.mark.parametrize(
    ("speaker", "frame_rate_hz", "speed"), [(0, 30, 0.8), (1, 12, 1), (1, 25, 1.3)]
)
def test_word_is_recognized_at_any_speed_and_frame_rate(
    reader, word, speaker, frame_rate_hz, speed
):
    costs = reader.compute_costs(
        synthetic_video.make_track(
            word, 9, speaker=speaker, frame_rate_hz=frame_rate_hz, speed=speed
        )
    )
    assert min(costs, key=costs.get) == word


def test_reader_with_one_word_is_empty():
    assert not LipReader(
        LipRecording("boat", None, synthetic_video.make_track("boat", seed)) for seed in range(3)
    )


def test_lip_weight_increases_with_noise():
    medium_weight = compute_lip_weight(audio_fixtures.make_speech(TONE + NOISE / 35))
    assert (
        compute_lip_weight(CLEAN_SPEECH)
        == 0
        < medium_weight
        < compute_lip_weight(NOISY_SPEECH)
        == 1
    )
    assert compute_lip_weight(audio_fixtures.make_speech(audio_fixtures.make_silence(0))) == 0


def test_rescorer_resolves_ambiguity_in_noise(reader, lexicon):
    best, *_ = LipRescorer(reader, BOAT_TRACK, NOISY_SPEECH)(
        make_candidates(dusk=0.4, boat=0.2), lexicon, synthetic_video.WORD_SPAN_S
    )
    assert lexicon.forms[best.candidate.form_index].entry.word == "boat"
    assert 0.9 < best.probability <= 1


def test_word_without_videos_keeps_top_rank(reader, lexicon):
    rescorer = LipRescorer(reader, synthetic_video.make_track("water", 9), NOISY_SPEECH)
    best, *_ = rescorer(make_candidates(water=0.9), lexicon, synthetic_video.WORD_SPAN_S)
    assert best.candidate.key == "water"


@pytest.mark.parametrize(
    ("track", "speech"),
    [
        pytest.param(BOAT_TRACK, CLEAN_SPEECH, id="a quiet room"),
        pytest.param(MouthTrack.from_observations([]), NOISY_SPEECH, id="no face"),
        pytest.param(
            MouthTrack(*(part[:15] for part in BOAT_TRACK)),
            NOISY_SPEECH,
            id="unplugged in mid-word",
        ),
        pytest.param(
            MouthTrack(*(np.delete(p, range(11, 18), 0) for p in BOAT_TRACK)),
            NOISY_SPEECH,
            id="a gap",
        ),
        pytest.param(
            synthetic_video.make_track("boat", 9, speaker=7), NOISY_SPEECH, id="a stranger"
        ),
        pytest.param(synthetic_video.make_track("", 9), NOISY_SPEECH, id="still lips"),
        pytest.param(
            BOAT_TRACK._replace(textures=BOAT_TRACK.textures * 0), NOISY_SPEECH, id="a mask"
        ),
    ],
)
def test_rescorer_is_no_op_for_clean_audio_or_unusable_track(reader, lexicon, track, speech):
    candidates = make_candidates(dusk=0.4, boat=0.2)
    assert (
        LipRescorer(reader, track, speech)(candidates, lexicon, synthetic_video.WORD_SPAN_S)
        is candidates
    )
