"""MP4 and GIF writers whose memory use does not grow with the frame count."""

import itertools
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from fractions import Fraction
from pathlib import Path
from types import TracebackType
from typing import Self

import av
import numpy as np
import pygame
from av.container import OutputContainer
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray
from PIL import Image

from signbox.core.arrays import Int32Array, Int64Array
from signbox.core.atomic_io import open_atomic
from signbox.core.errors import UserError

FPS = 25
_BT601 = 6  # FFmpeg's conversion matrix; players assume BT.709 for large untagged video
_COARSE_COLOUR_COUNT = 1 << 18

UInt8Array = NDArray[np.uint8]
Size = tuple[int, int]
FrameRate = int | Fraction
FrameWriter = Callable[[Int32Array], None]
"""A callback that writes one frame of shape (height, width), with pixels as 0xRRGGBB."""


class VideoWriter:
    """Context manager that writes frames. `path` is created only on exit without an exception."""

    def __init__(self, path: Path, size: Size, fps: FrameRate = FPS) -> None:
        self._format = path.suffix.lower().removeprefix(".")
        if self._format not in ("mp4", "gif"):
            raise UserError(f"{path}: a video's name must end in .mp4 or .gif")
        if self._format == "mp4" and (size[0] % 2 or size[1] % 2):
            raise UserError(f"{path}: an mp4's width and height must be even")
        self._path, self._size, self._fps = path, size, fps
        self._staging = pygame.Surface(size, 0, 32, (0xFF0000, 0xFF00, 0xFF, 0))

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            file = stack.enter_context(open_atomic(self._path))
            container = stack.enter_context(av.open(file, "w", format=self._format))
            open_writer = _open_mp4_writer if self._format == "mp4" else _open_gif_writer
            self._write_pixels = stack.enter_context(open_writer(container, self._size, self._fps))
            self._stack = stack.pop_all()
        return self

    def __exit__(
        self,
        error_type: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self._stack.__exit__(error_type, error, traceback)

    def write(self, surface: pygame.Surface) -> None:
        self._staging.blit(surface, (0, 0))
        pixels = np.array(self._staging.get_view("0")).view(np.int32)
        self._write_pixels(pixels.reshape(self._size[::-1]))


def _write_frame(
    container: OutputContainer,
    stream: av.VideoStream,
    frame: av.VideoFrame,
    index: int,
    fps: FrameRate,
) -> None:
    frame.pts, frame.time_base = index, 1 / Fraction(fps)
    container.mux(stream.encode(frame))


@contextmanager
def _open_mp4_writer(
    container: OutputContainer, size: Size, fps: FrameRate
) -> Iterator[FrameWriter]:
    stream = container.add_stream("h264", fps, options={"preset": "superfast", "crf": "20"})
    codec = stream.codec_context
    codec.width, codec.height = size
    codec.pix_fmt, codec.colorspace = "yuv420p", _BT601
    converter, indices = VideoReformatter(), itertools.count()
    previous: tuple[Int32Array, av.VideoFrame] | None = None

    def encode_frame(pixels: Int32Array) -> None:
        nonlocal previous
        if previous is None or not np.array_equal(pixels, previous[0]):
            bgra = av.VideoFrame.from_numpy_buffer(pixels[..., None].view(np.uint8), "bgra")
            previous = pixels, converter.reformat(bgra, format="yuv420p", threads=1)
        _write_frame(container, stream, previous[1], next(indices), fps)

    yield encode_frame
    container.mux(stream.encode())


@contextmanager
def _open_gif_writer(
    container: OutputContainer, size: Size, fps: FrameRate
) -> Iterator[FrameWriter]:
    """Yield a frame writer that uses one global palette, so that only changed pixels are stored.

    The palette depends on all frames, so frame deltas are spooled to an anonymous temporary file.
    """
    stream = container.add_stream("gif", fps)
    assert isinstance(stream, av.VideoStream)
    codec = stream.codec_context
    codec.width, codec.height = size
    codec.pix_fmt = "pal8"
    previous = np.full(size[::-1], -1, np.int32)
    counts = np.zeros(_COARSE_COLOUR_COUNT, np.int64)
    lengths: list[tuple[int, ...]] = []
    with tempfile.TemporaryFile() as spool:

        def store_frame(pixels: Int32Array) -> None:
            nonlocal previous
            changed = pixels != previous
            previous, colours = pixels, _quantize_colours(pixels[changed])
            np.add.at(counts, colours, 1)
            arrays = np.packbits(changed), colours
            lengths.append(tuple(spool.write(zlib.compress(array.data, 1)) for array in arrays))

        yield store_frame
        palette, palette_indices = _build_palette(counts)
        image = np.zeros(previous.shape, np.uint8)
        spool.seek(0)
        for index, pair in enumerate(lengths):
            bits, colours = (zlib.decompress(spool.read(length)) for length in pair)
            changed = np.unpackbits(np.frombuffer(bits, np.uint8), count=image.size).view(bool)
            image.ravel()[changed] = palette_indices[np.frombuffer(colours, np.int32)]
            frame = av.VideoFrame.from_ndarray((image, palette), "pal8")
            _write_frame(container, stream, frame, index, fps)
    container.mux(stream.encode())


def _quantize_colours(pixels: Int32Array) -> Int32Array:
    """Reduce `pixels` to 6 bits per channel, so that colours can index a histogram or a table."""
    return (pixels >> 6 & 0x3F000) | (pixels >> 4 & 0xFC0) | (pixels >> 2 & 0x3F)


def _build_palette(counts: Int64Array) -> tuple[UInt8Array, UInt8Array]:
    """Return a (256, 4) ARGB palette and the palette index of each coarse colour.

    The last palette entry is reserved for transparency.
    """
    used_colours = np.flatnonzero(counts)
    colours = (used_colours[:, None] >> np.array([12, 6, 0]) & 0x3F) * 4 + 2
    # Weight by the square root of the count, so that a flat background leaves entries for the face.
    weights = np.ceil(np.sqrt(counts[used_colours] / counts.sum() * _COARSE_COLOUR_COUNT)).astype(
        int
    )
    samples = Image.fromarray(np.repeat(colours.astype(np.uint8), weights, axis=0)[None])
    palette_indices = np.zeros(_COARSE_COLOUR_COUNT, np.uint8)
    palette_indices[used_colours] = np.asarray(samples.quantize(255))[0, np.cumsum(weights) - 1]
    # Average by the raw count, so that the background colour is preserved.
    sums = np.zeros((256, 4))
    np.add.at(
        sums,
        palette_indices[used_colours],
        counts[used_colours, None] * np.c_[np.ones(len(used_colours)), colours],
    )
    palette = (sums / np.maximum(sums[:, :1], 1)).round().astype(np.uint8)
    palette[:-1, 0] = 255
    return palette, palette_indices
