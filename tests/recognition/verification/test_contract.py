"""End-to-end tests of the caption contract. Synthetic voices test behavior, not accuracy."""

import functools

import numpy as np
import pytest

from signbox.audio.synthesis import synthesize_speech
from signbox.backends.registry import load_best_model
from signbox.recognition.recognizer import Recognizer
from signbox.recognition.result import RejectionReason
from signbox.vocabulary.model import Entry, Recording, Vocabulary
from support import audio_fixtures

DOCTOR_SENTENCE = "The doctor will see you in 15 minutes."


@functools.cache
def make_recognizer(*entries, use_model=True, **options):
    entries = tuple(Entry(entry) if isinstance(entry, str) else entry for entry in entries)
    return Recognizer(Vocabulary(entries), load_best_model() if use_model else None, **options)


def recognize_with_noise(*segments):
    samples = np.pad(np.concatenate(segments), 6000)
    noise = np.random.default_rng(0).normal(0, 2e-4, len(samples))
    return make_recognizer("boat").recognize(audio_fixtures.make_speech(samples + noise))


def join_unmarked(result):
    return " ".join(
        word.text for word in result.words if not (word.is_uncertain or word.rejection_reason)
    )


def scale_down(samples, drop_db):
    return samples * 10 ** (-drop_db / 20)


@pytest.mark.parametrize("only_vocabulary", [False, True])
@pytest.mark.parametrize(
    "entry_text",
    [
        "The doctor will see you in fifty minutes",
        "The doctor will not see you in fifteen minutes",
        "The doctor won't see you in fifteen minutes",
        "The doctor will see you in fifteen",
    ],
)
def test_listed_phrase_never_replaces_its_near_miss(entry_text, only_vocabulary):
    recognizer = make_recognizer(entry_text, only_vocabulary=only_vocabulary)
    result = recognizer.recognize(
        audio_fixtures.make_speech(audio_fixtures.load_sentence("4-doctor"))
    )
    allowed = [""] if only_vocabulary else [DOCTOR_SENTENCE, DOCTOR_SENTENCE.replace("15 ", "")]
    assert join_unmarked(result) in allowed


def test_spoken_listed_phrase_is_displayed_as_typed():
    entry_text = "The doctor will see you in fifteen minutes"
    result = make_recognizer(entry_text).recognize(
        audio_fixtures.make_speech(audio_fixtures.load_sentence("4-doctor"))
    )
    assert join_unmarked(result) == entry_text


@pytest.mark.parametrize(
    ("entry_text", "spoken"),
    [
        ("misunderstand", "understand"),
        ("uncomfortable", "comfortable"),
        ("indifferent", "different"),
    ],
)
def test_listed_term_never_replaces_the_word_without_its_prefix(entry_text, spoken):
    for segments in (
        [audio_fixtures.load_word(spoken)],
        [audio_fixtures.load_sentence("2-name"), audio_fixtures.load_word(spoken, "john")],
    ):
        assert (
            entry_text
            not in make_recognizer(entry_text)
            .recognize(audio_fixtures.make_speech(*segments))
            .text.lower()
        )


def test_weak_word_that_may_be_a_negative_prefix_is_marked():
    result = make_recognizer("active").recognize(
        synthesize_speech("The card is an active.", "en", 1)
    )
    assert "card is" in join_unmarked(result)
    assert "active" not in join_unmarked(result).split()


@pytest.mark.parametrize("stem", ["tension", "glycemia"])
@pytest.mark.parametrize(("entry_text", "spoken"), [("hypo", "hyper"), ("hyper", "hypo")])
def test_listed_term_never_replaces_its_opposite_prefix(stem, entry_text, spoken):
    for voice in range(3):
        result = make_recognizer(entry_text + stem).recognize(
            synthesize_speech(spoken + stem, "en", voice)
        )
        assert entry_text not in join_unmarked(result).lower()


@pytest.mark.parametrize(
    ("language", "entry_text", "spoken"),
    [("es", "puede conducir hoy", "no puede conducir hoy"), ("fr", "vingt-deux", "vingt-trois")],
)
def test_foreign_entry_is_found_but_never_confident_for_its_near_miss(language, entry_text, spoken):
    recognizer = make_recognizer(Entry(entry_text, language))
    assert recognizer.recognize(synthesize_speech(entry_text, language, 3)).text == entry_text
    assert entry_text not in join_unmarked(
        recognizer.recognize(synthesize_speech(spoken, language, 3))
    )


