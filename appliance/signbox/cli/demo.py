"""`signbox demo`: run the full pipeline without a microphone."""

import argparse
from pathlib import Path

DEFAULT_VIDEO_PATH = Path("signbox-demo.mp4")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "recordings", nargs="*", type=Path, metavar="FILE", help="speech to use in place of ours"
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="VIDEO",
        help=(
            f"write an .mp4 or .gif (default: a window, or {DEFAULT_VIDEO_PATH} where there "
            "is no screen)"
        ),
    )


def run(arguments: argparse.Namespace) -> int:
    from signbox.audio.files import read_samples
    from signbox.daemon.bootstrap import exit_if_threads_remain
    from signbox.diagnostics import demo
    from signbox.hardware.sdl import has_desktop

    recordings = arguments.recordings or demo.list_demo_recordings()
    for path in arguments.recordings:
        read_samples(path)  # report an invalid file before the demo starts
    if arguments.output is None and has_desktop():
        print(*demo.show_in_window(recordings), sep="\n")
        exit_if_threads_remain()
        return 0
    video_path = (arguments.output or DEFAULT_VIDEO_PATH).absolute()
    print(*demo.write_video(recordings, video_path), sep="\n")
    print(f"The video is at {video_path}")
    return 0
