import os
import subprocess
import sys
import unicodedata

import pytest

from signbox.core.errors import UserError
from signbox.vocabulary import limits
from signbox.vocabulary.formats.directory_reader import read_vocabulary
from signbox.vocabulary.storage import store
from signbox.vocabulary.validation_report import ValidationError
from support.vocabulary_builders import read_installed, read_tree, sync_unvalidated, write_directory

pytestmark = pytest.mark.usefixtures("stub_sandbox")


def test_file_names_match_words_after_normalization(tmp_path):
    files = {
        unicodedata.normalize("NFD", "Recordings/CAFÉ/Zoë/New Recording 2.M4A"): "1",
        "Recordings/how_are_you/a.wav": "2",
        "Recordings/thank you.mp3": "3",
        "Recordings/thank you/._a.wav": "clutter",
        "Recordings/.DS_Store": "clutter",
        "Signs/How are you.JPG": "4",
        "Signs/well.png": "5",
        "Signs/Thumbs.db": "clutter",
        "._vocabulary.csv": "clutter",
        "~$vocabulary.xlsx": "clutter",
    }
    write_directory(tmp_path / "stick/SIGNBOX", "café\nHow are you?\nThank you\nwe'll\n", files)
    assert sync_unvalidated(tmp_path / "stick").warnings == ()
    words, clips, _ = read_installed()
    assert {word: recordings for word, (_, _, recordings) in words.items()} == {
        "café": [("Zoë", b"1")],
        "How are you?": [("", b"2")],
        "Thank you": [("", b"3")],
        "we'll": [],
    }
    assert clips == {"how are you": b"4", "how are you?": b"4", "well": b"5"}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"recordings/watre/a.wav": ""}, "recordings/watre: no row .* mean 'water'"),
        ({"recordings/water/a/b/c.wav": ""}, "recordings/water/a/b: too deep"),
        ({"signs/water.mp4": "", "signs/Water.png": ""}, "is for the same word"),
        ({"signs/water/a.mp4": ""}, "signs/water: a clip goes straight into signs"),
        ({"request.toml": "bakup = true"}, "no request is called 'bakup' .* 'backup'"),
        ({"request.toml": "rollback = 'no'"}, "write rollback = true"),
        ({"request.toml": "forget_clip = true"}, 'write forget_clip = "NAME"'),
        ({"request.toml": "", "request.toml.txt": ""}, "there is another request.toml"),
    ],
)
def test_invalid_directory_leaves_store_unchanged(tmp_path, files, message):
    sync_unvalidated(write_directory(tmp_path / "first", "milk\n"))
    before = read_tree(tmp_path / "state")
    with pytest.raises(UserError, match=message):
        sync_unvalidated(write_directory(tmp_path / "site", "water\n", files))
    assert read_tree(tmp_path / "state") == before


def test_invalid_setting_warns_and_does_not_block_sync(tmp_path):
    text = "left_handed = true\nbutton_pin = 4\nspeed = 2"
    report = sync_unvalidated(
        write_directory(tmp_path / "site", "water\n", {"settings.toml": text})
    )
    assert report.changes.added[0] == "water"
    locations = [line.partition(":")[0] for line in report.warnings]
    assert locations == ["settings.toml, line 2", "settings.toml, line 3"]


def test_all_errors_are_reported_together(tmp_path):
    table = "word,language,remove\na,Klingon,\nb,,\nc,,perhaps\n"
    with pytest.raises(ValidationError) as raised:
        sync_unvalidated(write_directory(tmp_path / "site", table, {"request.toml": "speed = 2"}))
    locations = [line.partition(":")[0] for line in raised.value.errors]
    assert locations == ["vocabulary.csv, row 2", "vocabulary.csv, row 4", "request.toml"]


def test_unused_files_and_columns_produce_warnings(tmp_path):
    files = {"recordings/water/a.docx": "", "signs/water.heic": "", "run.py": "", "audio/a.wav": ""}
    report = sync_unvalidated(write_directory(tmp_path / "site", "word,notes\nwater,cold\n", files))
    assert {line.partition(":")[0] for line in report.warnings} == {
        "audio",
        "run.py",
        "vocabulary.csv",
        "recordings/water/a.docx",
        "signs/water.heic",
    }


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"vocabulary.xls": ""}, "vocabulary.xls: not read; .* save it as vocabulary.xlsx"),
        ({"vocabulary.unfinished": "", "signs/a.png": ""}, "vocabulary.unfinished: not read"),
        ({"photo.jpg": ""}, "no vocabulary.csv"),
        ({"words.csv": "a", "signbox.key": "k"}, "words.csv: not read; .* name it vocabulary.csv$"),
        (
            {"Book1.XLSX": "", "vocabulary.csv": "word\n", "request.toml": "# backup = true"},
            "Book1.XLSX: not read; .* name it vocabulary.xlsx$",
        ),
        (
            {"list.ods": "", "recordings/a/1.wav": "", "signs/a.png": ""},
            "^list.ods: not read; .* name it vocabulary.ods$",
        ),
    ],
)
def test_missing_table_is_reported(tmp_path, files, message):
    with pytest.raises(UserError, match=message):
        sync_unvalidated(write_directory(tmp_path / "site", files=files))


