"""Names that the manual documents. A failure here means that a user's program would break."""

import json
import pkgutil
import re
from pathlib import Path

import pytest

from signbox.cli.main import main
from signbox.recognition.result import RejectionReason
from signbox.settings import Settings
from support import audio_fixtures

ROOT = Path(__file__).parents[2]
RECOGNIZER_OPTIONS = "--vocabulary --only-vocabulary --no-model"
OPTIONS_BY_COMMAND = {
    "run": "--window",
    "demo": "-o --output",
    "recognize": f"{RECOGNIZER_OPTIONS} --json --realtime --phones --systems",
    "evaluate": f"{RECOGNIZER_OPTIONS} --json",
    "sign": "--audio -o --output --size --json --vocabulary --signing-speed --spelling-speed "
    "--left-handed --no-left-handed --skin-tone --caption-size",
    "signs": "--json --check --sheet --landmarks",
    "vocabulary new": "",
    "vocabulary check": "",
    "vocabulary sync": "",
    "vocabulary export": "",
    "vocabulary list": "--json --site",
    "vocabulary rollback": "",
    "vocabulary forget": "--speaker --clip",
    "enroll": "--speaker --language --window",
    "lips fetch": "",
    "lips read": "--vocabulary",
    "lips learn": "-o --output",
    "lips language": "",
    "model fetch": "--size",
    "doctor": "--window",
}
PYTHON_NAMES = {
    "frontend.features": "FrontEnd.push",
    "frontend.endpoint": "speech_span speech_segments Endpointer",
    "recognition.dtw": "Bank",
    "recognition.onepass": "decode",
    "recognition.ngram": "NGram",
    "recognition.language.tokens": "TokenModels",
    "recognition.language.units": "Units",
}


@pytest.fixture
def run_json(capsys):
    def run_command(*arguments):
        assert main([*map(str, arguments), "--json"]) == 0
        return [json.loads(line) for line in capsys.readouterr().out.splitlines()]

    return run_command


@pytest.fixture
def vocabulary_directory(tmp_path):
    directory = tmp_path / "words"
    (directory / "recordings/boat/ana").mkdir(parents=True)
    (directory / "vocabulary.csv").write_text("word,language,sign\nboat,en,\nseven,en,\n")
    for voice in ("john", "kristin"):
        audio_fixtures.save_audio(
            directory / f"recordings/boat/ana/{voice}.wav", audio_fixtures.load_word("boat", voice)
        )
    return directory


def assert_keys(record, expected):
    assert set(record) == set(expected.split())


@pytest.mark.parametrize(("command", "options"), OPTIONS_BY_COMMAND.items())
def test_command_has_documented_options(command, options, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([*command.split(), "--help"])
    listed = re.findall(r"(?<![\w-])--?[a-z][a-z-]*", capsys.readouterr().out)
    assert set(listed) - {"-h", "--help"} == set(options.split())


def test_recognize_json_keys(run_json, vocabulary_directory):
    path = audio_fixtures.get_recording_path("seven")
    options = ("--vocabulary", vocabulary_directory)
    (plain,) = run_json("recognize", path, *options)
    assert_keys(plain, "file text speaker language words doubt")
    assert_keys(plain["words"][0], "word start end confidence")
    (full,) = run_json("recognize", path, *options, "--phones", "--systems")
    assert_keys(full["phones"][0], "phone start end")
    systems = "decoder phones sound dtw hmm-mfcc hmm-plp hmm-lpcc rover irover"
    assert set(full["systems"]) == {*systems.split(), "free text"}
    (timed,) = run_json("recognize", path, *options, "--realtime")
    assert set(timed) - set(plain) == {"latency_ms"}


def test_evaluate_json_keys(run_json, vocabulary_directory, tmp_path):
    (manifest := tmp_path / "tests.csv").write_text(
        f"path,text\n{audio_fixtures.get_recording_path('boat')},boat\n"
    )
    (metrics,) = run_json("evaluate", manifest, "--vocabulary", vocabulary_directory)
    counts = "unreadable clips right_clips words substitutions deletions insertions"
    assert_keys(metrics, f"accuracy wer confusions {counts}")


def test_sign_json_keys_and_kinds(run_json):
    (plan,) = run_json("sign", "Thank you, Ana, it is 5.")
    assert_keys(plan, "caption items")
    assert_keys(plan["items"][0], "text kind gloss start end")
    assert {item["kind"] for item in plan["items"]} == {"sign", "spelled", "caption", "number"}


def test_signs_json_keys(run_json):
    assert_keys(run_json("signs", "boat")[0], "gloss words meaning sources status")


def test_sync_writes_store_format_1(run_json, vocabulary_directory, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("SIGNBOX_STATE", str(tmp_path / "state"))
    assert main(["vocabulary", "sync", str(vocabulary_directory)]) == 0
    capsys.readouterr()
    entry = run_json("vocabulary", "list", "--site")[0]
    assert_keys(entry, "word language sign recordings speakers clip factory")
    for copy in "ab":
        directory = tmp_path / "state/vocabulary" / copy
        head, contents = (
            json.loads((directory / name).read_text()) for name in ("head.json", "1/contents.json")
        )
        for wrapper in (head, contents):
            assert_keys(wrapper, "format sha256 body")
            assert wrapper["format"] == 1
        assert head["body"] == {"change": 1, "current": 1, "previous": 0}
        assert_keys(contents["body"], "words clips settings")
        assert_keys(contents["body"]["words"][0], "word language sign recordings")
        assert_keys(contents["body"]["words"][0]["recordings"][0], "path sha256 size")


def test_setting_names():
    assert_keys(
        Settings.__struct_fields__,
        "signing_speed spelling_speed left_handed skin_tone caption_size clerk_caption "
        "erase_after_s button_pin microphone camera rotation display",
    )


def test_doubt_values():
    assert set(RejectionReason) == {"no speech", "unclear", "number", "negation", "language"}


@pytest.mark.parametrize(("module", "names"), PYTHON_NAMES.items())
def test_documented_python_names_are_importable(module, names):
    for name in names.split():
        assert callable(pkgutil.resolve_name(f"signbox.{module}:{name}"))


def test_paths_in_the_manual_exist():
    manual = "".join(path.read_text() for path in (ROOT / "README.md", *ROOT.glob("docs/*.md")))
    paths = set(re.findall(r"(?<![\w/])(?:tools|tests|firmware)/[\w/-]+\.py", manual))
    assert len(paths) > 20
    assert [path for path in paths if not (ROOT / path).exists()] == []
