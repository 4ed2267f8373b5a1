"""Site settings, from signbox.toml on the SD card and settings.toml in the vocabulary."""

import json
import os
import re
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, NoReturn

import msgspec
import msgspec.inspect

from signbox.core.errors import UserError
from signbox.core.suggestions import format_suggestion
from signbox.core.text_file import read_text
from signbox.core.toml_statements import Statement, parse_statements

HARDWARE_KEYS = frozenset({"button_pin", "microphone", "camera", "rotation", "display"})
_MAX_PROBLEM_COUNT = 30
_SYNTAX_HINT = (
    'write name = value, with text in straight quotes ("text"), numbers like 1.5, '
    "and true or false in small letters"
)


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Every setting, with its default."""

    signing_speed: Annotated[float, msgspec.Meta(ge=0.4, le=2.0)] = 1.0
    """A multiplier of the default signing speed."""
    spelling_speed: Annotated[float, msgspec.Meta(ge=0.8, le=5.0)] = 2.2
    """Letters per second."""
    left_handed: bool = False
    skin_tone: Literal["light", "medium", "brown", "dark"] = "medium"
    caption_size: Literal["small", "medium", "large"] = "medium"
    clerk_caption: bool = False
    """Repeat the caption upside down, for a clerk across a screen that lies flat."""
    erase_after_s: Annotated[float, msgspec.Meta(ge=3, le=300)] = 20
    """How long the caption and replay remain available after signing ends."""
    button_pin: Annotated[int, msgspec.Meta(ge=2, le=27)] = 17
    """The GPIO number, not the physical pin number on the header."""
    microphone: Annotated[str, msgspec.Meta(pattern=r"^[^\x00]*$")] = ""  # a process argument
    """A substring of the preferred microphone's name."""
    camera: bool = False
    """Read the clerk's lips with a USB camera."""
    rotation: Literal[0, 90, 180, 270] = 0
    """Degrees clockwise."""
    display: Annotated[
        str,
        msgspec.Meta(
            pattern=r"^(hdmi|framebuffer|/dev/fb\d+)$",
            description='"hdmi", "framebuffer" or a device such as "/dev/fb1"',
        ),
    ] = "hdmi"


DEFAULTS = Settings()
_FIELD_TYPES = {field.name: field.type for field in msgspec.structs.fields(Settings)}


def get_boot_directory() -> Path:
    """Return the mount point of the SD card's boot partition, which any laptop can edit."""
    return Path(os.environ.get("SIGNBOX_BOOT") or "/boot/firmware")


def load_settings(vocabulary_file: Path | None = None) -> tuple[Settings, list[str]]:
    """Return boot settings overridden by `vocabulary_file`, and a message per ignored line."""
    settings = DEFAULTS
    problems: list[str] = []
    for path, allow_hardware in (
        (get_boot_directory() / "signbox.toml", True),
        (vocabulary_file, False),
    ):
        try:
            if path and path.exists():
                settings = read_settings(
                    path, settings, allow_hardware=allow_hardware, on_problem=problems.append
                )
        except UserError as error:
            problems.append(str(error))
        except OSError as error:
            problems.append(f"{error.filename}: {error.strerror}")
    if excess := problems[_MAX_PROBLEM_COUNT:]:
        problems[_MAX_PROBLEM_COUNT:] = [f"…and {len(excess)} more"]
    return settings, problems


def _raise_problem(problem: str) -> NoReturn:
    raise UserError(problem)


def read_settings(
    path: Path,
    base: Settings = DEFAULTS,
    *,
    allow_hardware: bool = True,
    on_problem: Callable[[str], None] = _raise_problem,
) -> Settings:
    """Return `base` with the valid lines of `path` applied; call `on_problem` for the others.

    The first valid line for a key takes precedence. An unreadable file raises `UserError`.
    """
    values: dict[str, object] = {}
    line_numbers: dict[str, int] = {}
    for statement in parse_statements(read_text(path)):
        if statement.table == {}:
            continue
        try:
            name, value = _validate_statement(statement, allow_hardware)
            if name in values:
                raise UserError(f"{name} is set twice; line {line_numbers[name]} is used")
        except UserError as error:
            on_problem(f"{path.name}, line {statement.line_number}: {error}")
        else:
            values[name], line_numbers[name] = value, statement.line_number
    return msgspec.structs.replace(base, **values)


def read_toml(path: Path) -> dict[str, Any]:
    """Parse the TOML file `path`. A syntax error raises `UserError` with the line number."""
    text = read_text(path)
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise UserError(f"{path.name}: too many brackets") from None
    except ValueError as error:
        lines = text.splitlines()
        position = re.search(r"at line (\d+)", str(error))
        line_number = int(position[1]) if position else len(lines)
        hint = "it is set twice" if "overwrite" in str(error) else _SYNTAX_HINT
        problem = _describe_syntax_error(lines[line_number - 1], hint)
        raise UserError(f"{path.name}, line {line_number}: {problem}") from None


def _describe_syntax_error(line: str, hint: str = _SYNTAX_HINT) -> str:
    return f"cannot read {line.strip()[:60]!r}: {hint}"


def _validate_statement(statement: Statement, allow_hardware: bool) -> tuple[str, object]:
    """Return the setting's name and its converted value, or raise `UserError`."""
    if statement.table is None:
        raise UserError(_describe_syntax_error(statement.first_line))
    ((key, value),) = statement.table.items()
    name = key.lower().replace("-", "_")
    if statement.first_line.lstrip().startswith("["):
        raise UserError(f"remove {statement.first_line.strip()[:60]}: settings have no sections")
    if name not in _FIELD_TYPES:
        hint = format_suggestion(name, _FIELD_TYPES)
        raise UserError(f"no setting is called {key[:60]!r}{hint}")
    if name in HARDWARE_KEYS and not allow_hardware:
        raise UserError(f"{name} belongs in signbox.toml on the SD card")
    normalized = value.strip().lower() if isinstance(value, str) else value
    try:
        return name, msgspec.convert(normalized, _FIELD_TYPES[name], strict=False)  # "90" is 90
    except (msgspec.ValidationError, ValueError):  # an overlong integer is a bare ValueError
        allowed = _describe_allowed_values(msgspec.inspect.type_info(_FIELD_TYPES[name]))
        source = statement.first_line.partition("=")[2].strip()
        raise UserError(f"{name} must be {allowed}, not {source:.40}") from None


def _describe_allowed_values(type_info: msgspec.inspect.Type) -> str:
    match type_info:
        case msgspec.inspect.Metadata(extra_json_schema={"description": description}):
            return str(description)
        case msgspec.inspect.LiteralType(values=values):
            return "one of " + ", ".join(map(json.dumps, values))
        case msgspec.inspect.IntType(ge=low, le=high) | msgspec.inspect.FloatType(ge=low, le=high):
            return f"a number from {low:g} to {high:g}"
        case msgspec.inspect.BoolType():
            return "true or false"
    return "text in quotes"
