"""Locations of bundled data, caches and site data."""

import os
import tempfile
from pathlib import Path

import platformdirs

_PACKAGE_DIRECTORY = Path(__file__).resolve().parents[1]
# The data is inside the package in a wheel, and at the repository root in a checkout.
_DATA_DIRECTORY = (
    _PACKAGE_DIRECTORY / "data"
    if (_PACKAGE_DIRECTORY / "data").is_dir()
    else _PACKAGE_DIRECTORY.parents[1]
)
MODELS_DIRECTORY = _DATA_DIRECTORY / "models"
SIGNS_DIRECTORY = _DATA_DIRECTORY / "signs"
FACTORY_VOCABULARY = MODELS_DIRECTORY / "factory"


def get_cache_directory() -> Path:
    """Return the directory for regenerable files: downloaded models and compiled templates."""
    return platformdirs.user_cache_path("signbox")


def list_cache_directories() -> list[Path]:
    """Return the caches to read, in order: a package's read-only one, if any, then the user's."""
    bundled = os.environ.get("SIGNBOX_SHIPPED_CACHE")
    return [Path(bundled), get_cache_directory()] if bundled else [get_cache_directory()]


def get_state_directory() -> Path:
    """Return the directory for persistent site data, which cannot be regenerated."""
    return Path(os.environ.get("SIGNBOX_STATE") or platformdirs.user_data_path("signbox"))


def probe_write_error(directory: Path) -> OSError | None:
    """Return the error, if any, from writing a file in `directory` or its nearest ancestor."""
    directory = directory.absolute()
    nearest = next(path for path in (directory, *directory.parents) if os.access(path, os.F_OK))
    try:
        with tempfile.TemporaryFile(dir=nearest, buffering=0) as file:
            file.write(b"\0")
    except OSError as error:
        return error
    return None
