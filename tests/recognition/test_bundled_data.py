"""Tests of the bundled vocabularies in models/."""

from signbox.core.paths import MODELS_DIRECTORY
from signbox.notation.dictionary import load_dictionary
from signbox.planning.planner import Planner
from signbox.vocabulary.formats.directory_reader import read_vocabulary
from signbox.vocabulary.storage.store import load_factory_vocabulary


def test_factory_vocabulary_has_camp_words_and_two_recordings_per_entry():
    entries = load_factory_vocabulary().entries
    expected_words = {"ants", "boat", "bonfire", "camp", "dawn", "dusk", "flies", "bugs"}
    assert expected_words <= {entry.word for entry in entries}
    assert {len(entry.recordings) for entry in entries} == {2}


def test_every_hindi_entry_maps_to_its_sign():
    hindi = read_vocabulary(MODELS_DIRECTORY / "hindi")
    planner = Planner(load_dictionary(), hindi)
    assert len(hindi.entries) >= 250
    for entry in hindi.entries:
        (item,) = planner.plan(entry.word).items
        assert (entry.language, item.kind, item.gloss) == ("hi", "sign", entry.sign)
