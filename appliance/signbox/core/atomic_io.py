"""Atomic file writes."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from signbox.core.errors import UserError


@contextmanager
def open_atomic(path: Path) -> Iterator[BinaryIO]:
    """Yield a temporary file that replaces `path` only if the block exits without an exception."""
    temporary_path = path.with_name(f".signbox-{os.urandom(6).hex()}.part")
    try:
        with temporary_path.open("xb") as file:
            yield file
        temporary_path.replace(path)
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror or error}") from None
    finally:
        if temporary_path.exists():
            temporary_path.unlink()
