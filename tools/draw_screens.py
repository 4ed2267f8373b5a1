"""Render every screen state for visual review, one contact sheet per screen size.

python tools/draw_screens.py OUT [--size 800x480 ...] [--only idle spelling ...]
python tools/draw_screens.py docs/pictures --manual     # the images in docs/using.md
"""

import argparse
import math
from pathlib import Path

import pygame
from msgspec.structs import replace
from PIL import Image

from signbox.interface import view_model as views
from signbox.interface.view_model import Fault, Listening, Notice, RepeatRequest, Sentence, View
from signbox.notation.dictionary import load_dictionary
from signbox.planning.planner import Planner
from signbox.playback.timeline import Timeline
from signbox.recognition.result import RejectionReason
from signbox.screen.renderer import ScreenRenderer
from signbox.screen.widgets.avatar_view import AvatarView
from signbox.settings import Settings
from signbox.vocabulary.model import Vocabulary

SIZES = ("480x320", "800x480", "1024x768", "1920x1080", "320x480", "720x720", "720x1280")
MANUAL_IMAGES = {
    "visitor": ("idle", "spelling"),
    "clerk": ("repeat", "withdrawn"),
    "doubts": ("uncertain", "gap"),
    "queue": ("queued", "clerk-caption"),
}
LONG_TEXT = (
    "Please take two tablets every morning with water, and come back on Thursday if the pain "
    "does not stop. Doctor Okonkwo will call you with the results."
)
REPORT_LINES = (
    "Added 12 words: passport, deposit, prescription, appointment and 8 more.",
    "Changed 2 words. Removed 1 word.",
    *(f"vocabulary.csv, row {row}: there is no sign or clip named STAMPP." for row in range(4, 12)),
)


def build_states() -> dict[str, tuple[View, Settings]]:
    defaults, dictionary = Settings(), load_dictionary()
    planner = Planner(dictionary, Vocabulary())

    def seek_sentence(text: str, substring: str, **fields) -> Sentence:
        """Return `text` positioned at `substring`. Underscores delimit uncertain words."""
        runs = [(run, index % 2 == 1) for index, run in enumerate(text.split("_"))]
        timeline = Timeline(planner.plan_words(runs), dictionary, defaults)
        cue = next(
            cue for cue in timeline.cues if cue.segment_span[1] > timeline.caption.index(substring)
        )
        return Sentence(
            timeline, AvatarView(Settings()).get_keyframe_times(timeline, cue)[-1], **fields
        )

    wait_text, name = "Please wait here", "Thank you, Maria"
    no_microphone = Fault("No microphone", "Plug the microphone into a USB socket.")
    finished = seek_sentence(LONG_TEXT, "Please").timeline
    view_by_name = {
        "idle": View(),
        "no-model": View(is_model_missing=True),
        "listening": View(status=Listening(0.6)),
        "working": View(status=views.Working()),
        "signing": View(seek_sentence(wait_text, "wait")),
        "spelling": View(seek_sentence(name, "ria")),
        "long": View(seek_sentence(LONG_TEXT, "konkwo")),
        "finished": View(Sentence(finished, finished.duration_s + 5)),
        "listening-again": View(seek_sentence(wait_text, "Please"), Listening(0.5, seconds_left=7)),
        "queued": View(
            seek_sentence(wait_text, "here", queued=("The nurse will call your name.",))
        ),
        "replay": View(seek_sentence(name, "Thank", is_replay=True, queued=(wait_text, LONG_TEXT))),
        "withdrawn": View(views.Withdrawn("That is fifty dollars")),
        "repeat": View(status=RepeatRequest(RejectionReason.NUMBER)),
        "repeat-over-caption": View(
            seek_sentence(wait_text, "wait"), RepeatRequest(RejectionReason.NEGATION)
        ),
        "uncertain": View(seek_sentence("Please ask for _Doctor Okafor_ at window 4.", "ask")),
        "uncertain-spelled": View(seek_sentence("Please ask for _Okafor_ today.", "kafor")),
        "gap": View(
            seek_sentence("Wait here. The fee is [?].", "Wait"),
            RepeatRequest(RejectionReason.NUMBER, True),
        ),
        "gap-negation": View(
            seek_sentence("You [?] drive today.", "drive"),
            RepeatRequest(RejectionReason.NEGATION, True),
        ),
        "language": View(status=RepeatRequest(RejectionReason.LANGUAGE)),
        "too-long": View(seek_sentence(LONG_TEXT, "water"), views.TooLong(60)),
        "fault": View(status=no_microphone),
        "hindi": View(seek_sentence("कृपया यहाँ प्रतीक्षा कीजिए", "प्रतीक्षा")),
        "arabic": View(seek_sentence("من فضلك انتظر في الغرفة 12 مع Ana", "انتظر")),
        "progress": View(Notice("Reading the stick", ("Leave it in.",), progress=0.4)),
        "report": View(
            Notice("The stick has mistakes", REPORT_LINES, "problem", prompt="Tap for more")
        ),
        "enrol": View(
            Notice("Word 3 of 20", ("Take 1 of 3",), featured_text="पानी"), Listening(0.7)
        ),
        "notice-fault": View(Notice("Done", REPORT_LINES[:2], "good", prompt="Tap"), no_microphone),
    }
    return {name: (view, defaults) for name, view in view_by_name.items()} | {
        "large": (view_by_name["long"], replace(defaults, caption_size="large", skin_tone="dark")),
        "clerk-caption": (
            view_by_name["spelling"],
            replace(defaults, clerk_caption=True, skin_tone="brown"),
        ),
        "clerk-uncertain": (view_by_name["uncertain"], replace(defaults, clerk_caption=True)),
        "clerk-repeat": (
            view_by_name["repeat"],
            replace(defaults, clerk_caption=True, left_handed=True),
        ),
    }


def render_sheet(states: list[tuple[View, Settings]], size: tuple[int, int]) -> Image.Image:
    gap = 12
    column_count = min(len(states), max(2, 2000 // size[0]))
    row_count = math.ceil(len(states) / column_count)
    pitch_x, pitch_y = size[0] + gap, size[1] + gap
    sheet = Image.new("RGB", (column_count * pitch_x - gap, row_count * pitch_y - gap), "white")
    for index, (view, settings) in enumerate(states):
        surface = pygame.Surface(size, depth=32)
        ScreenRenderer(surface, settings).draw(view)
        image = Image.frombytes("RGB", size, pygame.image.tobytes(surface, "RGB"))
        sheet.paste(image, (index % column_count * pitch_x, index // column_count * pitch_y))
    return sheet


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out", type=Path)
    parser.add_argument("--size", nargs="+", default=SIZES)
    parser.add_argument("--only", nargs="+", metavar="STATE")
    parser.add_argument("--manual", action="store_true")
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    states = build_states()
    if arguments.manual:
        for name, pair in MANUAL_IMAGES.items():
            image = render_sheet([states[state] for state in pair], (600, 360))
            image.quantize(255).save(arguments.out / f"{name}.png", optimize=True)
        return
    for size in arguments.size:
        width, height = map(int, size.split("x"))
        selected = [states[name] for name in arguments.only or states]
        render_sheet(selected, (width, height)).save(arguments.out / f"{size}.png")


if __name__ == "__main__":
    main()
