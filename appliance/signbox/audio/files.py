"""Reads audio files in any common format, sample rate, bit depth and channel count."""

from __future__ import annotations

import io
import itertools
import mmap
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from signbox.audio.containers import split_container
from signbox.audio.downmix import Downmixer
from signbox.audio.mpeg import split_frames
from signbox.audio.segments import AudioSegment, DamagedAudioError
from signbox.audio.speech import MAX_UTTERANCE_S, Resampler, Speech
from signbox.core.arrays import Float32Array
from signbox.core.errors import UserError

if TYPE_CHECKING:
    import av

_RATES_HZ = range(4_000, 384_001)
# Playlist-like formats are excluded: they can open other files or network connections.
_ALLOWED_FORMATS = "wav,w64,aiff,au,caf,flac,ogg,mp3,aac,mov,matroska,amr,asf,avi"
# Codecs pad and trim their ends, so a declared duration is approximate.
_DURATION_TOLERANCE_S = 0.25
# The tolerance for an overstated byte count. It is shorter than a spoken word.
_MAX_MISSING_S = 0.08
_BLOCK_SAMPLE_COUNT = 8192
# A larger file is memory-mapped, where an I/O error is a SIGBUS. No stored recording is so large.
_MAX_BUFFERED_BYTES = 32_000_000
_TARGET_PEAK = 0.7


def read_speech(path: Path) -> Speech:
    """Read `path` and resample it with the same `Resampler` as microphone input."""
    samples, rate_hz = read_samples(path)
    return Resampler(rate_hz).push(samples, is_last=True)


def read_samples(path: Path) -> tuple[Float32Array, int]:
    """Return the mono samples of `path`, zero-mean and peak-normalized, and their rate.

    The rate is the file's highest, up to 48 kHz. Every failure raises `UserError`.
    """
    import av  # 14 MB and 50 ms, not needed when the templates are cached

    try:
        with np.errstate(all="ignore"):  # non-finite samples are rejected below
            samples, rate_hz = _read_mono(path)
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
    except Exception as error:  # on malformed input PyAV also raises ValueError and others
        if isinstance(error, OSError) and not isinstance(error, av.FFmpegError):
            raise UserError(f"{path}: {error.strerror or 'not a plain file'}") from None
        raise UserError(f"{path}: {DamagedAudioError()}") from None
    if not len(samples):
        raise UserError(f"{path}: the file has no sound")
    if not np.isfinite(samples).all():
        raise UserError(f"{path}: the file is damaged: some samples are not numbers")
    # A quiet 24-bit or float file would lose precision in the conversion to 16-bit integers.
    samples *= np.float32(_TARGET_PEAK / max(float(np.abs(samples).max()), 1e-6))
    return samples, rate_hz


def _read_mono(path: Path) -> tuple[Float32Array, int]:
    downmixers = _downmix_runs(path, {})
    # A weak mix is detected only after decoding. A second pass costs less than storing channels.
    if channel_indices := {
        run_index: channel_index
        for run_index, downmixer in enumerate(downmixers)
        if (channel_index := downmixer.find_dominant_channel()) is not None
    }:
        downmixers.clear()
        downmixers = _downmix_runs(path, channel_indices)
    rate_hz = max(downmixer.rate_hz for downmixer in downmixers)
    return np.concatenate([downmixer.finish(rate_hz) for downmixer in downmixers]), rate_hz


def _downmix_runs(path: Path, channel_indices: Mapping[int, int]) -> list[Downmixer]:
    """Decode each run of frames in one format. `channel_indices` is keyed by the run's index."""
    import av

    downmixers: list[Downmixer] = []
    duration_s = 0.0
    frames = (frame for segment in _split_file(path) for frame in _decode_segment(path, segment))
    for (rate_hz, layout, _), run in itertools.groupby(
        frames, lambda frame: (frame.rate, frame.layout, frame.format.name)
    ):
        if rate_hz not in _RATES_HZ:
            raise UserError("the file is cut short or damaged, or has an unusable sample rate")
        downmixer = Downmixer(rate_hz, layout.nb_channels, channel_indices.get(len(downmixers)))
        converter = av.AudioResampler(format="fltp", frame_size=_BLOCK_SAMPLE_COUNT)
        for frame in itertools.chain(run, [None]):
            for block in converter.resample(frame):
                downmixer.push(np.asarray(block.to_ndarray(), np.float32))
                duration_s += block.samples / rate_hz
            if duration_s > MAX_UTTERANCE_S + _DURATION_TOLERANCE_S:
                raise UserError(f"longer than the limit of {MAX_UTTERANCE_S} s; split it")
        downmixers.append(downmixer)
    if not downmixers:
        raise UserError("the file has no sound")
    return downmixers


def _split_file(path: Path) -> Iterator[AudioSegment]:
    with path.open("rb") as file:
        if not (size := file.seek(0, os.SEEK_END)):
            raise UserError("the file is empty")
        file.seek(0)
        data = (
            file.read()
            if size <= _MAX_BUFFERED_BYTES
            else mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        )
    if segments := split_container(data):
        return segments
    file_segment = AudioSegment(range(size))
    with _open_segment(path, file_segment) as container:
        format_name = container.format.name
    return (
        split_frames(data, format_name) if format_name in ("mp3", "aac") else iter([file_segment])
    )


def _open_segment(path: Path, segment: AudioSegment) -> av.container.InputContainer:
    import av

    source = (
        io.BytesIO(segment.source)
        if isinstance(segment.source, bytes)
        else f"subfile,,start,{segment.source.start},end,{segment.source.stop},,:{path.absolute()}"
    )
    return av.open(source, "r", segment.format_name, options={"format_whitelist": _ALLOWED_FORMATS})


def _decode_segment(path: Path, segment: AudioSegment) -> Iterator[av.AudioFrame]:
    """Yield the frames of `segment`, then raise `UserError` if its header declares more audio."""
    duration_s = 0.0
    with _open_segment(path, segment) as container:
        if not container.streams.audio:
            raise UserError("the file has no sound")
        stream = container.streams.audio[0]
        start_s = float((stream.start_time or 0) * (stream.time_base or 0))
        # This demuxer skips damaged frames without an error, which leaves a gap in the timestamps.
        is_flac = container.format.name == "flac"
        for frame in container.decode(stream):
            if is_flac and (frame.time or 0) - start_s - duration_s > _MAX_MISSING_S:
                raise UserError(f"the file is damaged: sound is missing at {duration_s:.1f} s")
            duration_s += frame.samples / frame.rate
            frame.pts = None  # timestamps restart with each segment
            yield frame
        declared_s = _get_declared_duration_s(container)
    if duration_s * segment.missing_ratio > _MAX_MISSING_S:
        declared_s = duration_s * (1 + segment.missing_ratio)
    elif duration_s >= declared_s - _DURATION_TOLERANCE_S:
        return
    raise UserError(f"the file is cut short: {duration_s:.1f} s of {declared_s:.1f} s")


def _get_declared_duration_s(container: av.container.InputContainer) -> float:
    """Return the audio's duration according to the header, or 0 if it has none."""
    import av

    stream = container.streams.audio[0]
    # Without a frame count in the header, the duration of an MP3 or AAC is only an estimate.
    if container.format.name in ("mp3", "aac", "amr") and not stream.start_time:
        return 0.0
    if stream.duration is None and len(container.streams) == 1:  # Matroska
        return (container.duration or 0) / av.time_base
    return float((stream.duration or 0) * (stream.time_base or 0))
