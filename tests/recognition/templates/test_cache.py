import shutil

import pytest

from signbox.recognition.recognizer import Recognizer
from signbox.recognition.templates.cache import prune_templates
from signbox.vocabulary.model import Entry, Recording, Vocabulary
from support import audio_fixtures


@pytest.fixture
def templates_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache/signbox/templates"


def make_recognizer(**recording_paths):
    entries = (
        Entry(word, recordings=(Recording(path, "ana"),)) for word, path in recording_paths.items()
    )
    return Recognizer(Vocabulary(tuple(entries)), model=None, only_vocabulary=True)


def recognize_word(recognizer, word):
    return recognizer.recognize(audio_fixtures.make_speech(audio_fixtures.load_word(word))).text


def test_cache_recompiles_recording_replaced_at_same_path(templates_directory, tmp_path):
    recording_path = shutil.copyfile(
        audio_fixtures.get_recording_path("boat"), tmp_path / "take.ogg"
    )
    assert recognize_word(make_recognizer(alpha=recording_path), "boat") == "alpha"
    shutil.copyfile(audio_fixtures.get_recording_path("seventeen"), recording_path)
    assert [
        recognize_word(make_recognizer(alpha=recording_path), word)
        for word in ("boat", "seventeen")
    ] == ["", "alpha"]


@pytest.mark.parametrize("corrupt", [lambda d: b"", lambda d: d[:99], lambda d: d[:-9] + bytes(9)])
def test_corrupt_cache_file_is_rebuilt(templates_directory, corrupt):
    make_recognizer(alpha=audio_fixtures.get_recording_path("boat"))
    original_contents = {path: path.read_bytes() for path in templates_directory.iterdir()}
    for path, data in original_contents.items():
        path.write_bytes(corrupt(data))
    assert (
        recognize_word(make_recognizer(alpha=audio_fixtures.get_recording_path("boat")), "boat")
        == "alpha"
    )
    assert [path.stat().st_size for path in original_contents] == list(
        map(len, original_contents.values())
    )


def test_recognition_works_with_unwritable_cache(templates_directory):
    templates_directory.parent.parent.touch()
    assert (
        recognize_word(make_recognizer(alpha=audio_fixtures.get_recording_path("boat")), "boat")
        == "alpha"
    )


def test_bundled_templates_are_not_copied_or_pruned(templates_directory, tmp_path, monkeypatch):
    make_recognizer(alpha=audio_fixtures.get_recording_path("boat"))
    bundled_directory = templates_directory.parent.rename(tmp_path / "shipped")
    monkeypatch.setenv("SIGNBOX_SHIPPED_CACHE", str(bundled_directory))
    assert (
        recognize_word(make_recognizer(alpha=audio_fixtures.get_recording_path("boat")), "boat")
        == "alpha"
    )
    prune_templates(Vocabulary(), None)
    assert not templates_directory.exists()
    assert list((bundled_directory / "templates").iterdir())


def test_prune_deletes_templates_of_removed_recording(templates_directory):
    recognizer = make_recognizer(alpha=audio_fixtures.get_recording_path("boat"))
    initial_paths = set(templates_directory.iterdir())
    make_recognizer(alpha=audio_fixtures.get_recording_path("camp"))
    assert set(templates_directory.iterdir()) > initial_paths
    prune_templates(recognizer.vocabulary, None)
    assert set(templates_directory.iterdir()) == initial_paths


def test_unusable_recording_is_reported_and_skipped(templates_directory, tmp_path):
    silent_path = audio_fixtures.save_audio(tmp_path / "quiet.wav", audio_fixtures.make_silence(1))
    recognizer = make_recognizer(alpha=audio_fixtures.get_recording_path("boat"), beta=silent_path)
    assert recognizer.lexicon.problems == [f"{silent_path}: there is no speech in it"]
    assert recognize_word(recognizer, "boat") == "alpha"


def test_lexicons_share_template_sets_of_common_entries(templates_directory):
    active = make_recognizer(alpha=audio_fixtures.get_recording_path("boat"))
    pending = make_recognizer(
        alpha=audio_fixtures.get_recording_path("boat"),
        beta=audio_fixtures.get_recording_path("camp"),
    )
    for active_entry, pending_entry in zip(
        active.lexicon.forms, pending.lexicon.forms, strict=False
    ):
        assert active_entry.template_set is pending_entry.template_set
