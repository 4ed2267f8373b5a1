"""Selection of the model size that fits this machine's memory."""

import os

from signbox.core.errors import UserError

MODEL_SIZES = ("base", "tiny")
_MIN_BASE_MEMORY_BYTES = 700e6


def select_model_size() -> str:
    """Return SIGNBOX_MODEL if it is set, or else the largest size that fits in physical memory."""
    memory_bytes = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    size = os.environ.get("SIGNBOX_MODEL") or MODEL_SIZES[memory_bytes < _MIN_BASE_MEMORY_BYTES]
    if size not in MODEL_SIZES:
        raise UserError(f"SIGNBOX_MODEL is '{size}', but must be {' or '.join(MODEL_SIZES)}")
    return size
