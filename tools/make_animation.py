"""Generate the README's animation: `signbox demo` on its bundled speech, at half the frame rate.

python tools/make_animation.py [OUT.gif]
"""

import argparse
import itertools
import sys
import tempfile
from fractions import Fraction
from pathlib import Path

import pygame
from PIL import Image, ImageSequence

from signbox.diagnostics import demo
from signbox.media.video_writer import FPS, VideoWriter

RECORDINGS = ("2-name.opus", "3-wait.opus")
MAX_BYTES = 2_000_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    default_path = Path(__file__).parents[1] / "docs" / "demo.gif"
    parser.add_argument("out", nargs="?", type=Path, default=default_path)
    output_path = parser.parse_args().out
    with tempfile.TemporaryDirectory() as directory:
        full_path = Path(directory) / "full.gif"
        print(
            *demo.write_video([demo.SPEECH_DIRECTORY / name for name in RECORDINGS], full_path),
            sep="\n",
        )
        with (
            Image.open(full_path) as animation,
            VideoWriter(output_path, animation.size, Fraction(FPS, 2)) as writer,
        ):
            for frame in itertools.islice(ImageSequence.Iterator(animation), 0, None, 2):
                writer.write(
                    pygame.image.frombytes(frame.convert("RGB").tobytes(), animation.size, "RGB")
                )
    print(f"{output_path}: {output_path.stat().st_size:,} bytes")
    if output_path.stat().st_size > MAX_BYTES:
        sys.exit(f"That is over {MAX_BYTES:,} bytes: use fewer recordings.")


if __name__ == "__main__":
    main()
