import functools

import numpy as np
import pytest

from signbox.audio.speech import Resampler, Speech
from signbox.audio.synthesis import synthesize_speech
from signbox.frontend.endpoint import speech_span
from signbox.recognition.cepstral.features import extract_cepstra
from signbox.recognition.cepstral.scorers import (
    SYSTEMS,
    CepstralScorers,
    CepstralTemplate,
    fuse_costs,
)

WORDS = ("passport", "window", "seven", "doctor", "thank you", "money")


@functools.cache
def synthesize_word(word, voice):
    speech = synthesize_speech(word, "en", voice)
    return speech.crop(*speech_span(speech.samples_10khz))


def make_speech(samples_16khz):
    return Resampler(16_000).push(np.float32(samples_16khz), is_last=True)


def make_silence(duration_s):
    return make_speech(np.zeros(round(duration_s * 16_000)))


def make_templates(voices, **options):
    return [
        CepstralTemplate(
            entry, extract_cepstra(synthesize_word(word, voice)), f"voice {voice}", **options
        )
        for entry, word in enumerate(WORDS)
        for voice in voices
    ]


@pytest.fixture(scope="module")
def scorers():
    return CepstralScorers(make_templates([0, 1, 2]))


@pytest.mark.parametrize("entry", range(len(WORDS)))
def test_every_system_recognizes_word_in_unseen_voice(scorers, entry):
    costs = scorers.compute_costs(extract_cepstra(synthesize_word(WORDS[entry], 3)))
    assert [costs[name].argmin() for name in SYSTEMS] == [entry] * 4
    assert fuse_costs(costs).argmin() == entry


@pytest.mark.parametrize(("gain", "offset", "pause_s"), [(0.01, 0, 0), (0.5, 0.2, 0), (1, 0, 5)])
def test_costs_are_robust_to_gain_offset_and_silence(scorers, gain, offset, pause_s):
    clean = synthesize_word("doctor", 3)
    changed = make_speech(np.pad(clean.samples_16khz * gain, pause_s * 16_000) + offset)
    before, after = (
        fuse_costs(scorers.compute_costs(extract_cepstra(speech))) for speech in (clean, changed)
    )
    assert after == pytest.approx(before, abs=0.06)


def test_subset_costs_follow_subset_order(scorers):
    cepstra = extract_cepstra(synthesize_word("seven", 3))
    all_costs, subset_costs = scorers.compute_costs(cepstra), scorers.compute_costs(cepstra, [4, 2])
    for name in SYSTEMS:
        assert subset_costs[name] == pytest.approx(all_costs[name][[4, 2]])


def test_shortlist_of_large_vocabulary_keeps_correct_entry():
    templates = make_templates([0])
    distractors = [CepstralTemplate(entry, templates[entry % 5].cepstra) for entry in range(600)]
    costs = CepstralScorers(
        [*distractors, CepstralTemplate(600, templates[5].cepstra)]
    ).compute_costs(extract_cepstra(synthesize_word(WORDS[5], 2)))
    assert fuse_costs(costs).argmin() == 600
    assert np.isfinite(costs["hmm-plp"]).sum() < np.isfinite(costs["dtw"]).sum() < 300


@pytest.mark.parametrize("duration_s", [0, 0.01, 2])
def test_silence_matches_no_entry_or_speaker(scorers, duration_s):
    cepstra = extract_cepstra(make_silence(duration_s))
    assert np.isinf(fuse_costs(scorers.compute_costs(cepstra))).all()
    assert scorers.identify_speaker(cepstra) is None
    assert not any(lattice.words for lattice in scorers.decode(cepstra).values())


def test_entry_without_frames_has_infinite_cost():
    word = extract_cepstra(synthesize_word("seven", 0))
    scorers = CepstralScorers(
        [CepstralTemplate(0, extract_cepstra(make_silence(1))), CepstralTemplate(1, word)],
        entry_count=3,
    )
    assert list(np.isfinite(fuse_costs(scorers.compute_costs(word)))) == [False, True, False]
    assert len(fuse_costs(CepstralScorers([]).compute_costs(word))) == 0
    assert CepstralScorers([]).decode(word)["hmm-plp"].words == ()


def test_hmms_can_be_disabled_for_synthesized_entries():
    scorers = CepstralScorers(make_templates([0], is_synthesized=True), hmms_for_synthesized=False)
    cepstra = extract_cepstra(synthesize_word("seven", 0))
    costs = scorers.compute_costs(cepstra)
    assert np.isinf(costs["hmm-mfcc"]).all()
    assert fuse_costs(costs).argmin() == 2
    assert scorers.identify_speaker(cepstra) is None


def test_decode_returns_connected_words_with_start_times(scorers):
    entries = [3, 0, 0, 2]
    parts = [
        make_silence(0.5),
        *(synthesize_word(WORDS[entry], 3) for entry in entries),
        make_silence(0.5),
    ]
    boundaries_s = np.cumsum([part.duration_s for part in parts])
    for name, lattice in scorers.decode(extract_cepstra(Speech.join(parts))).items():
        assert [word.entry for word in lattice.words] == entries, name
        assert [word.start_s for word in lattice.words] == pytest.approx(boundaries_s[:4], abs=0.15)


def test_speaker_id_is_text_independent_and_rejects_unknown_speaker():
    scorers = CepstralScorers(make_templates([0, 2]))
    names = [
        scorers.identify_speaker(extract_cepstra(synthesize_word("send money", voice)))
        for voice in range(3)
    ]
    assert names == ["voice 0", None, "voice 2"]
