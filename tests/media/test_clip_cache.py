import io
import os
import random
import struct
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

from signbox.core.errors import UserError
from signbox.media import clip_cache
from signbox.media.clip_cache import STILL_DURATION_S, open_clip, prepare_clips, read_clip
from signbox.media.video_decoder import BACKGROUND

RED, BLUE = (220, 30, 30), (30, 30, 220)


def make_test_pattern(size=(96, 64), background=(*BLUE, 255)):
    """Return an image with a red top-left quadrant, so that every rotation and flip differs."""
    image = Image.new("RGBA", size, background)
    image.paste((*RED, 255), (0, 0, size[0] // 2, size[1] // 2))
    return image


def render_video(
    path, codec="h264", pixel_format="yuv420p", image=None, times_ms=range(0, 400, 40), **options
):
    image = image or make_test_pattern()
    with av.open(str(path), "w", options=options) as container:
        codec_options = {"x265-params": "log-level=none"} if codec == "libx265" else {}
        stream = container.add_stream(codec, 25, options=codec_options)
        context = stream.codec_context
        context.width, context.height, context.pix_fmt = *image.size, pixel_format
        context.time_base = Fraction(1, 1000)
        for time_ms in times_ms:
            frame = av.VideoFrame.from_ndarray(np.asarray(image), "rgba")
            frame.pts, frame.time_base = time_ms, Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def read_first_frame(path):
    return Image.open(io.BytesIO(read_clip(path).frames[0]))


def sample_quadrants(image):
    return np.asarray(image.convert("RGB").resize((8, 8), Image.Resampling.NEAREST))[1::5, 1::5]


def assert_images_match(image, expected):
    assert image.size == expected.size
    assert np.abs(sample_quadrants(image).astype(int) - sample_quadrants(expected)).max() < 20


@pytest.mark.parametrize(
    ("name", "codec", "pixel_format"),
    [
        ("a.mp4", "h264", "yuv420p"),
        ("a.MOV", "libx265", "yuv420p10le"),
        ("a.webm", "libvpx-vp9", "yuv420p"),
        ("a.mov", "mjpeg", "yuvj420p"),
    ],
)
def test_read_clip_preserves_video_content_and_duration(tmp_path, name, codec, pixel_format):
    path = render_video(tmp_path / name, codec, pixel_format)
    assert_images_match(read_first_frame(path), make_test_pattern())
    assert read_clip(path).duration_s == pytest.approx(0.4, abs=0.045)
    assert len(read_clip(path).frames) == 10


@pytest.mark.parametrize(
    ("matrix", "transpose"),
    [
        ((0, 1, -1, 0), Image.Transpose.ROTATE_270),  # portrait orientation
        ((0, -1, 1, 0), Image.Transpose.ROTATE_90),
        ((-1, 0, 0, -1), Image.Transpose.ROTATE_180),
        ((-1, 0, 0, 1), Image.Transpose.FLIP_LEFT_RIGHT),
        ((0, 1, 1, 0), Image.Transpose.TRANSPOSE),
    ],
)
def test_read_clip_applies_display_matrix(tmp_path, matrix, transpose):
    data = bytearray(render_video(tmp_path / "a.mp4").read_bytes())
    a, b, c, d = (value << 16 for value in matrix)
    struct.pack_into(">5i", data, data.index(b"tkhd") + 44, a, b, 0, c, d)
    (tmp_path / "a.mp4").write_bytes(data)
    assert_images_match(
        read_first_frame(tmp_path / "a.mp4"), make_test_pattern().transpose(transpose)
    )


def test_read_clip_applies_exif_orientation_and_downscales(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    make_test_pattern((3000, 2000)).convert("RGB").save(tmp_path / "a.jpg", exif=exif)
    upright = make_test_pattern((1080, 720)).transpose(Image.Transpose.ROTATE_270)
    assert_images_match(read_first_frame(tmp_path / "a.jpg"), upright)
    assert read_clip(tmp_path / "a.jpg").duration_s == STILL_DURATION_S


def test_read_clip_ignores_extra_mpo_images(tmp_path):
    photo = make_test_pattern().convert("RGB")
    photo.save(tmp_path / "a.jpg", "MPO", save_all=True, append_images=[photo.rotate(180)])
    assert len(read_clip(tmp_path / "a.jpg").frames) == 1


def test_read_clip_rescales_16_bit_greyscale(tmp_path):
    Image.fromarray(np.full((8, 8), 0x4000, np.uint16)).save(tmp_path / "a.png")
    assert read_first_frame(tmp_path / "a.png").getpixel((4, 4)) == (64, 64, 64)


@pytest.mark.parametrize("name", ["a.png", "a.gif", "a.webm", "a.mov"])
def test_read_clip_composites_alpha_over_background(tmp_path, name):
    path, transparent = tmp_path / name, make_test_pattern(background=(0, 0, 0, 0))
    if name == "a.webm":
        render_video(path, "libvpx-vp9", "yuva420p", transparent)
    elif name == "a.mov":
        render_video(path, "qtrle", "argb", transparent)
    else:
        transparent.save(path)
    assert_images_match(read_first_frame(path), make_test_pattern(background=(*BACKGROUND, 255)))


def test_read_clip_preserves_variable_frame_times(tmp_path):
    clip = read_clip(render_video(tmp_path / "a.mp4", times_ms=[0, 40, 500, 540, 900]))
    assert clip.starts_s == pytest.approx([0, 0.04, 0.5, 0.54, 0.9])
    assert [clip.get_frame_index(time_s) for time_s in (0, 0.3, 0.52, 5)] == [0, 1, 2, 4]


def test_read_clip_decimates_high_frame_rate(tmp_path):
    clip = read_clip(render_video(tmp_path / "a.mp4", times_ms=range(0, 1000, 8)))
    assert 28 <= len(clip.frames) <= 32


def test_read_clip_preserves_gif_delays(tmp_path):
    frames = [make_test_pattern().rotate(angle) for angle in (0, 90, 180)]
    frames[0].save(
        tmp_path / "a.gif", save_all=True, append_images=frames[1:], duration=[200, 0, 500]
    )
    clip = read_clip(tmp_path / "a.gif")
    assert (*clip.starts_s, clip.duration_s) == pytest.approx([0, 0.2, 0.3, 0.8])


def test_read_clip_accepts_non_utf8_metadata(tmp_path):
    path = render_video(tmp_path / "a.mp4")
    path.write_bytes(path.read_bytes().replace(b"VideoHandler", b"Vid\xe9oHandler"))
    assert_images_match(read_first_frame(path), make_test_pattern())


def test_read_clip_converts_hdr_colours(tmp_path):
    skin = Image.new("RGBA", (64, 64), (150, 125, 105, 255))
    with av.open(str(tmp_path / "a.mov"), "w") as container:
        stream = container.add_stream("h264", 25, width=64, height=64)
        stream.codec_context.color_primaries = 9
        container.mux(stream.encode(av.VideoFrame.from_image(skin)) + stream.encode())
    assert read_first_frame(tmp_path / "a.mov").getpixel((9, 9)) == pytest.approx(
        (200, 146, 123), abs=8
    )


def test_read_clip_downscales_4k(tmp_path):
    path = render_video(
        tmp_path / "a.mov", "mjpeg", "yuvj420p", make_test_pattern((3840, 2160)), [0]
    )
    assert_images_match(read_first_frame(path), make_test_pattern((720, 405)))


@pytest.mark.parametrize("name", ["a.mp4", "a.webm", "a.gif", "a.png", "a.jpg"])
def test_read_clip_reports_name_and_cause_of_invalid_file(tmp_path, name):
    with pytest.raises(UserError, match=f"^{name}: cannot be opened"):
        read_clip(tmp_path / name)
    for content, cause in ((b"", "the file is empty"), (b"words" * 99, "it is damaged, or is not")):
        (tmp_path / name).write_bytes(content)
        with pytest.raises(UserError, match=f"^{name}: {cause}"):
            read_clip(tmp_path / name)


def test_read_clip_rejects_playlist_with_video_suffix(tmp_path):
    render_video(tmp_path / "other.mp4")
    (tmp_path / "a.mp4").write_text("ffconcat version 1.0\nfile other.mp4\n")
    with pytest.raises(UserError, match="is not an mp4"):
        read_clip(tmp_path / "a.mp4")


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "h264"), ("a.webm", "libvpx")])
def test_read_clip_rejects_truncated_video(tmp_path, name, codec):
    muxer_options = {"movflags": "faststart"} if name == "a.mp4" else {}
    path = render_video(tmp_path / name, codec, times_ms=range(0, 4000, 40), **muxer_options)
    path.write_bytes(path.read_bytes()[:-600])
    with pytest.raises(UserError, match=r"cut short|damaged"):
        read_clip(path)


