"""Splits WAV, AIFF, CAF, AVI, Ogg and AMR files into segments, and detects missing audio.

FFmpeg reads these formats without an error when they are truncated, yet fails on some padding and
on a chained Ogg stream that changes its channel count.
"""

import re
import struct
import zlib
from collections.abc import Iterator
from typing import NamedTuple

from signbox.audio.segments import (
    AudioSegment,
    DamagedAudioError,
    FileData,
    is_zero_filled,
    skip_metadata,
)


class _ChunkLayout(NamedTuple):
    first_offset: int
    header: struct.Struct
    """Unpacks to a chunk's ID and size."""
    alignment: int
    size_includes_header: bool = False


_CHUNK_LAYOUTS = {
    b"RIFF": _ChunkLayout(12, struct.Struct("<4sI"), 2),
    b"FORM": _ChunkLayout(12, struct.Struct(">4sI"), 2),
    b"caff": _ChunkLayout(8, struct.Struct(">4sQ"), 1),
    b"riff": _ChunkLayout(40, struct.Struct("<4s12xQ"), 8, size_includes_header=True),  # Wave64
}
_CHUNK_ID = re.compile(rb"(?!TAG)[ -~]{4}")  # "TAG" starts an appended ID3v1 tag
# A recorder that writes to a pipe declares 0, or a placeholder above this range.
_KNOWN_CHUNK_SIZES = range(9, 0x7F000000)

_OGG_HEADER_SIZE = 27
_OGG_FIRST_PAGE, _OGG_LAST_PAGE = 0x02, 0x04
_REVERSED_BITS = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))

# In bytes, by frame type; 0 for a reserved type.
_AMR_FRAME_SIZES = {
    b"#!AMR\n": (13, 14, 16, 18, 20, 21, 27, 32, 6, 0, 0, 0, 0, 0, 0, 1),
    b"#!AMR-WB\n": (18, 24, 33, 37, 41, 47, 51, 59, 61, 6, 0, 0, 0, 0, 1, 1),
}


def split_container(data: FileData) -> Iterator[AudioSegment] | None:
    """Return the segments of `data`, or None if it is in another format."""
    if data[:4] == b"OggS":
        return _split_ogg(data)
    if data[8:12] == b"AVI ":
        declared_size = int.from_bytes(data[4:8], "little")
        missing_ratio = declared_size / len(data) - 1 if declared_size in _KNOWN_CHUNK_SIZES else 0
        return iter([AudioSegment(range(len(data)), "avi", missing_ratio)])
    if data[:4] in _CHUNK_LAYOUTS:
        return _split_chunks(data, data[:4])
    for magic in _AMR_FRAME_SIZES:
        if data[: len(magic)] == magic:
            return _split_amr(data, magic)
    return None


def _split_chunks(data: FileData, magic: bytes) -> Iterator[AudioSegment]:
    """Yield segments, checking only the audio chunk's size: the outer size is often wrong."""
    layout, start = _CHUNK_LAYOUTS[magic], 0
    while data[start : start + 4] == magic:
        offset, has_audio = start + layout.first_offset, False
        while offset + layout.header.size <= len(data):
            chunk_id, size = layout.header.unpack_from(data, offset)
            if chunk_id == magic or not _CHUNK_ID.fullmatch(chunk_id):
                break
            offset += layout.header.size
            if layout.size_includes_header:
                size = max(size - layout.header.size, 0)
            if chunk_id in (b"data", b"SSND"):
                has_audio, present_size = True, len(data) - offset
                if size not in _KNOWN_CHUNK_SIZES:
                    size = present_size
                if size > present_size:
                    missing_ratio = size / max(present_size, 1) - 1
                    yield AudioSegment(range(start, len(data)), missing_ratio=missing_ratio)
                    return
            offset += size + -size % layout.alignment
        end = min(offset, len(data)) if has_audio else len(data)
        yield AudioSegment(range(start, end))
        start = skip_metadata(data, end)


def _split_ogg(data: FileData) -> Iterator[AudioSegment]:
    """Yield each link of a chained Ogg stream."""
    start = 0
    while start < len(data):
        end, previous_flags = start, _OGG_FIRST_PAGE
        while page := _read_ogg_page(data, end):
            # A link starts with the first pages of all its streams.
            if page[5] & _OGG_FIRST_PAGE and not previous_flags & _OGG_FIRST_PAGE:
                break
            end, previous_flags = end + len(page), page[5]
        next_start = data.find(b"OggS", end)
        next_start = len(data) if next_start < 0 else next_start
        # Some recorders never flag a last page, so that alone does not show truncation.
        is_complete = previous_flags & _OGG_LAST_PAGE or skip_metadata(data, end) >= next_start
        if end == start or not data[start + 5] & _OGG_FIRST_PAGE or not is_complete:
            raise DamagedAudioError
        yield AudioSegment(range(start, end), "ogg")
        start = next_start


def _read_ogg_page(data: FileData, offset: int) -> bytes | None:
    """Return the page at `offset`, or None if there is none or its CRC is wrong."""
    table_offset = offset + _OGG_HEADER_SIZE
    if data[offset : offset + 4] != b"OggS" or table_offset > len(data):
        return None
    segment_sizes = data[table_offset : table_offset + data[table_offset - 1]]
    page = data[offset : table_offset + len(segment_sizes) + sum(segment_sizes)]
    # Ogg's CRC is zlib's with the bits reflected and without the initial and final inversion.
    reflected = (page[:22] + bytes(4) + page[26:]).translate(_REVERSED_BITS)
    crc = zlib.crc32(reflected, 0xFFFFFFFF) ^ 0xFFFFFFFF
    return page if crc.to_bytes(4).translate(_REVERSED_BITS) == page[22:26] else None


def _split_amr(data: FileData, magic: bytes) -> Iterator[AudioSegment]:
    """Yield the frames without trailing padding, which would decode as noise."""
    start = 0
    while start < len(data):
        end = start + len(magic)
        # A frame's first byte holds its type in bits 3 to 6; bits 0, 1 and 7 are clear.
        while end < len(data) and data[end] and not data[end] & 0x83:
            if not (size := _AMR_FRAME_SIZES[magic][data[end] >> 3]):
                break
            end += size
        is_truncated = end > len(data) or is_zero_filled(data, end)
        if is_truncated or data[start : start + len(magic)] != magic:
            raise DamagedAudioError
        yield AudioSegment(range(start, end), "amr")
        start = skip_metadata(data, end)
