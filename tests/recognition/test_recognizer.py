"""End-to-end recognizer tests. Synthetic voices verify function, not accuracy."""

import functools
import itertools
from pathlib import Path

import numpy as np
import pytest

from signbox.audio.files import read_speech
from signbox.audio.synthesis import synthesize_speech
from signbox.backends.registry import load_best_model
from signbox.core.cancellation import CancellationToken
from signbox.recognition.recognizer import Recognizer
from signbox.recognition.result import RejectionReason
from signbox.recognition.templates.similarity import find_confusable_pairs, is_same_spoken_word
from signbox.vocabulary.model import Entry, Recording, Vocabulary
from support import audio_fixtures

DOCTOR_TEXT = "The doctor will see you in 15 minutes."
WORDS = ("boat", "bonfire", "Camp", "dusk", "thank you")
NUMBERS = ("one", "two", "five", "seven", "twenty", "fifty")


@functools.cache
def get_recognizer(*entries, use_model=True, **options):
    entries = tuple(Entry(entry) if isinstance(entry, str) else entry for entry in entries)
    return Recognizer(Vocabulary(entries), load_best_model() if use_model else None, **options)


def make_recorded_entry(word, recorded_word, language="en"):
    recordings = tuple(
        Recording(audio_fixtures.get_recording_path(recorded_word, voice), voice)
        for voice in ("kristin", "john")
    )
    return Entry(word, language, recordings=recordings)


@pytest.mark.parametrize("only_vocabulary", [False, True])
@pytest.mark.parametrize("word", WORDS)
def test_typed_entry_keeps_its_spelling(word, only_vocabulary):
    speech = audio_fixtures.make_speech(
        audio_fixtures.make_silence(1), audio_fixtures.load_word(word.lower(), "john")
    )
    (recognized_word,) = (
        get_recognizer(*WORDS, only_vocabulary=only_vocabulary).recognize(speech).words
    )
    assert recognized_word.text == word
    assert 0.95 < recognized_word.start_s < 1.3 < recognized_word.end_s <= speech.duration_s
    assert 0.8 < recognized_word.confidence <= 1


def test_unknown_word_is_transcribed_and_matches_no_entry():
    speech = audio_fixtures.make_speech(audio_fixtures.load_word("understand"))
    assert get_recognizer(*WORDS).recognize(speech).text.lower().rstrip(".?") == "understand"
    assert get_recognizer(*WORDS, only_vocabulary=True).recognize(speech).text == ""


def test_sentence_word_times_are_monotonic():
    result = get_recognizer(*WORDS).recognize(
        audio_fixtures.make_speech(audio_fixtures.load_sentence("4-doctor"))
    )
    assert (result.text, result.language, result.speaker) == (DOCTOR_TEXT, "en", None)
    assert all(a.start_s < a.end_s <= b.start_s for a, b in itertools.pairwise(result.words))


def _generate_noises():
    rng, time_s = np.random.default_rng(0), np.arange(8000) / 16_000
    noise_floor = 0.002 * rng.standard_normal(8000)
    yield audio_fixtures.make_silence(0)
    yield audio_fixtures.make_silence(0.01) + 0.5
    yield audio_fixtures.make_silence(2)
    yield 0.3 * rng.standard_normal(32_000)
    yield np.r_[noise_floor, 0.5 * np.sin(2 * np.pi * 880 * time_s), noise_floor]
    yield np.r_[noise_floor, 0.5 * rng.standard_normal(8000) * np.exp(-time_s / 0.08), noise_floor]


@pytest.mark.parametrize("options", [{}, {"only_vocabulary": True}, {"use_model": False}])
def test_silence_and_noise_yield_empty_text(options):
    results = [
        get_recognizer(*WORDS, **options).recognize(audio_fixtures.make_speech(noise))
        for noise in _generate_noises()
    ]
    assert [result.text for result in results] == [""] * 6
    assert results[2].rejection_reason is RejectionReason.NO_SPEECH


AUDIO_VARIANTS = {
    "8k.wav": (8_000, None, lambda x: x),
    "96k-24.wav": (96_000, "PCM_24", lambda x: x),
    "8-bit.wav": (22_050, "PCM_U8", lambda x: x),
    "phone.m4a": (44_100, None, lambda x: x),
    "stereo.mp3": (44_100, None, lambda x: np.c_[x, x]),
    "one-side.wav": (48_000, None, lambda x: np.c_[0 * x, x]),
    "out-of-phase.flac": (48_000, None, lambda x: np.c_[x, -x]),
    "quiet.wav": (16_000, None, lambda x: x / 200),
    "very-quiet-float.wav": (16_000, "FLOAT", lambda x: x / 30_000),
    "clipped.wav": (16_000, None, lambda x: np.clip(8 * x, -0.99, 0.99)),
    "offset.wav": (16_000, None, lambda x: x / 10 + 0.4),
    "silences.wav": (16_000, None, lambda x: np.pad(x, 16_000 * 20)),
    "offset-silences.wav": (44_100, None, lambda x: np.pad(x / 10, 16_000 * 3) + 0.3),
}


@pytest.mark.parametrize("name", AUDIO_VARIANTS)
def test_text_is_invariant_to_audio_format_and_level(tmp_path, name):
    rate_hz, subtype, transform = AUDIO_VARIANTS[name]
    for samples, text in (
        (audio_fixtures.load_sentence("4-doctor"), DOCTOR_TEXT),
        (audio_fixtures.load_word("bonfire"), "bonfire"),
    ):
        path = audio_fixtures.save_audio(tmp_path / name, transform(samples), rate_hz, subtype)
        assert get_recognizer(*WORDS).recognize(read_speech(path)).text == text


