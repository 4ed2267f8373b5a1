"""Reads the store, which `Transaction` writes. docs/vocabulary.md describes the format.

The store has two replicas that share no file, so corruption of any one file loses no data.
Reading takes no lock and writes nothing.
"""

import errno
import functools
import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec

from signbox.core import paths
from signbox.core.errors import UserError
from signbox.vocabulary.formats.directory_reader import index_clips_by_name, read_vocabulary
from signbox.vocabulary.limits import MB
from signbox.vocabulary.model import Entry, Recording, Vocabulary
from signbox.vocabulary.normalization import make_key
from signbox.vocabulary.storage.manifest import Manifest, StoredFile

FORMAT_VERSION = 1
REPLICAS = ("a", "b")
HEAD_FILE = "head.json"
MANIFEST_FILE = "contents.json"
EMPTY_VERSION = 0
"""The number of the empty version, which has no directory."""

# To keep startup fast, the largest files beyond this total are verified by size only.
# The next transaction hashes all files, and the daemon runs one shortly after startup.
_MAX_STARTUP_HASH_BYTES = 64 * MB

_NON_CORRUPTION_ERRNOS = (errno.EACCES, errno.EMFILE, errno.ENFILE, errno.ENOMEM)


class Head(msgspec.Struct, frozen=True):
    """The current and previous version numbers. Replacing the head file is the commit point."""

    change: int = 0
    """The commit counter. If two heads differ, the one with the higher value is newer."""
    current: int = EMPTY_VERSION
    previous: int | None = None


class _ChecksummedBody(msgspec.Struct):
    format: int
    sha256: str
    body: msgspec.Raw


@dataclass(frozen=True)
class Version:
    """The readable part of one stored version."""

    number: int = EMPTY_VERSION
    manifest: Manifest = field(default_factory=Manifest)
    paths: dict[StoredFile, Path] = field(default_factory=dict)
    """The path of an intact copy of each file."""
    integrity_errors: tuple[str, ...] = ()


def get_store_directory() -> Path:
    return paths.get_state_directory().absolute() / "vocabulary"


def encode_with_checksum(body: Head | Manifest) -> bytes:
    """Encode `body` as JSON, wrapped with the format version and a checksum of both."""
    raw = msgspec.json.encode(body)
    return (
        msgspec.json.encode(
            _ChecksummedBody(
                FORMAT_VERSION, _compute_checksum(FORMAT_VERSION, raw), msgspec.Raw(raw)
            )
        )
        + b"\n"
    )


def _compute_checksum(format_number: int, body: bytes) -> str:
    return hashlib.sha256(b"%d\n%b" % (format_number, body)).hexdigest()


def _read_verified[Body](name: str, body_type: type[Body]) -> Iterator[Body]:
    """Yield the decoded body of file `name` from each replica where its checksum is valid."""
    for replica in REPLICAS:
        try:
            envelope = msgspec.json.decode(
                (get_store_directory() / replica / name).read_bytes(), type=_ChecksummedBody
            )
        except OSError as error:
            if error.errno in _NON_CORRUPTION_ERRNOS:
                raise
            continue
        except (msgspec.DecodeError, UnicodeDecodeError):
            continue
        if envelope.sha256 != _compute_checksum(envelope.format, bytes(envelope.body)):
            continue
        if envelope.format > FORMAT_VERSION:
            raise UserError(
                f"{get_store_directory()} was written by a later Signbox; upgrade this one"
            )
        yield msgspec.json.decode(envelope.body, type=body_type)


def list_version_numbers() -> list[int]:
    """Return the numbers of all version directories, referenced or not, in ascending order."""
    names = (
        path.name
        for replica in REPLICAS
        for path in (get_store_directory() / replica).glob("[1-9]*")
    )
    return sorted({int(name) for name in names if name.isdecimal()})


def read_heads() -> list[Head]:
    """Return the head of each replica whose head file is intact."""
    return list(_read_verified(HEAD_FILE, Head))


