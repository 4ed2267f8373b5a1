"""Independently decodable segments of an audio file, and the tags and padding between them."""

import mmap
import re
from dataclasses import dataclass

from signbox.core.errors import UserError

type FileData = bytes | mmap.mmap

_PADDING = re.compile(rb"\0+|\xff+(?=\xff|\Z)|\xff\Z|\s+")
_SELF_DELIMITED_TAG = re.compile(
    rb"TAG\+.{223}(?=TAG)|TAG.{125}|LYRICSBEGIN.*?LYRICS(?:200|END)", re.DOTALL
)


@dataclass(frozen=True)
class AudioSegment:
    """One recording. A file that was made by concatenation has several."""

    source: range | bytes
    """The segment's byte offsets in the file, or its content."""
    format_name: str | None = None
    """FFmpeg's demuxer, or None to probe for it."""
    missing_ratio: float = 0.0
    """Audio bytes that the header declares but the file lacks, divided by those present."""


class DamagedAudioError(UserError):
    """The file is truncated, corrupt or not audio."""

    def __init__(self) -> None:
        super().__init__("not a sound file, or cut short or damaged")


def is_zero_filled(data: FileData, offset: int) -> bool:
    """Return whether zeros start inside the frame that ends at `offset`, and continue after it.

    An interrupted copy leaves this pattern, and padding after a complete frame does not.
    """
    return data[offset - 3 : offset + 1] == bytes(4)


def skip_padding(data: FileData, offset: int) -> int:
    """Return the offset after any filler bytes at `offset`."""
    while match := _PADDING.match(data, offset):
        offset = match.end()
    return offset


def skip_metadata(data: FileData, offset: int) -> int:
    """Return the offset after any padding and ID3, APE or Lyrics3 tags at `offset`."""
    while True:
        offset = skip_padding(data, offset)
        header = data[offset : offset + 16]
        if header.startswith(b"ID3") and len(header) >= 10:
            size = sum(
                byte << shift for byte, shift in zip(header[6:], (21, 14, 7, 0), strict=False)
            )
            footer_size = 10 if header[5] & 0x10 else 0
            end = offset + 10 + size + footer_size
        elif header.startswith(b"APETAGEX"):
            end = offset + 32 + int.from_bytes(header[12:], "little")
        elif match := _SELF_DELIMITED_TAG.match(data, offset):
            end = match.end()
        else:
            return offset
        if end > len(data):
            return offset
        offset = end
