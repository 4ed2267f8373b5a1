"""Parses a volume's request.toml, which lists operations to run in addition to the sync."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from signbox.core.code_page import TextField, check_code_page
from signbox.core.errors import UserError
from signbox.core.suggestions import format_suggestion
from signbox.core.text_file import decode_file
from signbox.settings import read_toml
from signbox.vocabulary.normalization import WordFinder, make_key, sanitize_name, validate_word
from signbox.vocabulary.storage.manifest import StoredFile

_KEYS = ("backup", "rollback", "enroll", "speaker", "forget_speaker", "forget_clip")


@dataclass(frozen=True)
class DeletionRequest:
    """The speakers and clips to remove."""

    speakers: tuple[str, ...] = ()
    clips: tuple[str, ...] = ()
    """Words or file names."""

    def __bool__(self) -> bool:
        return bool(self.speakers or self.clips)

    def __str__(self) -> str:
        speakers = [f"the recordings of {name}" for name in self.speakers]
        return " and ".join(speakers + [f"the clip {name}" for name in self.clips])

    def matches_file(self, file: StoredFile) -> bool:
        if file.path.startswith("signs/"):
            return any(
                make_key(name) == make_key(file.name) or WordFinder([name]).find(file.stem)
                for name in self.clips
            )
        return any(
            make_key(sanitize_name(name)) == make_key(file.speaker or "") for name in self.speakers
        )

    def split_by_name(self) -> list["DeletionRequest"]:
        speakers = [DeletionRequest(speakers=(name,)) for name in self.speakers]
        return speakers + [DeletionRequest(clips=(name,)) for name in self.clips]


@dataclass(frozen=True)
class Request:
    """The requested operations. Each requires confirmation by a button tap."""

    backup: bool = False
    rollback: bool = False
    enroll: tuple[str, ...] | bool = False
    """The words to record, or True for all the site's words."""
    speaker: str | None = None
    """The speaker name for enrollment."""
    deletion: DeletionRequest = field(default_factory=DeletionRequest)


def read_request(path: Path) -> Request:
    values = {}
    for raw_name, value in read_toml(path).items():
        name = make_key(raw_name).replace("-", "_")
        name = "enroll" if name == "enrol" else name
        if name not in _KEYS:
            raise UserError(
                f"{path.name}: no request is called '{raw_name}'{format_suggestion(name, _KEYS)}"
            )
        values[name] = value
    if not decode_file(path).is_unicode:
        lists = (value if isinstance(value, list) else [value] for value in values.values())
        check_code_page(TextField(str(item), path.name) for items in lists for item in items)
    try:
        enroll = values.get("enroll", False)
        speakers = _parse_names("speaker", values.get("speaker", []))
        if len(speakers) > 1:
            raise UserError("speaker takes one name")
        return Request(
            _parse_bool("backup", values.get("backup", False)),
            _parse_bool("rollback", values.get("rollback", False)),
            enroll if isinstance(enroll, bool) else _parse_names("enroll", enroll),
            sanitize_name(speakers[0]) if speakers else None,
            DeletionRequest(
                _parse_names("forget_speaker", values.get("forget_speaker", [])),
                _parse_names("forget_clip", values.get("forget_clip", [])),
            ),
        )
    except UserError as error:
        raise UserError(f"{path.name}: {error}") from None


def _parse_bool(name: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise UserError(f"write {name} = true, with no quotation marks")
    return value


def _parse_names(name: str, value: object) -> tuple[str, ...]:
    names: list[Any] = value if isinstance(value, list) else [value]
    if not all(isinstance(item, str) and item.strip() for item in names):
        raise UserError(f'write {name} = "NAME", with the name in quotation marks')
    return tuple(map(validate_word, names))