@pytest.mark.parametrize(
    "files",
    [
        {"vocabulary.csv": "a"},
        {"signs/a.png": ""},
        {"settings.toml": ""},
        {"request.toml": "backup = true"},
    ],
)
def test_other_spreadsheet_does_not_block_sync(tmp_path, files):
    report = sync_unvalidated(
        write_directory(tmp_path / "site", files=files | {"rota.csv": "Monday"})
    )
    assert report.warnings == (
        "rota.csv: not read; if it is the word list, name it vocabulary.csv",
    )


@pytest.mark.parametrize(
    "name",
    ["vocabulary.txt", "recordings/water/a.wav", "recordings/water", "signs", "settings.toml"],
)
def test_sync_rejects_symlinks(tmp_path, name):
    outside = write_directory(tmp_path / "outside", files={"a.wav": "private"})
    link = write_directory(tmp_path / "site", "water\n") / name
    link.parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(outside / "a.wav" if link.suffix else outside)
    with pytest.raises(UserError, match=f"{name}: links are not followed"):
        sync_unvalidated(tmp_path / "site")


def test_read_vocabulary_follows_symlinks(tmp_path):
    outside = write_directory(tmp_path / "outside", files={"water/a.wav": "1"})
    (write_directory(tmp_path / "site", "water\n") / "recordings").symlink_to(outside)
    assert read_vocabulary(tmp_path / "site").entries[0].recordings[0].path.read_text() == "1"


def test_fifo_is_rejected_without_blocking(tmp_path):
    os.mkfifo(write_directory(tmp_path / "site", "water\n") / "settings.toml")
    with pytest.raises(UserError, match="not a plain file"):
        sync_unvalidated(tmp_path / "site")


def test_names_cannot_traverse_outside_store(tmp_path):
    files = {"recordings/up/..\\x/a\nb\udcff.wav": "1", "signs/a:b.png": "2"}
    before = read_tree(write_directory(tmp_path / "site", "../../../up\n/etc/x\n", files).parent)
    assert sync_unvalidated(tmp_path / "site").warnings == ()
    (tmp_path / "site/recordings/up/..\\x").rename(tmp_path / "site/recordings/up/x\\..")
    sync_unvalidated(tmp_path / "site")
    assert read_installed()[0]["../../../up"][2] == [("x_._", b"1")]
    written = [path for path in read_tree(tmp_path) if path not in before]
    assert all(
        store.get_store_directory() in path.parents or "site" in path.parts for path in written
    )


@pytest.mark.parametrize(
    ("name", "size"),
    [
        ("vocabulary.csv", limits.MAX_TABLE_BYTES),
        ("recordings/water/a.wav", limits.MAX_RECORDING_BYTES),
        ("signs/water.mp4", limits.MAX_CLIP_BYTES),
        ("request.toml", limits.MAX_TEXT_BYTES),
    ],
)
def test_file_over_size_limit_is_rejected(tmp_path, name, size):
    os.truncate(write_directory(tmp_path / "site", "water\n", {name: ""}) / name, size + 1)
    with pytest.raises(UserError, match=f"{name}: larger than the limit"):
        sync_unvalidated(tmp_path / "site")


def test_total_size_limit_is_checked_before_copying(tmp_path):
    names = [f"signs/{number}.mp4" for number in range(14)]
    for name in names:
        os.truncate(
            write_directory(tmp_path / "site", "word", {name: ""}) / name, limits.MAX_CLIP_BYTES
        )
    with pytest.raises(UserError, match="more than 4,000 MB"):
        sync_unvalidated(tmp_path / "site", progress=lambda *_: pytest.fail("began to copy"))


def test_file_count_limit_is_checked_before_copying(tmp_path, monkeypatch):
    monkeypatch.setattr("signbox.maintenance.importer.MAX_FILES", 2)
    site = write_directory(tmp_path / "site", "a", {f"recordings/a/{n}.wav": n for n in "123"})
    with pytest.raises(UserError, match="more than 2 files"):
        sync_unvalidated(site, progress=lambda *_: pytest.fail("began to copy"))


def test_store_reader_imports_no_slow_dependencies():
    code = "import sys, signbox.vocabulary.storage.store; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "av", "python_calamine", "PIL"} & set(modules)