def test_read_clip_reports_exceeded_limit(tmp_path):
    with pytest.raises(UserError, match="longer than the limit of 30 seconds"):
        read_clip(render_video(tmp_path / "a.mp4", times_ms=[0, 20_000, 40_000]))
    Image.new("1", (9000, 9000)).save(tmp_path / "a.png")
    with pytest.raises(UserError, match="larger than the limit of 64 megapixels"):
        read_clip(tmp_path / "a.png")


@pytest.mark.parametrize("name", ["a.mp4", "a.webm", "a.gif", "a.png", "a.jpg"])
def test_corrupt_file_yields_clip_or_user_error(tmp_path, name):
    path, rng = tmp_path / name, random.Random(name)
    if name in ("a.mp4", "a.webm"):
        render_video(path, "h264" if name == "a.mp4" else "libvpx", times_ms=[0, 40, 80])
    else:
        save_options = (
            {}
            if name == "a.jpg"
            else {"save_all": True, "append_images": [make_test_pattern().rotate(90)]}
        )
        make_test_pattern().convert("RGB").save(path, **save_options)
    original, outcomes = path.read_bytes(), set()
    for _ in range(60):
        data = bytearray(original)
        for _ in range(rng.randint(1, 6)):
            data[rng.randrange(len(data))] = rng.randrange(256)
        path.write_bytes(data)
        try:
            clip = read_clip(path)
            outcomes.add("played" if clip.frames and clip.duration_s > 0 else "empty")
        except UserError:
            outcomes.add("refused")
    assert outcomes - {"played"} == {"refused"}


