from hypothesis import given, settings
from hypothesis import strategies as st

from signbox.vocabulary.formats.row_parser import Row
from signbox.vocabulary.merge import (
    ENROLLED_PREFIX,
    ChangeSet,
    ChangeSummary,
    compare_manifests,
    make_recording_path,
    merge_changes,
)
from signbox.vocabulary.normalization import make_key
from signbox.vocabulary.storage.manifest import Manifest, StoredFile

deterministic = settings(derandomize=True, database=None, deadline=None, max_examples=120)
_WORDS = ["water", "Water", "पानी", "why?", "a/b"]
_rows = st.builds(
    Row,
    st.sampled_from(_WORDS),
    st.sampled_from([None, "en", "hi"]),
    st.sampled_from([None, "", "water", "spell"]),
    st.sampled_from([False, False, True]),
)
_bytes = st.sampled_from([b"1", b"2", b"3", b"4"])
_recordings = st.tuples(
    st.sampled_from([None, "Asha", "asha", "Ben"]),
    st.sampled_from(["a.wav", "A.wav", "b.m4a", f"{ENROLLED_PREFIX}1.wav"]),
    _bytes,
)


@st.composite
def change_sets(draw):
    rows = draw(st.lists(_rows, unique_by=lambda row: make_key(row.word)))
    recordings = {
        row.word: [
            StoredFile.from_bytes(make_recording_path(row.word, speaker, name), data)
            for speaker, name, data in draw(st.lists(_recordings, max_size=3))
        ]
        for row in rows
    }
    clips = draw(st.dictionaries(st.sampled_from(["water", "why", "other"]), _bytes))
    return ChangeSet(
        rows,
        recordings,
        [StoredFile.from_bytes(f"signs/{n}.png", data) for n, data in clips.items()],
    )


@deterministic
@given(change_sets(), change_sets())
def test_merge_is_idempotent(first, second):
    merged = merge_changes(merge_changes(Manifest(), first), second)
    assert merge_changes(merged, second) == merged


@deterministic
@given(change_sets(), change_sets())
def test_only_removal_row_deletes_word_or_enrolled_recording(first, second):
    old = merge_changes(Manifest(), first)
    new = merge_changes(old, second)
    removed = {make_key(row.word) for row in second.rows if row.is_removal}
    row_keys = {make_key(row.word) for row in second.rows}
    assert set(new.index_words()) == (set(old.index_words()) | row_keys) - removed
    for name, word in new.index_words().items():
        before = old.index_words().get(name)
        enrolled = (
            [f for f in before.recordings if f.name.startswith(ENROLLED_PREFIX)] if before else []
        )
        incoming = second.recordings.get(word.word, [])
        assert {f.sha256 for f in (*enrolled, *incoming)} <= {f.sha256 for f in word.recordings}
        assert name in row_keys or word == before
    paths = [make_key(file.path) for file in new.iter_files()]
    assert len(set(paths)) == len(paths)
    assert len({make_key(speaker) for speaker in new.list_speakers()}) == len(new.list_speakers())
    assert (compare_manifests(old, new) == ChangeSummary()) == (old == new)


def test_missing_column_keeps_value_and_blank_cell_clears_it():
    old = merge_changes(Manifest(), ChangeSet([Row("पानी", "hi", "WATER")]))
    assert merge_changes(old, ChangeSet([Row("पानी")])) == old
    (word,) = merge_changes(old, ChangeSet([Row("पानी", sign="")])).words
    assert (word.language, word.sign) == ("hi", None)


def test_recording_with_same_name_replaces_existing():
    def make_change_set(name, data):
        return ChangeSet([Row("a")], {"a": [StoredFile.from_bytes(f"recordings/a/{name}", data)]})

    old = merge_changes(
        merge_changes(Manifest(), make_change_set("1.wav", b"old")),
        make_change_set("2.wav", b"other"),
    )
    (word,) = merge_changes(old, make_change_set("1.wav", b"new")).words
    assert word.recordings == (
        StoredFile.from_bytes("recordings/a/1.wav", b"new"),
        StoredFile.from_bytes("recordings/a/2.wav", b"other"),
    )


def test_word_removal_deletes_clip_unless_referenced():
    clips = [
        StoredFile.from_bytes("signs/water.png", b"1"),
        StoredFile.from_bytes("signs/milk.png", b"2"),
    ]
    old = merge_changes(
        Manifest(), ChangeSet([Row("water"), Row("milk"), Row("पानी", "hi", "Water")], {}, clips)
    )
    new = merge_changes(
        old, ChangeSet([Row("water", is_removal=True), Row("milk", is_removal=True)])
    )
    assert compare_manifests(old, new) == ChangeSummary(removed=("milk", "water", "signs/milk.png"))
