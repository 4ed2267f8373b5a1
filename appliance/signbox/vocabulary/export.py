"""Writes editable vocabulary directories: an export of the store, or an empty template."""

import errno
import secrets
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from signbox.core import durable_io
from signbox.core.errors import UserError
from signbox.core.progress import Progress
from signbox.vocabulary.storage.manifest import TABLE_FILE, Manifest
from signbox.vocabulary.storage.store import Version
from signbox.vocabulary.storage.transaction import open_transaction

KEY_FILE = "signbox.key"

# A sync rejects a table with this name, so an interrupted export is never imported.
_UNFINISHED_TABLE_FILE = "vocabulary.unfinished"

_README_TEXT = """\
Signbox vocabulary

1. Open vocabulary.csv in a spreadsheet. Type one word or phrase in each row.
     language   en unless you write another, such as hi or fr
     sign       the sign or clip to show, such as WATER; or spell; or blank
     remove     yes, to take the word off the box
2. If you like, record words with a phone: recordings/WORD/SPEAKER/anything.m4a
3. If you like, film a signer: signs/WORD.mp4
4. Once, copy signbox.key to the box's SD card, beside signbox.toml.
5. Copy this folder to the top of a USB stick, name it signbox, and plug the stick into the box.
"""
_REQUEST_TEMPLATE = """\
# Remove the # before what you want. The box asks for a tap of its button before each.

# backup = true
# rollback = true
# enroll = ["water", "thank you"]
# speaker = "Asha"
# forget_speaker = "Asha"
# forget_clip = "water"
"""


def create_empty_vocabulary(directory: Path) -> None:
    """Write an empty vocabulary with a new site key to `directory`."""
    with _open_output_directory(directory, Manifest().encode_table()):
        for name in ("recordings", "signs"):
            (directory / name).mkdir()
        site_key = "-".join(secrets.token_hex(2) for _ in range(8))
        for name, text in (
            ("README.txt", _README_TEXT),
            ("request.toml", _REQUEST_TEMPLATE),
            (KEY_FILE, site_key),
        ):
            durable_io.write_file(directory / name, _encode_crlf(text))


def export_vocabulary(directory: Path, progress: Progress, site_key: str | None = None) -> Manifest:
    """Write the site's words, recordings, clips, settings and a report to `directory`."""
    with (
        open_transaction() as txn,
        _open_output_directory(directory, txn.current.manifest.encode_table()),
    ):
        version = txn.current
        for index, (file, source) in enumerate(version.paths.items()):
            progress("Copying files", index, len(version.paths))
            durable_io.make_directories((target := directory / file.path).parent)
            if not durable_io.copy_file(source, target, file.sha256):
                raise UserError(f"{file.path} changed while it was copied; the disk may be failing")
            durable_io.fsync_directory(target.parent)
        durable_io.write_file(
            directory / "report.txt", _encode_crlf("\n".join(_generate_report_lines(version)))
        )
        if site_key:
            durable_io.write_file(directory / KEY_FILE, _encode_crlf(site_key))
    return version.manifest


def _generate_report_lines(version: Version) -> Iterator[str]:
    manifest = version.manifest
    yield from (
        "Signbox vocabulary",
        manifest.format_summary(),
        *version.integrity_errors,
        "",
        "Words",
    )
    for word in manifest.words:
        speaker_counts = Counter(file.speaker or "no speaker" for file in word.recordings)
        speakers = ", ".join(f"{speaker} ({count})" for speaker, count in speaker_counts.items())
        sign = f"; shows {word.sign}" if word.sign else ""
        yield f"  {word.word} [{word.language}]: {speakers or 'typed only'}{sign}"
    yield from ("", "Clips", *(f"  {clip.name}" for clip in manifest.clips), "")
    yield "To teach another box, copy this folder to the top of a stick and name it signbox."


def _encode_crlf(text: str) -> bytes:
    return "".join(f"{line}\r\n" for line in text.splitlines()).encode()


@contextmanager
def _open_output_directory(directory: Path, table: bytes) -> Iterator[None]:
    """Prepare a new or empty `directory`. Publish `table` last, and clean up on failure."""
    is_new = not directory.exists()
    if not is_new and (not directory.is_dir() or any(directory.iterdir())):
        raise UserError(f"{directory} is already in use; name a new or empty folder")
    try:
        durable_io.make_directories(directory)
        durable_io.write_file(directory / _UNFINISHED_TABLE_FILE, table)
        yield
        (directory / _UNFINISHED_TABLE_FILE).rename(directory / TABLE_FILE)
        durable_io.fsync_directory(directory)
    except BaseException as error:
        with suppress(OSError):
            for path in [directory] if is_new else list(directory.iterdir()):
                durable_io.remove_path(path)
        if isinstance(error, OSError):
            cause = "there is no room left" if error.errno == errno.ENOSPC else error.strerror
            raise UserError(f"cannot write {directory}: {cause}") from None
        raise