@pytest.mark.parametrize("pause_s", [0, 0.5, 2])
def test_long_speech_keeps_every_sentence(pause_s):
    names = ["1-hello", "4-doctor", "2-name", "5-boat"] * (4 if pause_s == 0 else 1)
    parts = [
        part
        for name in names
        for part in (audio_fixtures.load_sentence(name), audio_fixtures.make_silence(pause_s))
    ]
    text = get_recognizer(*WORDS).recognize(audio_fixtures.make_speech(*parts)).text.lower()
    assert [text.count(key) for key in ("help", "doctor", "name", "boat leaves")] == [
        len(names) // 4
    ] * 4


@pytest.mark.parametrize("options", [{}, {"only_vocabulary": True}, {"use_model": False}])
def test_recordings_take_precedence_over_english_pronunciation(options):
    recognizer = get_recognizer(
        make_recorded_entry("पानी", "bonfire", "hi"),
        make_recorded_entry("boat", "seventeen"),
        **options,
    )
    result = recognizer.recognize(
        audio_fixtures.make_speech(audio_fixtures.load_word("bonfire", "john"))
    )
    assert (result.text, result.language) == ("पानी", "hi")


def test_typed_foreign_word_is_recognized():
    words = ("पानी", "धन्यवाद", "डॉक्टर", "दिन", "दान")
    recognizer = get_recognizer(*(Entry(word, "hi") for word in words), only_vocabulary=True)
    assert [recognizer.recognize(synthesize_speech(word, "hi", 3)).text for word in words] == list(
        words
    )


def test_connected_words_report_system_outputs():
    speech = audio_fixtures.make_speech(
        *(audio_fixtures.load_word(word, "john") for word in ("seven", "two", "five"))
    )
    result = get_recognizer(*NUMBERS, only_vocabulary=True).recognize(speech, with_systems=True)
    assert (
        result.text
        == result.system_outputs["irover"]
        == result.system_outputs["rover"]
        == "seven two five"
    )
    assert {"decoder", "phones", "sound", "dtw"} < result.system_outputs.keys()


def test_site_term_is_respelled_without_false_positives():
    recognizer = get_recognizer("Mariah", "Docktern", "Waite")
    text = recognizer.recognize(
        audio_fixtures.make_speech(audio_fixtures.load_sentence("3-wait"))
    ).text
    assert text.endswith("Please wait here.")
    assert (
        recognizer.recognize(
            audio_fixtures.make_speech(audio_fixtures.load_sentence("4-doctor"))
        ).text
        == DOCTOR_TEXT
    )
    # Piper's kristin: "Please take your Xarelto with food tomorrow."
    speech = read_speech(Path(__file__).with_name("xarelto.opus"))
    assert "Xarelto" not in get_recognizer(*WORDS).recognize(speech).text
    assert "your Xarelto with" in get_recognizer("Xarelto", "Ramipril").recognize(speech).text


@pytest.mark.parametrize("name", ["Kathrynne", "Szymanski", "Doctor Oyelaran"])
def test_isolated_site_name_outranks_free_text(name):
    recognizer = get_recognizer("Kathrynne", "Szymanski", "Doctor Oyelaran")
    assert recognizer.recognize(synthesize_speech(name, "en", 3)).text == name


def test_ambiguous_number_is_rejected():
    recognizer = get_recognizer(
        make_recorded_entry("fifteen", "fifty"),
        make_recorded_entry("sixteen", "fifty"),
        use_model=False,
        only_vocabulary=True,
    )
    assert (
        recognizer.recognize(
            audio_fixtures.make_speech(audio_fixtures.load_word("fifty"))
        ).rejection_reason
        is RejectionReason.NUMBER
    )


def test_cancelled_recognition_returns_no_words():
    speech = audio_fixtures.make_speech(audio_fixtures.load_sentence("4-doctor"))
    cancellation = CancellationToken()
    cancellation.cancel()
    assert get_recognizer(*WORDS).recognize(speech, cancellation=cancellation).text == ""


@pytest.mark.parametrize("use_model", [True, False])
def test_confusable_pairs_and_same_word_check(use_model):
    recognizer = get_recognizer("night", "knight", "bonfire", "pharmacy", use_model=use_model)
    is_same_word = functools.partial(is_same_spoken_word, model=recognizer.model)
    assert find_confusable_pairs(recognizer.lexicon) == [("knight", "night")]
    assert find_confusable_pairs(recognizer.lexicon, words={"bonfire"}) == []
    boat = audio_fixtures.load_word("boat")
    assert is_same_word(
        audio_fixtures.make_speech(boat),
        audio_fixtures.make_speech(audio_fixtures.make_silence(0.3), boat / 3),
    )
    assert not is_same_word(
        audio_fixtures.make_speech(boat),
        audio_fixtures.make_speech(audio_fixtures.load_word("seven")),
    )
    assert not is_same_word(
        audio_fixtures.make_speech(boat), audio_fixtures.make_speech(audio_fixtures.make_silence(1))
    )


@pytest.mark.parametrize("options", [{}, {"only_vocabulary": True}, {"use_model": False}])
def test_recognizer_accepts_empty_vocabulary(options):
    text = (
        get_recognizer(**options)
        .recognize(audio_fixtures.make_speech(audio_fixtures.load_sentence("4-doctor")))
        .text
    )
    assert text == ("" if options else DOCTOR_TEXT)
