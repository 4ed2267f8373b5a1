"""End-to-end language and phone tests. Synthetic voices test behavior, not accuracy."""

import functools
import itertools
import json
from types import SimpleNamespace

import jiwer
import pytest

from signbox.audio.synthesis import synthesize_speech
from signbox.backends import registry
from signbox.backends.registry import load_best_model
from signbox.backends.whisper.language_id import compute_whisper_scores, fetch_whisper
from signbox.cli.main import main
from signbox.core.errors import UserError
from signbox.recognition import utterance
from signbox.recognition.chunks import find_chunks
from signbox.recognition.language import scorers
from signbox.recognition.language.identifier import (
    LanguageIdentifier,
    LanguageResult,
    LanguageScores,
)
from signbox.recognition.language.site_languages import SiteLanguages
from signbox.recognition.recognizer import Recognizer
from signbox.recognition.result import RejectionReason
from signbox.vocabulary.model import Entry, Recording, Vocabulary
from support import audio_fixtures

FOREIGN_SENTENCES = {
    "fr": "Veuillez attendre ici un instant, le médecin va vous recevoir dans quinze minutes.",
    "de": "Bitte warten Sie einen Augenblick, die Ärztin wird Sie gleich aufrufen und untersuchen.",
    "hi": "कृपया यहाँ थोड़ी देर बैठिए, डॉक्टर आपको पंद्रह मिनट में बुलाएँगे।",
}
SPANISH_PHRASES = ("buenos días", "espere un momento", "muchas gracias", "firme aquí por favor")
UNLISTED_PHRASES = (
    "toujours demandez un enfant",
    "un moment, un agent, regardez",
    "bonsoir, entendez maintenant",
    "samedi, vendredi, important",
)
ESPERANTO_PHRASES = ("bonan tagon", "bonvolu atendi momenton", "koran dankon", "subskribu ĉi tie")


@functools.cache
def make_recognizer(*entries, use_model=True, **options):
    return Recognizer(
        Vocabulary((Entry("boat"), *entries)), load_best_model() if use_model else None, **options
    )


@pytest.mark.parametrize("language", FOREIGN_SENTENCES)
def test_foreign_sentence_is_identified_without_decoding(language, monkeypatch):
    recognizer = make_recognizer()
    monkeypatch.delattr(utterance.Utterance, "scorer")
    result = recognizer.recognize(synthesize_speech(FOREIGN_SENTENCES[language], language))
    assert (result.text, result.rejection_reason, result.language) == (
        "",
        RejectionReason.LANGUAGE,
        language,
    )


def test_one_foreign_sentence_rejects_whole_recording():
    segments = (
        audio_fixtures.load_sentence("3-wait"),
        audio_fixtures.make_silence(2),
        synthesize_speech(FOREIGN_SENTENCES["fr"], "fr").samples_16khz,
    )
    result = make_recognizer().recognize(audio_fixtures.make_speech(*segments))
    assert (result.text, result.rejection_reason) == ("", RejectionReason.LANGUAGE)


def test_clear_english_skips_token_models_and_whisper(monkeypatch):
    recognizer = make_recognizer()
    monkeypatch.delattr(scorers.LanguageScorers, "score_tokens")
    monkeypatch.setattr(recognizer._identifier, "_score_languages", lambda *_: pytest.fail("ran"))
    assert (
        recognizer.recognize(
            audio_fixtures.make_speech(audio_fixtures.load_sentence("4-doctor"))
        ).language
        == "en"
    )


def test_whisper_identifies_language_at_any_duration():
    english = audio_fixtures.make_speech(*[audio_fixtures.load_sentence("4-doctor")] * 6)
    for language, speech in (
        ("en", english),
        ("de", synthesize_speech(FOREIGN_SENTENCES["de"], "de")),
    ):
        scores = compute_whisper_scores(fetch_whisper(), speech.samples_16khz)
        assert (len(scores), max(scores, key=scores.get)) == (99, language)


def test_foreign_sentence_is_rejected_without_whisper(monkeypatch, caplog):
    def fail_download():
        raise UserError("cannot download")

    monkeypatch.setattr(registry, "fetch_whisper", fail_download)
    result = Recognizer(Vocabulary(), load_best_model()).recognize(
        synthesize_speech(FOREIGN_SENTENCES["fr"], "fr")
    )
    assert (result.rejection_reason, result.language) == (RejectionReason.LANGUAGE, "fr")
    assert caplog.messages == ["cannot download; foreign languages are named less surely"]


@pytest.mark.parametrize(
    ("duration_s", "word_count", "token_score", "final_log_odds", "is_rejected"),
    [
        (3.0, 8, -0.45, 3.0, True),
        (3.0, 8, -0.10, 3.0, False),  # accented English, with a high decoder score
        (3.0, 8, -0.45, -1.0, False),  # Whisper identifies English
        (1.3, 4, -0.45, 3.0, True),
        (1.3, 1, -0.45, 3.0, False),  # an isolated word in noise
    ],
)
def test_ambiguous_speech_is_rejected_only_if_all_systems_agree(
    duration_s, word_count, token_score, final_log_odds, is_rejected
):
    best = SimpleNamespace(tokens=(0,) * 9, score=10 * token_score)
    fake_utterance = SimpleNamespace(transcripts=[best], decoded_words=[None] * word_count)
    result = LanguageResult(duration_s, 3.0, lambda: LanguageScores(final_log_odds, ("de",)))
    assert result.is_foreign(fake_utterance) is is_rejected


