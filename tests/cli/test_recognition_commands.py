"""`signbox recognize` and `signbox evaluate`."""

import json
import os
import subprocess
import sys

import pytest

from signbox.backends.moonshine.model import fetch_model
from signbox.cli.main import main
from signbox.core.errors import UserError
from signbox.evaluation.manifest import ManifestRow, read_manifest
from signbox.evaluation.metrics import compute_metrics
from support import audio_fixtures


@pytest.fixture
def vocabulary_options(tmp_path):
    (tmp_path / "words").mkdir()
    (tmp_path / "words/vocabulary.csv").write_text("word\nboat\nbonfire\nseven\n")
    return ["--vocabulary", str(tmp_path / "words")]


def test_recognize_reports_bad_file_and_continues(tmp_path, vocabulary_options, capsys):
    (tmp_path / "empty.wav").touch()
    files = [
        str(path)
        for path in (
            audio_fixtures.get_recording_path("boat"),
            tmp_path / "empty.wav",
            audio_fixtures.get_recording_path("seven"),
        )
    ]
    assert main(["recognize", "--json", *vocabulary_options, *files]) == 1
    output, errors = capsys.readouterr()
    lines = list(map(json.loads, output.splitlines()))
    assert [(line["file"], line["text"]) for line in lines] == list(
        zip(files, ["boat", "", "seven"], strict=True)
    )
    assert lines[2]["words"][0].keys() == {"word", "start", "end", "confidence"}
    assert (lines[0]["speaker"], lines[0]["language"]) == (None, "en")
    assert errors == f"signbox: {files[1]}: the file is empty\n"


def test_recognize_offline_without_model_warns_and_uses_cepstra(tmp_path, vocabulary_options):
    (tmp_path / "words/recordings/boat").mkdir(parents=True)
    recording_path = audio_fixtures.save_audio(
        tmp_path / "words/recordings/boat/a.wav", audio_fixtures.load_word("boat")
    )
    cache_variables = {
        name: str(tmp_path / "cache") for name in ("XDG_CACHE_HOME", "HF_HOME", "HF_HUB_CACHE")
    }
    process = subprocess.run(
        [sys.executable, "-m", "signbox", "recognize", *vocabulary_options, recording_path],
        env={**os.environ, **cache_variables, "HF_HUB_OFFLINE": "1"},
        capture_output=True,
        text=True,
        check=True,
    )
    assert process.stdout == "boat\n"
    assert "on cepstra" in process.stderr


def test_evaluate_counts_each_kind_of_error(tmp_path, vocabulary_options, capsys):
    rows = [("boat", "Boat!"), ("seven", "eleven"), ("bonfire", "big bonfire"), ("boat", "")]
    manifest = tmp_path / "manifest.csv"
    manifest.write_text(
        "path,text\n"
        + "".join(
            f"{audio_fixtures.get_recording_path(word)},{reference}\n" for word, reference in rows
        )
    )
    assert main(["evaluate", str(manifest), "--only-vocabulary", *vocabulary_options]) == 0
    output = capsys.readouterr().out
    assert "25.0% (1 of 4 clips)" in output
    assert "75.0% (1 substitutions, 1 deletions, 1 insertions in 4 words)" in output
    assert "1  eleven -> seven" in output


def test_free_text_is_normalized_but_vowel_signs_are_kept():
    metrics = compute_metrics(
        ["in fifteen minutes", "दिन"], ["In 15 minutes.", "दान"], is_free_text=True
    )
    assert (metrics.right_clips, metrics.confusions) == (1, [("दिन", "दान", 1)])


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ('path,text\na/b.wav,"café, please"\n', "utf-8-sig"),
        ("My test set\r\n\r\n Text ; PATH \r\ncafé, please;a\\b.wav\r\n;\r\n", "cp1252"),
        ("path\ttext\tspeaker\na/b.wav\tcafé, please\tana\n", "utf-16"),
    ],
)
def test_read_manifest_accepts_encodings_and_delimiters(tmp_path, text, encoding):
    (tmp_path / "m.csv").write_bytes(text.encode(encoding))
    assert read_manifest(tmp_path / "m.csv") == [ManifestRow(tmp_path / "a/b.wav", "café, please")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file,words\na.wav,yes\n", "no header row"),
        ("path,text\n", "no clips"),
        ("path,text\na.wav,yes, please\n", "line 2: more cells"),
        ("path,text\n\n,yes\n", "line 3: there is no path"),
    ],
)
def test_invalid_manifest_error_names_cause(tmp_path, text, cause):
    (tmp_path / "m.csv").write_text(text)
    with pytest.raises(UserError, match=cause):
        read_manifest(tmp_path / "m.csv")


def test_recognize_writes_only_to_signbox_cache(tmp_path, vocabulary_options):
    home, cache = tmp_path / "home", tmp_path / "home/.cache/signbox"
    cache.mkdir(parents=True)
    (cache / "models").symlink_to(fetch_model("base").parent)
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith(("XDG", "ORT"))
    }
    command = [
        sys.executable,
        "-m",
        "signbox",
        "recognize",
        *vocabulary_options,
        audio_fixtures.get_recording_path("boat"),
    ]
    subprocess.run(command, env={**environment, "HOME": str(home)}, capture_output=True, check=True)
    assert set(cache.parent.iterdir()) == {cache}


def test_uncertain_words_are_marked_in_json_in_text_and_in_the_plan(
    tmp_path, vocabulary_options, capsys
):
    segments = audio_fixtures.load_sentence("2-name"), audio_fixtures.load_sentence("5-boat") / 10
    path = str(
        audio_fixtures.save_audio(
            tmp_path / "talker.wav", audio_fixtures.make_speech(*segments).samples_16khz
        )
    )
    for command in (["recognize", path], ["recognize", "--json", path]):
        assert main([*command, *vocabulary_options]) == 0
    assert main(["sign", "--json", "--audio", path, *vocabulary_options]) == 0
    text, recognized, plan = capsys.readouterr().out.splitlines()
    assert text == "What is your name? (The boat leaves at dawn?)."
    flags = [word.get("uncertain") for word in json.loads(recognized)["words"]]
    assert flags == [None] * 4 + [True] * 5
    uncertain_items = [item for item in json.loads(plan)["items"] if item.get("uncertain")]
    assert [item["kind"] for item in uncertain_items] == ["caption"] * 5