def test_open_clip_uses_cache(tmp_path, monkeypatch):
    path = render_video(tmp_path / "a.mp4")
    assert prepare_clips([path]) == []
    expected = read_clip(path)
    monkeypatch.delattr(clip_cache, "read_clip")
    assert open_clip(path).frames == expected.frames


def test_open_clip_does_not_write_cache(tmp_path, clip_cache_directory):
    open_clip(render_video(tmp_path / "a.mp4"))
    assert not clip_cache_directory.parent.exists()


def test_open_clip_ignores_stale_or_corrupt_cache(tmp_path, clip_cache_directory):
    path = render_video(tmp_path / "a.mp4")
    prepare_clips([path])
    (cache_path,) = clip_cache_directory.iterdir()
    cache_path.write_bytes(
        cache_path.read_bytes()[:200] + bytes(50) + cache_path.read_bytes()[250:]
    )
    assert open_clip(path).frames == read_clip(path).frames
    prepare_clips([path])
    os.utime(render_video(path, times_ms=[0, 40]), (1, 1))
    assert len(open_clip(path).frames) == 2


def test_prepare_clips_evicts_obsolete_and_reports_unreadable(tmp_path, clip_cache_directory):
    prepare_clips([render_video(tmp_path / "a.mp4")])
    (tmp_path / "b.png").touch()
    assert prepare_clips([tmp_path / "b.png"]) == ["b.png: the file is empty"]
    assert list(clip_cache_directory.iterdir()) == []


def test_open_clip_succeeds_with_unwritable_cache(tmp_path, clip_cache_directory):
    clip_cache_directory.parent.touch()
    path = render_video(tmp_path / "a.mp4")
    assert prepare_clips([path]) == ["a.mp4: no prepared copy could be kept (Not a directory)"]
    assert open_clip(path).frames == read_clip(path).frames
