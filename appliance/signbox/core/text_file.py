"""Decoding of user-edited text files."""

import math
from dataclasses import dataclass
from pathlib import Path

from signbox.core.errors import UserError

MAX_FILE_BYTES = 100_000


@dataclass(frozen=True)
class DecodedText:
    """A file's text, with non-breaking spaces and line endings normalized."""

    text: str
    is_unicode: bool
    """False if Windows-1252 was assumed, which `signbox.core.code_page` can check."""


def read_text(path: Path, max_bytes: int = MAX_FILE_BYTES) -> str:
    """Return the text of `decode_file`."""
    return decode_file(path, max_bytes).text


def decode_file(path: Path, max_bytes: int = MAX_FILE_BYTES) -> DecodedText:
    """Decode `path` as UTF-8, UTF-16 or Windows-1252."""
    import charset_normalizer

    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise UserError(f"{path.name}: {error.strerror}") from None
    if len(data) > max_bytes:
        raise UserError(f"{path.name}: larger than {max_bytes // 1000} kB")
    encodings = ["utf_8", "utf_16", "cp1252"]
    matches = charset_normalizer.from_bytes(data, cp_isolation=encodings, threshold=math.inf)
    # The library's own ranking can misdetect a short UTF-8 file as Windows-1252.
    match = min(matches, key=lambda m: "utf_8" not in m.could_be_from_charset, default=None)
    if match is None:
        raise UserError(f"{path.name}: not text, or in an unknown encoding; save it as UTF-8")
    text = "\n".join(str(match).lstrip("\ufeff").replace("\xa0", " ").splitlines()) + "\n"
    return DecodedText(text, not {"utf_8", "utf_16"}.isdisjoint(match.could_be_from_charset))
