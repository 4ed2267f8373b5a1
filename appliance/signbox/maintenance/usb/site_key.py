"""Volume authentication: a volume's signbox.key must match the one on the SD card."""

import hmac
from pathlib import Path

from signbox.core.errors import UserError
from signbox.core.text_file import read_text
from signbox.settings import get_boot_directory
from signbox.vocabulary.export import KEY_FILE
from signbox.vocabulary.normalization import normalize_text


def verify_site_key(directory: Path) -> str:
    """Return the site key if `directory` has a matching one. No other file there is read."""
    site_key = _read_key(get_boot_directory())
    if not site_key:
        raise UserError(
            f"This box has no key yet, so it takes no stick. Type any text into a file named "
            f"{KEY_FILE}. Put one copy in the stick's signbox folder, and one on the SD card, "
            "beside signbox.toml."
        )
    volume_key = _read_key(directory)
    if not volume_key:
        raise UserError(
            f"The stick has no key. Copy the SD card's {KEY_FILE} into its signbox folder."
        )
    if not hmac.compare_digest(site_key.encode(), volume_key.encode()):
        raise UserError(
            f"This is not this site's stick: its {KEY_FILE} differs from the SD card's."
        )
    return site_key


def _read_key(directory: Path) -> str:
    # Notepad appends .txt, which Windows hides. A symlink could point to the SD card's key.
    for path in sorted(directory.glob("[sS]*.[kK][eE][yY]*")):
        is_key = path.name.lower().removesuffix(".txt") == KEY_FILE
        if is_key and path.is_file() and not path.is_symlink():
            return normalize_text(read_text(path))
    return ""
