"""Decoding of phone videos and images into downscaled, orientation-corrected JPEG frames."""

import io
import struct
from collections.abc import Iterator
from pathlib import Path

import av
from av.container import InputContainer
from av.video.stream import VideoStream
from PIL import Image, ImageOps, ImageSequence

from signbox.core.errors import UserError

VIDEO_SUFFIXES = (".mp4", ".mov", ".webm")
BACKGROUND = (196, 204, 214)
"""Fills transparent regions. Grey keeps both black and white drawings visible."""
MAX_CLIP_S = 30
MAX_CLIP_PIXELS = 4096 * 4096
MAX_IMAGE_PIXELS = 64_300_000  # the actual size of a nominal 64-megapixel photo
MAX_FRAMES = 240 * MAX_CLIP_S
MAX_VIDEO_SIDE_PX = 720
"""The maximum side of a video frame, small enough for a Pi to display 25 frames per second."""
MAX_STILL_SIDE_PX = 1080
_MIN_FRAME_DURATION_S = 1 / 32

TimedImage = tuple[float, Image.Image | None]
"""A start time and an image. The last item's image is None, and its time is the end time."""

# Keyed by the signs of a, b, c and d in the display matrix, which records the phone's orientation.
_TRANSPOSE_BY_MATRIX = {
    (0, 1, -1, 0): Image.Transpose.ROTATE_270,
    (0, -1, 1, 0): Image.Transpose.ROTATE_90,
    (-1, 0, 0, -1): Image.Transpose.ROTATE_180,
    (-1, 0, 0, 1): Image.Transpose.FLIP_LEFT_RIGHT,
    (1, 0, 0, -1): Image.Transpose.FLIP_TOP_BOTTOM,
    (0, 1, 1, 0): Image.Transpose.TRANSPOSE,
    (0, -1, -1, 0): Image.Transpose.TRANSVERSE,
}

# Phones record HDR by default, which looks desaturated without conversion. This is the matrix from
# BT.2020 to BT.709 primaries, times 1.2 because HDR reference white is well below full scale.
_BT2020 = 9
_HDR_TO_SDR = (1.99, -0.71, -0.09, 0, -0.15, 1.36, -0.01, 0, -0.02, -0.12, 1.34, 0)


def read_frames(path: Path) -> Iterator[tuple[float, memoryview | None]]:
    """Yield (time, JPEG) for `path` lazily, at most 32 per second, then (end time, None)."""
    is_video = path.suffix.lower() in VIDEO_SUFFIXES
    try:
        if path.stat().st_size == 0:
            raise UserError("the file is empty")
        for time_s, image in _read_video_frames(path) if is_video else _read_image_frames(path):
            yield time_s, None if image is None else _encode_jpeg(image)
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise UserError(f"cannot be opened ({error.strerror})") from None
    except Image.DecompressionBombError:
        raise _make_pixel_limit_error(MAX_IMAGE_PIXELS) from None
    # Pillow's decoders raise any of these for a corrupt file.
    except (av.FFmpegError, OSError, ValueError, SyntaxError, LookupError, struct.error):
        kind = "an mp4, mov or webm video" if is_video else "a gif, png or jpg picture"
        raise UserError(f"it is damaged, or is not {kind}") from None


def _make_pixel_limit_error(limit: int) -> UserError:
    return UserError(f"it is larger than the limit of {limit // 10**6} megapixels")


def _check_length(time_s: float, frame_count: int) -> None:
    if time_s > MAX_CLIP_S + 0.5:
        raise UserError(f"it is longer than the limit of {MAX_CLIP_S} seconds")
    if frame_count > MAX_FRAMES:
        raise UserError(f"it has more than the limit of {MAX_FRAMES} frames")


def _read_image_frames(path: Path) -> Iterator[TimedImage]:
    # Browsers save WebP images with a .jpg or .png suffix.
    with Image.open(path, formats=("GIF", "PNG", "JPEG", "WEBP")) as image:
        if image.width * image.height > MAX_IMAGE_PIXELS:
            raise _make_pixel_limit_error(MAX_IMAGE_PIXELS)
        # A phone's JPEG may contain extra images (MPO), such as a depth map, that are not frames.
        if image.format == "MPO" or not getattr(image, "is_animated", False):
            image.draft(None, (MAX_STILL_SIDE_PX, MAX_STILL_SIDE_PX))
            yield 0.0, _resize_image(image, MAX_STILL_SIDE_PX)
            yield 0.0, None
            return
        if image.width * image.height > MAX_CLIP_PIXELS:
            raise _make_pixel_limit_error(MAX_CLIP_PIXELS)
        time_s, next_frame_s = 0.0, 0.0
        for frame_index, frame in enumerate(ImageSequence.Iterator(image)):
            frame.load()
            delay_ms = frame.info.get("duration", 0)
            end_s = time_s + (delay_ms if delay_ms > 10 else 100) / 1000  # matches browsers
            _check_length(end_s, frame_index)
            if end_s > next_frame_s + 1e-6:
                next_frame_s = max(time_s, next_frame_s) + _MIN_FRAME_DURATION_S
                yield time_s, _resize_image(frame.copy(), MAX_VIDEO_SIDE_PX)
            time_s = end_s
        yield time_s, None