def test_english_word_sequence_is_not_rejected():
    speech = audio_fixtures.make_speech(
        *map(audio_fixtures.load_word, ("seven", "two", "five", "nine", "zero"))
    )
    assert make_recognizer().recognize(speech).language == "en"


def test_tiny_model_distinguishes_english_from_french(monkeypatch):
    monkeypatch.setenv("SIGNBOX_MODEL", "tiny")
    recognizer = Recognizer(Vocabulary(), load_best_model())
    assert (
        recognizer.recognize(synthesize_speech(FOREIGN_SENTENCES["fr"], "fr")).rejection_reason
        is RejectionReason.LANGUAGE
    )
    assert (
        recognizer.recognize(
            audio_fixtures.make_speech(audio_fixtures.load_sentence("1-hello"))
        ).language
        == "en"
    )


@pytest.mark.parametrize("only_vocabulary", [False, True])
def test_foreign_sentence_decodes_as_entries_of_its_language(only_vocabulary):
    french, german = ("bonjour", "attendez", "un instant", "merci"), ("danke", "warten", "Instanz")
    entries = [Entry(word, "fr") for word in french] + [Entry(word, "de") for word in german]
    recognizer = make_recognizer(*entries, only_vocabulary=only_vocabulary)
    result = recognizer.recognize(synthesize_speech(" ".join(french), "fr"))
    assert (result.text, result.language) == (" ".join(french), "fr")
    if not only_vocabulary:
        assert (
            recognizer.recognize(synthesize_speech(FOREIGN_SENTENCES["hi"], "hi")).rejection_reason
            is RejectionReason.LANGUAGE
        )


def test_unlisted_words_of_site_language_match_no_entry():
    recognizer = make_recognizer(
        *(Entry(word, "fr") for word in ("bonjour", "attendez", "un instant", "merci"))
    )
    for phrase in UNLISTED_PHRASES:
        assert recognizer.recognize(synthesize_speech(phrase, "fr", 3)).text == "", phrase


def test_recorded_entries_add_site_language(tmp_path):
    def make_entry(phrase):
        paths = [
            audio_fixtures.save_audio(
                tmp_path / f"{phrase}{voice}.wav",
                synthesize_speech(phrase, "es", voice).samples_16khz,
            )
            for voice in (0, 1)
        ]
        return Entry(phrase, "es", recordings=tuple(map(Recording, paths)))

    speech = synthesize_speech(" ".join(SPANISH_PHRASES), "es")
    recognizer = make_recognizer(*map(make_entry, SPANISH_PHRASES))
    assert make_recognizer().recognize(speech).rejection_reason is RejectionReason.LANGUAGE
    result = recognizer.recognize(speech)
    assert (result.text, result.language) == (" ".join(SPANISH_PHRASES), "es")
    assert recognizer.recognize(synthesize_speech(FOREIGN_SENTENCES["de"], "de")).language == "de"
    assert (
        recognizer.recognize(synthesize_speech(SPANISH_PHRASES[1], "es")).text == SPANISH_PHRASES[1]
    )
    assert (
        recognizer.recognize(
            audio_fixtures.make_speech(audio_fixtures.load_sentence("4-doctor"))
        ).language
        == "en"
    )


def test_recordings_identify_language_absent_from_models(tmp_path):
    def make_entry(phrase, is_recorded):
        path = audio_fixtures.save_audio(
            tmp_path / f"{phrase}.wav", synthesize_speech(phrase, "eo").samples_16khz
        )
        return Entry(phrase, "eo", recordings=(Recording(path),) * is_recorded)

    (chunk,) = find_chunks(synthesize_speech(", ".join(ESPERANTO_PHRASES), "eo"))
    query, biases = utterance.Utterance(chunk, make_recognizer().model), []
    for is_recorded in (False, True):
        vocabulary = Vocabulary(
            tuple(make_entry(phrase, is_recorded) for phrase in ESPERANTO_PHRASES)
        )
        biases.append(SiteLanguages(vocabulary, query.model).compute_biases(query)["eo"])
    assert biases[1] > biases[0] + 2
    assert LanguageIdentifier(query.model, vocabulary).identify(query).language == "eo"


@pytest.mark.parametrize(("options", "max_error_rate"), [([], 0.5), (["--no-model"], 0.85)])
def test_phones_are_printed_in_order_with_timestamps(options, max_error_rate, tmp_path, capsys):
    (tmp_path / "vocabulary.csv").write_text("word\nboat\n")
    speech = audio_fixtures.make_speech(
        audio_fixtures.make_silence(1), audio_fixtures.load_sentence("3-wait")
    )
    files = (
        audio_fixtures.save_audio(tmp_path / "a.wav", speech.samples_16khz),
        audio_fixtures.save_audio(tmp_path / "b.wav", 0 * speech.samples_16khz),
    )
    arguments = ["recognize", "--json", "--phones", "--vocabulary", str(tmp_path)]
    assert main([*arguments, *options, *map(str, files)]) == 0
    phones, silent_phones = (
        json.loads(line)["phones"] for line in capsys.readouterr().out.splitlines()
    )
    assert silent_phones == []
    assert 0.9 < phones[0]["start"] < 1.4 < phones[-1]["end"] <= speech.duration_s
    assert all(a["start"] < a["end"] <= b["start"] for a, b in itertools.pairwise(phones))
    speech = "θ æ ŋ k j u m ɚ ɹ i ə p l i z w eɪ t h ɪ ɹ"  # Thank you, Maria. Please wait here.
    assert jiwer.wer(speech, " ".join(phone["phone"] for phone in phones)) < max_error_rate
