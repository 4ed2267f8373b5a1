"""Measure the thread CPU time of full screen frames, including the caption and the close-up.

Each sentence is played once, so the times include pose solving. The exit status is 1 if a
95th percentile at 1280x720 exceeds the budget.
"""

import argparse
import gc
import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pygame

from signbox.interface.view_model import Listening, Sentence, View
from signbox.media.video_writer import FPS
from signbox.notation.dictionary import load_dictionary
from signbox.planning.plan import Plan, PlanItem
from signbox.planning.planner import Planner
from signbox.playback.timeline import Timeline
from signbox.screen.renderer import ScreenRenderer
from signbox.settings import Settings
from signbox.vocabulary.model import Vocabulary

BUDGET_MS, BUDGET_SIZE = 4.0, "1280x720"
SENTENCES = {
    "signed": "Hello, how can I help you? What is your name? Please wait here. Thank you.",
    "spelled": "Jacqueline Kowalczyk, Bridget Voss, Humphrey Faux",
}


def iterate_views(timeline: Timeline) -> Iterator[View]:
    for frame_index in range(int(timeline.duration_s * FPS)):
        yield View(Sentence(timeline, frame_index / FPS))


def report_frame_times(name: str, screen: ScreenRenderer, views: Iterable[View]) -> float:
    """Print timing statistics. Return the 95th percentile, in ms, of frames with dirty regions."""
    times_ms, areas = [], []
    for view in views:
        start_s = time.thread_time()
        dirty_rects = screen.draw(view)
        times_ms.append(1000 * (time.thread_time() - start_s))
        areas.append(sum(rect.width * rect.height for rect in dirty_rects))
    drawn_indices = np.flatnonzero(areas)
    drawn_ms, kilopixels = np.array(times_ms)[drawn_indices], sum(areas) / len(drawn_indices) / 1000
    p95_ms = float(np.percentile(drawn_ms, 95))
    print(
        f"{name}: {len(drawn_indices)} of {len(areas)} frames drawn, mean {drawn_ms.mean():.2f}, "
        f"95% {p95_ms:.2f}, worst of all {max(times_ms):.1f} ms; {kilopixels:.0f} kilopixels each"
    )
    return p95_ms


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", default=["1280x720", "800x480", "1920x1080"])
    parser.add_argument("--clip", type=Path, help="time this clip too, and the shrinking of it")
    arguments = parser.parse_args()
    settings, dictionary = Settings(), load_dictionary()
    planner = Planner(dictionary, Vocabulary())
    plans = {name: planner.plan(text) for name, text in SENTENCES.items()}
    timelines = {name: Timeline(plan, dictionary, settings) for name, plan in plans.items()}
    if path := arguments.clip:
        start_s = time.process_time()
        plan = Plan("clip", (PlanItem("clip", (0, 4), "clip", clip=path),))
        timelines[path.name] = Timeline(plan, dictionary, settings)
        print(f"{path.name}: shrunk in {time.process_time() - start_s:.1f} s")
    is_over_budget = False
    for size in arguments.sizes:
        screen = ScreenRenderer(pygame.Surface(tuple(map(int, size.split("x")))), settings)
        for view in iterate_views(Timeline(planner.plan("Sorry Zq"), dictionary, settings)):
            screen.draw(view)  # loads the kernels and the fonts
        gc.freeze()  # as the daemon does
        for name, timeline in timelines.items():
            p95_ms = report_frame_times(f"{size} {name}", screen, iterate_views(timeline))
            is_over_budget |= size == BUDGET_SIZE and p95_ms > BUDGET_MS
        listening_views = (View(status=Listening(step % 17 / 16)) for step in range(200))
        report_frame_times(f"{size} listening", screen, listening_views)
    return int(is_over_budget)


if __name__ == "__main__":
    sys.exit(main())
