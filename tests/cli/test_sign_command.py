import json

import av
import pytest
from PIL import Image

from signbox.cli.main import main
from signbox.core import paths


@pytest.fixture
def site_directory(tmp_path, monkeypatch):
    """A vocabulary directory, with empty state and boot directories so that no settings apply."""
    monkeypatch.setenv("SIGNBOX_STATE", str(tmp_path / "state"))
    monkeypatch.setenv("SIGNBOX_BOOT", str(tmp_path / "boot"))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "site" / "signs").mkdir(parents=True)
    (tmp_path / "site" / "vocabulary.csv").write_text("word\nlocker\n")
    return tmp_path / "site"


def run_sign_command(capsys, *arguments):
    assert main(["sign", "--json", *map(str, arguments)]) == 0
    stdout, stderr = capsys.readouterr()
    (line,) = stdout.splitlines()
    return json.loads(line), stderr


def test_json_lists_items_in_time_order(site_directory, capsys):
    result, stderr = run_sign_command(capsys, "Thank you, Ana")
    assert (result["caption"], stderr) == ("Thank you, Ana", "")
    thanks, name = result["items"]
    assert thanks == {
        "text": "Thank you",
        "kind": "sign",
        "gloss": "THANK-YOU",
        "start": 0.0,
        "end": name["start"],
    }
    assert (name["text"], name["kind"]) == ("Ana", "spelled")
    assert name["end"] > name["start"] > 0.5


@pytest.mark.parametrize("name", ["out.mp4", "out.gif"])
def test_video_matches_signing_duration_and_has_motion(site_directory, capsys, name):
    result, _ = run_sign_command(capsys, "Yes", "-o", name, "--size", "480x320")
    with av.open(name) as container:
        frames = list(container.decode(video=0))
    assert (frames[0].width, frames[0].height) == (480, 320)
    assert 0 < frames[-1].time - result["items"][-1]["end"] < 2
    rest, signing = (frames[index].to_ndarray(format="rgb24")[:, 240:] for index in (0, 12))
    assert (abs(rest.astype(int) - signing) > 40).mean() > 0.01


def test_strip_has_one_tile_per_letter(site_directory):
    assert main(["sign", "Okonkwo", "-o", "out.png"]) == 0
    assert Image.open("out.png").width == 10 + 7 * 210


def test_site_clip_is_used_or_reported_and_spelled_if_corrupt(site_directory, capsys):
    Image.new("RGB", (8, 8)).save(site_directory / "signs" / "locker.png")
    assert (
        run_sign_command(capsys, "locker", "--vocabulary", site_directory)[0]["items"][0]["kind"]
        == "clip"
    )
    (site_directory / "signs" / "locker.png").write_text("not a picture")
    result, stderr = run_sign_command(capsys, "locker", "--vocabulary", site_directory)
    assert result["items"][0]["kind"] == "spelled"
    assert result["items"][0]["problem"].startswith("locker.png: it is damaged")
    assert stderr.count("locker.png: it is damaged") == 1


def test_missing_font_is_reported(site_directory, capsys, monkeypatch):
    monkeypatch.setattr("signbox.screen.text.fonts.find_noto_files", dict)
    assert "Noto Sans Devanagari" in run_sign_command(capsys, "José पानी", "-o", "out.png")[1]


def test_audio_input_is_signed(site_directory, capsys):
    result, _ = run_sign_command(
        capsys,
        "--audio",
        paths.MODELS_DIRECTORY / "demo" / "2-name.opus",
        "--vocabulary",
        site_directory,
    )
    assert result["caption"].lower().rstrip("?.") == "what is your name"
    assert result["items"][-1]["gloss"] == "NAME"


def test_flags_override_site_settings_which_override_defaults(site_directory, capsys):
    def get_end_s(*flags):
        return run_sign_command(capsys, "Hello", "--vocabulary", site_directory, *flags)[0][
            "items"
        ][0]["end"]

    default_end_s = get_end_s()
    (site_directory / "settings.toml").write_text("signing_speed = 0.5\n")
    assert get_end_s() == pytest.approx(2 * default_end_s, abs=0.01)
    assert get_end_s("--signing-speed", 2) == pytest.approx(default_end_s / 2, abs=0.01)


@pytest.mark.parametrize(
    ("arguments", "expected_error"),
    [
        ([" "], "give a text to sign or --audio FILE"),
        (["Hi", "--audio", "a.wav"], "not both"),
        (["a" * 2001], "the limit is 2000"),
        (["Xy" * 400, "-o", "out.png"], "a strip holds 600 pictures"),
        (["caf\udce9"], "not in UTF-8"),
        (["Hi", "-o", "out.avi"], "must end in .mp4, .gif or .png"),
        (["Hi", "-o", "nowhere/out.mp4"], "there is no folder nowhere"),
        (["Hi", "--signing-speed", "9"], "--signing-speed must be <= 2.0"),
        (["--audio", "a.mp4", "-o", "./a.mp4"], "is the recording itself"),
        (["--audio", "missing.wav"], "missing.wav"),
    ],
)
def test_invalid_arguments_print_one_line_and_write_no_file(
    site_directory, capsys, arguments, expected_error
):
    assert main(["sign", *arguments]) == 1
    stdout, stderr = capsys.readouterr()
    assert (stdout, stderr.count("\n")) == ("", 1)
    assert expected_error in stderr
    assert not list(site_directory.parent.glob("*.*"))
