"""A model that has neither optional protocol still gives captions under the contract."""

from dataclasses import replace

import pytest

from signbox.backends.protocol import FullModel
from signbox.backends.registry import load_model
from signbox.recognition.recognizer import Recognizer
from signbox.recognition.result import RejectionReason
from signbox.vocabulary.model import Entry, Vocabulary
from support import audio_fixtures


class TranscribingModel:
    """Moonshine's transcripts alone, with a low probability for `improbable_words`."""

    name = "transcribing"

    def __init__(self, improbable_words=()):
        self._improbable_words = improbable_words

    def transcribe(self, samples, cancellation=None):
        return [
            replace(word, confidence=0.5 if word.text in self._improbable_words else 0.99)
            for word in load_model("base").transcribe(samples, cancellation)
        ]


def recognize_sentence(model):
    speech = audio_fixtures.make_speech(audio_fixtures.load_sentence("4-doctor"))
    return Recognizer(Vocabulary((Entry("boat"),)), model).recognize(speech)


@pytest.mark.parametrize(
    ("model", "expected"), [(TranscribingModel, False), (lambda: load_model("base"), True)]
)
def test_full_model_needs_the_optional_protocols(model, expected):
    assert isinstance(model(), FullModel) == expected


def test_plain_model_gives_a_caption_in_written_forms():
    result = recognize_sentence(TranscribingModel())
    assert (result.text, result.rejection_reason) == (
        "The doctor will see you in 15 minutes.",
        None,
    )


def test_improbable_word_is_uncertain_and_improbable_number_is_a_gap():
    result = recognize_sentence(TranscribingModel({"doctor", "fifteen", "15"}))
    assert result.text == "The doctor will see you in [?] minutes."
    assert result.rejection_reason is RejectionReason.NUMBER
    assert [word.text for word in result.words if word.is_uncertain] == ["doctor"]
