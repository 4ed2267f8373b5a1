"""Splits an MP3 or ADTS AAC file into segments by parsing its frame headers.

FFmpeg reports the same error for a tag or padding as for a corrupt frame. Given only the frames,
it fails only where audio was lost.
"""

import re
from collections.abc import Iterator

from signbox.audio.segments import (
    AudioSegment,
    DamagedAudioError,
    FileData,
    is_zero_filled,
    skip_metadata,
    skip_padding,
)

_SYNC_WORD = re.compile(rb"\xff[\xe0-\xfe]")
_VBR_HEADER = re.compile(rb"(?:.{13}|.{21}|.{36})(?:..)??(Xing|Info|VBRI)", re.DOTALL)
_RESYNC_FRAME_COUNT = 3
# More than MAX_UTTERANCE_S at any rate, so the decoder rejects a long file before it is all read.
_MAX_SEGMENT_FRAME_COUNT = 8_000

_MPEG1 = 3
_RATE_DIVISORS = {_MPEG1: 1, 2: 2, 0: 4}
_MPEG1_RATES_HZ = (44_100, 48_000, 32_000)
_MPEG1_BITRATES_KBPS = {
    2: (32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384),
    3: (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320),
}
_MPEG2_BITRATES_KBPS = (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160)


def split_frames(data: FileData, format_name: str) -> Iterator[AudioSegment]:
    """Yield the frames of `data`, starting a new segment at each Xing, Info or VBRI header."""
    frames: list[bytes] = []
    offset = _find_frames(data, skip_metadata(data, 0))
    while offset < len(data):
        if size := _get_frame_size(data, offset):
            frame = data[offset : offset + size]
            if frames and (_VBR_HEADER.match(frame) or len(frames) == _MAX_SEGMENT_FRAME_COUNT):
                yield AudioSegment(b"".join(frames), format_name)
                frames = []
            frames.append(frame)
            offset += size
            continue
        metadata_end = skip_metadata(data, offset)
        next_offset = _find_frames(data, metadata_end)
        # Padding alone between two frames may be a zeroed sector.
        is_boundary = next_offset == metadata_end and (
            next_offset == len(data)
            or metadata_end > skip_padding(data, offset)
            or _VBR_HEADER.match(data, next_offset)
        )
        is_frame_truncated = is_zero_filled(data, offset) or _SYNC_WORD.match(data, offset)
        if frames and (is_frame_truncated or not is_boundary):
            content, frames = b"".join(frames), []
            if declared_size := _get_declared_size(content):
                yield AudioSegment(content, format_name, declared_size / len(content) - 1)
            elif next_offset == len(data) and not is_frame_truncated:
                # Unknown trailing bytes may be a vendor's tag, or overwritten audio.
                yield AudioSegment(content, format_name, (len(data) - metadata_end) / len(content))
            else:
                raise DamagedAudioError
        offset = next_offset
    if frames:
        yield AudioSegment(b"".join(frames), format_name)


def _get_declared_size(content: bytes) -> int:
    """Return the byte count in the first frame's VBR header, or 0 if there is none."""
    if not (header := _VBR_HEADER.match(content)):
        return 0
    fields = content[header.end() : header.end() + 12]
    if header[1] == b"VBRI":
        return int.from_bytes(fields[6:10])
    has_both_counts = int.from_bytes(fields[:4]) & 0b11 == 0b11  # of frames, then of bytes
    return int.from_bytes(fields[8:]) if has_both_counts else 0


def _find_frames(data: FileData, start: int) -> int:
    """Return the offset of the next run of frames, or `len(data)` if there is none."""
    for match in _SYNC_WORD.finditer(data, start):
        offset = match.start()
        for _ in range(_RESYNC_FRAME_COUNT):
            if not (size := _get_frame_size(data, offset)):
                break
            offset += size
        else:
            return match.start()
    return len(data)


def _get_frame_size(data: FileData, offset: int) -> int:
    """Return the size in bytes of the frame at `offset`, or 0 if it is invalid or truncated."""
    header = data[offset : offset + 6]
    if len(header) < 6 or not _SYNC_WORD.match(header):
        return 0
    version, layer = header[1] >> 3 & 3, 4 - (header[1] >> 1 & 3)
    bitrate_index, rate_index = (header[2] >> 4) - 1, header[2] >> 2 & 3
    if header[1] & 0xF6 == 0xF0:  # ADTS
        size = int.from_bytes(header[3:]) >> 5 & 0x1FFF
    elif (
        version in _RATE_DIVISORS and layer in (2, 3) and 0 <= bitrate_index < 14 and rate_index < 3
    ):
        bitrates_kbps = _MPEG1_BITRATES_KBPS[layer] if version == _MPEG1 else _MPEG2_BITRATES_KBPS
        sample_count = 576 if layer == 3 and version != _MPEG1 else 1152
        rate_hz = _MPEG1_RATES_HZ[rate_index] // _RATE_DIVISORS[version]
        size = sample_count * bitrates_kbps[bitrate_index] * 125 // rate_hz + (header[2] >> 1 & 1)
    else:
        return 0
    return size if offset + size <= len(data) else 0