def read_head() -> Head:
    if heads := read_heads():
        return max(heads, key=lambda head: head.change)
    # Both heads are unreadable. A version directory is numbered only once it is complete.
    numbers = [EMPTY_VERSION, *list_version_numbers()]
    return Head(0, numbers[-1], numbers[-2] if len(numbers) > 1 else None)


def read_manifest(number: int) -> Manifest | None:
    """Return the manifest of version `number`, or None if it is corrupt in both replicas."""
    return (
        Manifest()
        if number == EMPTY_VERSION
        else next(_read_verified(f"{number}/{MANIFEST_FILE}", Manifest), None)
    )


def make_version(number: int, manifest: Manifest, file_paths: dict[StoredFile, Path]) -> Version:
    """Build a version, dropping each file not in `file_paths` and reporting an integrity error."""
    missing = {file for file in manifest.iter_files() if file not in file_paths}
    errors = sorted(
        f"{file.path} is damaged in the box, and must be synced again" for file in missing
    )
    return Version(
        number, manifest.drop_files(missing) if missing else manifest, file_paths, tuple(errors)
    )


def make_fallback_version(previous: Version | None) -> Version:
    """Return `previous`, or the empty version, as a substitute for an unreadable current one."""
    fallback = previous or Version()
    line = "the latest vocabulary is damaged in the box, and must be synced again"
    return replace(fallback, integrity_errors=(line, *fallback.integrity_errors))


def read_version(number: int) -> Version | None:
    manifest = read_manifest(number)
    if manifest is None:
        return None
    directories = [get_store_directory() / replica / str(number) for replica in REPLICAS]
    file_paths, read_bytes = {}, 0
    for file in sorted(manifest.iter_files(), key=lambda file: file.size):
        read_bytes += file.size
        size_only = read_bytes > _MAX_STARTUP_HASH_BYTES
        for directory in directories:
            if file.matches_path(path := directory / file.path, size_only=size_only):
                file_paths[file] = path
                break
    return make_version(number, manifest, file_paths)


def read_current() -> Version:
    """Return the current version or, if it is unreadable, the previous one."""
    while True:
        head = read_head()
        version = read_version(head.current) or make_fallback_version(
            read_version(head.previous or EMPTY_VERSION)
        )
        # Retry if the head changed: a concurrent writer may have deleted the version being read.
        if not version.integrity_errors or read_head() == head:
            return version


def get_installed_version() -> Head:
    """Return a value that changes with each commit by any process. Cheap enough to poll."""
    return read_head()


def load_installed_vocabulary() -> Vocabulary:
    """Return the factory vocabulary overlaid with the current version."""
    return build_vocabulary(read_current())


def select_vocabulary(directory: Path | None) -> Vocabulary:
    """Read `directory` (the `--vocabulary` option) or, if it is None, the installed vocabulary."""
    return load_installed_vocabulary() if directory is None else read_vocabulary(directory)


def load_factory_vocabulary() -> Vocabulary:
    return _read_factory_cached(paths.FACTORY_VOCABULARY)


@functools.lru_cache(maxsize=1)
def _read_factory_cached(directory: Path) -> Vocabulary:
    return read_vocabulary(directory, factory=True) if directory.is_dir() else Vocabulary()


def build_vocabulary(version: Version) -> Vocabulary:
    """Overlay `version` on the factory vocabulary. A word in both keeps all its recordings."""
    factory, manifest, file_paths = load_factory_vocabulary(), version.manifest, version.paths
    entries = {make_key(entry.word): entry for entry in factory.entries}
    for name, word in manifest.index_words().items():
        factory_entry = entries.get(name) or Entry(word.word)
        site_recordings = tuple(
            Recording(file_paths[file], file.speaker) for file in word.recordings
        )
        sign = word.sign or factory_entry.sign
        entries[name] = Entry(
            word.word, word.language, sign, site_recordings + factory_entry.recordings
        )
    clips = {name: file_paths[file] for name, file in manifest.index_clips().items()}
    return Vocabulary(
        tuple(entries.values()),
        {**factory.clips, **index_clips_by_name(clips, entries.values())},
        file_paths[manifest.settings] if manifest.settings else None,
        version.integrity_errors,
    )
