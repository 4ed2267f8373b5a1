import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from signbox.cli.main import main
from signbox.core.errors import UserError
from signbox.core.text_file import read_text
from signbox.settings import Settings, load_settings, read_settings

TEXT = '# Café “Nord”\n\nrotation = 90\nmicrophone = "Jabra é"\nsigning_speed = 0.8\n'
EXPECTED_SETTINGS = Settings(rotation=90, microphone="jabra é", signing_speed=0.8)


@pytest.fixture
def settings_path(tmp_path, monkeypatch):
    monkeypatch.setenv("SIGNBOX_BOOT", str(tmp_path))
    return tmp_path / "signbox.toml"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_settings_parse_in_every_encoding_and_newline_style(settings_path, encoding, newline):
    bom = "\ufeff" if encoding == "utf-16-be" else ""
    settings_path.write_bytes((bom + TEXT.replace("\n", newline)).encode(encoding))
    assert read_settings(settings_path) == EXPECTED_SETTINGS


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("text", ["5 €\n", "é\n", "“Straße” – 2°\n"])
def test_short_file_is_decoded_correctly(settings_path, text, encoding):
    settings_path.write_bytes(text.encode(encoding))
    assert read_text(settings_path) == text


def test_case_and_quoted_numbers_are_normalized(settings_path):
    settings_path.write_text('Button-Pin = "22"\nDISPLAY = " Framebuffer"\nrotation\xa0= "180"')
    assert read_settings(settings_path) == Settings(
        button_pin=22, display="framebuffer", rotation=180
    )


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("rotation = 45", "rotation must be one of 0, 90, 180, 270, not 45"),
        ("rotaton = 90", "did you mean 'rotation'?"),
        ("signing_speed = 9", "from 0.4 to 2"),
        ("signing_speed = nan", "from 0.4 to 2"),
        ("signing_speed = 0,8", "numbers like 1.5"),
        ("microphone = “USB”", "straight quotes"),
        ('microphone = "USB', "straight quotes"),
        ("microphone = 2", "text in quotes"),
        ('microphone = "a\\u0000"', "text in quotes"),
        ("left_handed = True", "small letters"),
        ('left_handed = "maybe"', "true or false"),
        ('display = "lcd"', '"hdmi", "framebuffer"'),
        ("button_pin = 22", "set twice"),
        ("Button-Pin = 22", "set twice; line 2 is used"),
        ("[screen]", "no sections"),
        ("[[screen]]", "no sections"),
        ("screen.rotation = 90", "no setting is called 'screen'"),
        ("rotation = [90,", "cannot read"),
        ("rotation = [\n90,\n]", "must be one of"),
        ('microphone = """USB', "straight quotes"),
        ("microphone = 'USB", "straight quotes"),
        ("rotation: 90", "name = value"),
        pytest.param("rotation = " + "9" * 5000, "cannot read", id="overlong integer"),
        pytest.param("rotation = 0x" + "f" * 5000, "must be one of", id="overlong hexadecimal"),
        pytest.param("rotation = " + "[" * 5000, "cannot read", id="deep nesting"),
    ],
)
def test_invalid_line_is_reported_and_other_lines_apply(settings_path, line, cause):
    settings_path.write_text(f"# rotation = 0\nbutton_pin = 4\n{line}\nskin_tone = 'dark'\n")
    settings, (problem,) = load_settings()
    assert settings == Settings(button_pin=4, skin_tone="dark")
    assert problem.startswith("signbox.toml, line 3: ")
    assert cause in problem


VALID_VALUES = {"button_pin": 22, "rotation": 90, "signing_speed": 0.5, "skin_tone": "dark"}
INVALID_LINES = ["colour = 1", "rotation = 7", "camera = [", "display = 'a", "[a]", "= 1", "a = {"]


@hypothesis_settings(derandomize=True, max_examples=50, deadline=None, database=None)
@given(st.permutations([f"{k} = {v!r}" for k, v in VALID_VALUES.items()] + INVALID_LINES))
def test_invalid_lines_in_any_order_affect_no_valid_line(tmp_path_factory, lines):
    path, problems = tmp_path_factory.getbasetemp() / "mixed.toml", []
    path.write_text("\n".join(lines))
    assert read_settings(path, on_problem=problems.append) == Settings(**VALID_VALUES)
    assert [problem.partition(":")[0] for problem in problems] == [
        f"mixed.toml, line {line_number}"
        for line_number, line in enumerate(lines, 1)
        if line in INVALID_LINES
    ]


def test_multi_line_value_is_one_statement(settings_path):
    settings_path.write_text('microphone = """\nJabra"""\nrotation = 90')
    assert load_settings() == (Settings(microphone="jabra", rotation=90), [])


def test_invalid_vocabulary_setting_keeps_boot_value(settings_path, tmp_path):
    settings_path.write_text("signing_speed = 0.8")
    (site_path := tmp_path / "settings.toml").write_text("signing_speed = 9\nleft_handed = true")
    settings, (problem,) = load_settings(site_path)
    assert settings == Settings(signing_speed=0.8, left_handed=True)
    assert problem.startswith("settings.toml, line 1: ")


def test_problem_list_is_capped(settings_path):
    settings_path.write_text("?\n" * 100 + "rotation = 90")
    settings, problems = load_settings()
    assert (settings.rotation, problems[30:]) == (90, ["…and 70 more"])


def test_sign_applies_valid_lines_and_reports_invalid_lines(settings_path, capsys):
    def run_sign(text):
        settings_path.write_text(text)
        assert main(["sign", "Hello", "--json"]) == 0
        return capsys.readouterr()

    expected = run_sign("signing_speed = 0.5").out
    output, errors = run_sign("colour = 1\nsigning_speed = 0.5")
    assert output == expected != run_sign("").out
    assert errors == "signbox: ignoring signbox.toml, line 1: no setting is called 'colour'\n"


def test_missing_or_empty_file_returns_defaults(settings_path):
    assert load_settings() == (Settings(), [])
    settings_path.touch()
    assert load_settings() == (Settings(), [])


def test_vocabulary_overrides_all_but_hardware_settings(settings_path, tmp_path):
    settings_path.write_text("rotation = 90\nsigning_speed = 0.8\nleft_handed = true")
    site_path = tmp_path / "settings.toml"
    site_path.write_text("signing_speed = 1.0")
    assert load_settings(site_path) == (Settings(rotation=90, left_handed=True), [])
    site_path.write_text("rotation = 180")
    settings, (problem,) = load_settings(site_path)
    assert settings.rotation == 90
    assert problem == "settings.toml, line 1: rotation belongs in signbox.toml on the SD card"


def test_oversized_file_is_rejected(settings_path):
    settings_path.write_text("# padding\n" * 20_000)
    with pytest.raises(UserError, match="larger than 100 kB"):
        read_settings(settings_path)


@hypothesis_settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(
    st.binary(max_size=40) | st.text("rotain=\"'[]{}.\\ 90\n\r\x0c", max_size=30).map(str.encode)
)
def test_arbitrary_bytes_return_settings_or_one_line_error(tmp_path_factory, data):
    path = tmp_path_factory.getbasetemp() / "any.toml"
    path.write_bytes(data)
    try:
        result = read_settings(path)
    except UserError as error:
        result = str(error)
    assert isinstance(result, Settings) or (result.startswith("any.toml") and "\n" not in result)