@pytest.mark.parametrize("use_model", [True, False])
def test_recorded_phrase_is_not_confident_for_its_negation(tmp_path, use_model):
    def synthesize_spanish(text, voice):
        return synthesize_speech(text, "es", voice)

    path = audio_fixtures.save_audio(
        tmp_path / "take.wav", synthesize_spanish("su tarjeta funciona", 1).samples_16khz
    )
    entry = Entry("tarjeta válida", "es", recordings=(Recording(path),))
    recognizer = Recognizer(
        Vocabulary((entry,)), model=load_best_model() if use_model else None, only_vocabulary=True
    )
    assert (
        join_unmarked(recognizer.recognize(synthesize_spanish("su tarjeta funciona", 1)))
        == entry.word
    )
    assert (
        join_unmarked(recognizer.recognize(synthesize_spanish("su tarjeta no funciona", 1))) == ""
    )


def test_only_vocabulary_does_not_force_foreign_speech_onto_entries():
    entries = ("one", "two", "see", "you", "on", "the", "day", "door", "many")
    speech = synthesize_speech("Veuillez attendre ici un instant, le médecin va venir.", "fr")
    assert make_recognizer(*entries, only_vocabulary=True).recognize(speech).text == ""


@pytest.mark.parametrize("drop_db", [24, 32])
@pytest.mark.parametrize("is_first", [False, True])
def test_quiet_clause_is_captioned(drop_db, is_first):
    segments = [
        audio_fixtures.load_sentence("4-doctor"),
        scale_down(audio_fixtures.load_sentence("2-name"), drop_db),
    ]
    text = recognize_with_noise(*(segments[::-1] if is_first else segments)).text.lower()
    assert "what is your name" in text
    assert "in 15 minutes" in text


@pytest.mark.parametrize("pause_s", [0.7, 2])
def test_word_after_pause_is_captioned(pause_s):
    segments = (
        audio_fixtures.load_sentence("2-name"),
        audio_fixtures.make_silence(pause_s),
        audio_fixtures.load_word("seven", "john"),
    )
    assert "7" in recognize_with_noise(*segments).text


def test_background_talker_is_never_shown_unmarked():
    talker = scale_down(audio_fixtures.load_sentence("5-boat"), 16)
    for segments in (
        [talker, audio_fixtures.load_sentence("4-doctor"), talker],
        [audio_fixtures.load_sentence("4-doctor"), talker],
    ):
        unmarked = join_unmarked(recognize_with_noise(*segments)).lower()
        assert "doctor will see you in 15" in unmarked
        assert not {"boat", "leaves", "dawn"} & set(unmarked.replace(".", "").split())


def test_noise_or_hesitation_after_a_sentence_does_not_discard_it():
    beep = 0.3 * np.sin(np.arange(8000) * 0.4)
    for tail in (beep, synthesize_speech("uhm", "en", 1).samples_16khz):
        result = recognize_with_noise(
            audio_fixtures.load_sentence("4-doctor"), audio_fixtures.make_silence(2), tail
        )
        assert result.text.startswith(DOCTOR_SENTENCE)


@pytest.mark.parametrize(("word", "digit", "count"), [("seven", "7", 7), ("five", "5", 8)])
def test_repeated_digits_are_counted_or_rejected(word, digit, count):
    result = recognize_with_noise(*[audio_fixtures.load_word(word, "john")] * count)
    assert result.text.count(digit) == count or result.rejection_reason is RejectionReason.NUMBER


def test_one_recording_that_matches_the_typed_word_does_not_override_the_others(tmp_path):
    takes = [audio_fixtures.load_word("no")]
    takes += [synthesize_speech("hapana", "sw", voice).samples_16khz for voice in range(3)]
    recordings = tuple(
        Recording(audio_fixtures.save_audio(tmp_path / f"{index}.wav", samples))
        for index, samples in enumerate(takes)
    )
    result = make_recognizer(Entry("no", recordings=recordings)).recognize(
        synthesize_speech("hapana", "sw", 1)
    )
    assert join_unmarked(result) == "no"