def _resize_image(image: Image.Image, max_side_px: int) -> Image.Image:
    if image.mode.startswith("I"):  # 16-bit greyscale, which `convert` would clip to white
        image = image.point(lambda value: value / 256).convert("L")
    if image.mode in ("1", "P") or "transparency" in image.info:
        image = image.convert("RGBA")
    image.thumbnail((max_side_px, max_side_px))
    return ImageOps.exif_transpose(image).convert("RGBA")


def _read_video_frames(path: Path) -> Iterator[TimedImage]:
    # Restrict the container formats: a playlist with a video suffix would open other files.
    options = {"format_whitelist": "mov,matroska"}
    with (
        path.open("rb") as file,
        av.open(file, "r", options=options) as container,
    ):
        stream = container.streams.best("video")
        if not isinstance(stream, VideoStream) or stream.codec_context is None:
            raise UserError("it holds no video that can be played")
        _check_length((container.duration or 0) / av.time_base, stream.frames)
        if stream.codec_context.width * stream.codec_context.height > MAX_CLIP_PIXELS:
            raise _make_pixel_limit_error(MAX_CLIP_PIXELS)
        first_s, end_s, next_frame_s = None, 0.0, 0.0
        for frame_index, frame in enumerate(_decode_stream(container, stream)):
            if frame.is_corrupt or frame.pts is None:
                raise UserError("it is damaged")
            timestamp_s = float(frame.pts * (stream.time_base or 0))
            first_s = timestamp_s if first_s is None else first_s
            time_s = timestamp_s - first_s
            end_s = time_s + (
                float(frame.duration * (stream.time_base or 0)) or _MIN_FRAME_DURATION_S
            )
            _check_length(time_s, frame_index)
            if time_s >= next_frame_s:
                next_frame_s = time_s + _MIN_FRAME_DURATION_S
                yield time_s, _convert_frame(frame, stream)
        if first_s is None:
            raise UserError("it holds no video that can be played")
        yield end_s, None


def _decode_stream(container: InputContainer, stream: VideoStream) -> Iterator[av.VideoFrame]:
    decoder = stream.codec_context
    tags = {name.lower(): value for name, value in stream.metadata.items()}
    if tags.get("alpha_mode") == "1" and decoder.name in ("vp8", "vp9"):
        # FFmpeg's native VP8 and VP9 decoders discard WebM's alpha channel.
        decoder = (
            av.CodecContext.create("libvpx-vp9", "r")
            if decoder.name == "vp9"
            else av.CodecContext.create("libvpx", "r")
        )
    decoder.thread_count = 1  # each additional thread buffers its own 4K frames
    decoder.options = {"max_pixels": str(MAX_CLIP_PIXELS)}
    demuxed_s = 0.0
    for packet in container.demux():
        if packet.pts is not None and packet.time_base:
            demuxed_s = max(
                demuxed_s, float((packet.pts + (packet.duration or 0)) * packet.time_base)
            )
        if packet.stream is stream:
            if packet.is_corrupt:
                raise UserError("it is cut short")
            yield from decoder.decode(packet)
    if demuxed_s < (container.duration or 0) / av.time_base - 0.25:
        raise UserError("it is cut short")  # a truncated sign may have another meaning


def _convert_frame(frame: av.VideoFrame, stream: VideoStream) -> Image.Image:
    width, height = frame.width * float(stream.sample_aspect_ratio or 1), frame.height
    scale = min(1.0, MAX_VIDEO_SIDE_PX / max(width, height))
    size = max(1, round(width * scale)), max(1, round(height * scale))
    scaled = frame.reformat(*size, "rgba", interpolation="AREA", threads=1)
    image = Image.fromarray(scaled.to_ndarray())
    if stream.codec_context.color_primaries == _BT2020:
        image = image.convert("RGB").convert("RGB", _HDR_TO_SDR).convert("RGBA")
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return image
    a, b, _, c, d = (
        (value > 0) - (value < 0) for value in struct.unpack_from("=5i", bytes(matrix))
    )
    transpose = _TRANSPOSE_BY_MATRIX.get((a, b, c, d))
    return image if transpose is None else image.transpose(transpose)


def _encode_jpeg(image: Image.Image) -> memoryview:
    opaque = Image.new("RGB", image.size, BACKGROUND)
    opaque.paste(image, mask=image)
    encoded = io.BytesIO()
    opaque.save(encoded, "JPEG", quality=88)
    return memoryview(encoded.getvalue())
