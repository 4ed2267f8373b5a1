"""The manifest of one vocabulary version, with a checksum for each file."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

import msgspec

from signbox.vocabulary.formats.csv_table import encode_csv
from signbox.vocabulary.normalization import check_locale, make_key

TABLE_FILE = "vocabulary.csv"
SETTINGS_FILE = "settings.toml"


class StoredFile(msgspec.Struct, frozen=True):
    """A file's path relative to the vocabulary directory, with its checksum and size."""

    path: str
    sha256: str
    size: int

    def __post_init__(self) -> None:
        check_locale(self.path)

    @staticmethod
    def from_bytes(path: str, data: bytes) -> "StoredFile":
        return StoredFile(path, hashlib.sha256(data).hexdigest(), len(data))

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def stem(self) -> str:
        return self.name.rpartition(".")[0]

    @property
    def suffix(self) -> str:
        return self.name.removeprefix(self.stem)

    @property
    def speaker(self) -> str | None:
        """The SPEAKER in recordings/WORD/SPEAKER/NAME, or None for any other path."""
        parts = self.path.split("/")
        return parts[2] if len(parts) == 4 else None

    def matches_path(self, path: Path, *, size_only: bool = False) -> bool:
        """Return whether `path` is readable and has this size and, unless `size_only`, checksum."""
        try:
            with path.open("rb") as file:
                if os.fstat(file.fileno()).st_size != self.size:
                    return False
                return size_only or hashlib.file_digest(file, "sha256").hexdigest() == self.sha256
        except OSError:
            return False


class StoredEntry(msgspec.Struct, frozen=True):
    """A site entry, as stored in the manifest."""

    word: str
    language: str = "en"
    sign: str | None = None
    recordings: tuple[StoredFile, ...] = ()


class Manifest(msgspec.Struct, frozen=True):
    """A version's words, clips and settings, sorted by key so that equality is canonical."""

    words: tuple[StoredEntry, ...] = ()
    clips: tuple[StoredFile, ...] = ()
    settings: StoredFile | None = None

    def iter_files(self) -> Iterator[StoredFile]:
        """Yield every file except vocabulary.csv, which `encode_table` generates."""
        if self.settings:
            yield self.settings
        for word in self.words:
            yield from word.recordings
        yield from self.clips

    def encode_table(self) -> bytes:
        rows = [(word.word, word.language, word.sign or "", "") for word in self.words]
        return encode_csv([("word", "language", "sign", "remove"), *rows])

    def format_summary(self) -> str:
        recording_count = sum(len(word.recordings) for word in self.words)
        counts = (
            (len(self.words), "word"),
            (recording_count, "recording"),
            (len(self.clips), "clip"),
        )
        return ", ".join(f"{count} {noun}{'' if count == 1 else 's'}" for count, noun in counts)

    def list_speakers(self) -> list[str]:
        return sorted({file.speaker for file in self.iter_files() if file.speaker})

    def index_words(self) -> dict[str, StoredEntry]:
        return {make_key(word.word): word for word in self.words}

    def index_clips(self) -> dict[str, StoredFile]:
        return {make_key(clip.stem): clip for clip in self.clips}

    def drop_files(self, files: set[StoredFile]) -> "Manifest":
        words = tuple(
            msgspec.structs.replace(
                word, recordings=tuple(file for file in word.recordings if file not in files)
            )
            for word in self.words
        )
        clips = tuple(clip for clip in self.clips if clip not in files)
        return Manifest(words, clips, None if self.settings in files else self.settings)
