"""File corruption functions, by name."""

import os
from pathlib import Path


def flip_bit(path, bit_index=None):
    data = bytearray(path.read_bytes())
    index, bit = divmod(len(data) * 4 if bit_index is None else bit_index, 8)
    data[index] ^= 1 << bit
    path.write_bytes(data)


CORRUPTIONS = {
    "truncated": lambda path: os.truncate(path, path.stat().st_size // 2),
    "emptied": lambda path: os.truncate(path, 0),
    "zeroed": lambda path: path.write_bytes(bytes(path.stat().st_size)),
    "deleted": Path.unlink,
    "flipped": flip_bit,
}
