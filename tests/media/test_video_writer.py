import av
import numpy as np
import pygame
import pytest

from signbox.core.errors import UserError
from signbox.media.video_writer import VideoWriter

SIZE = (64, 48)


def make_frame(index):
    surface = pygame.Surface(SIZE, depth=32)
    surface.fill((13, 24, 41))
    surface.fill((255, 214, 74), (4 * index, 8, 16, 32))
    return surface


@pytest.mark.parametrize("name", ["a.mp4", "a.GIF"])
def test_frames_round_trip_with_timestamps_and_colours(tmp_path, name):
    with VideoWriter(tmp_path / name, SIZE) as video:
        for index in range(10):
            video.write(make_frame(index))
    with av.open(str(tmp_path / name)) as container:
        frames = list(container.decode(video=0))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(10) / 25)
    for index, frame in enumerate(frames):
        pixels = frame.to_ndarray(format="rgb24").astype(int)
        assert pixels[24, 4 * index + 8] == pytest.approx((255, 214, 74), abs=12)
        assert pixels[2, 60] == pytest.approx((13, 24, 41), abs=12)


@pytest.mark.parametrize("name", ["a.mp4", "a.gif"])
def test_interrupted_write_leaves_only_original_file(tmp_path, name):
    (tmp_path / name).write_text("old")

    def write_and_interrupt():
        with VideoWriter(tmp_path / name, SIZE) as video:
            video.write(make_frame(0))
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_and_interrupt()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("name", "size", "expected_error"),
    [
        ("a.avi", SIZE, "must end in .mp4 or .gif"),
        ("a.mp4", (65, 48), "must be even"),
        ("missing/a.mp4", SIZE, "cannot write .*No such file"),
    ],
)
def test_invalid_output_raises_with_cause(tmp_path, name, size, expected_error):
    with pytest.raises(UserError, match=expected_error), VideoWriter(tmp_path / name, size):
        pass
