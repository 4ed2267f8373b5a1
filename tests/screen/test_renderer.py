import gc
import random
import types

import numpy as np
import pygame
import pytest
from PIL import Image

from signbox.interface.view_model import (
    Fault,
    Idle,
    Listening,
    Notice,
    RepeatRequest,
    Sentence,
    TooLong,
    View,
    Withdrawn,
    Working,
)
from signbox.notation.dictionary import load_dictionary
from signbox.notation.schedule import Schedule
from signbox.planning.planner import Planner
from signbox.playback.timeline import Timeline
from signbox.recognition.result import RejectionReason
from signbox.screen import theme
from signbox.screen.painter import Painter
from signbox.screen.renderer import PAGE_DURATION_S, ScreenRenderer
from signbox.screen.text import fonts
from signbox.screen.text.typesetter import TextLine, Typesetter
from signbox.screen.widgets.notice import NoticePages
from signbox.settings import Settings
from signbox.vocabulary.model import Vocabulary

DICTIONARY = load_dictionary()
SIZES = [(480, 320), (320, 480), (800, 480), (720, 720), (1080, 1920)]
LONG_CAPTION = "Please wait here, Okonkwo, and the nurse will call your name again. " * 3
LONG_NOTICE = Notice(
    "Mistakes", tuple(f"Row {row}: no such sign" for row in range(30)), prompt="Tap"
)
STATUSES = [
    None,
    Listening(0.7),
    Listening(0.2, seconds_left=5),
    Working(),
    *map(RepeatRequest, RejectionReason),
    TooLong(60),
    Fault("No microphone", "Plug the microphone into a USB socket."),
]


def make_timeline(text, clips=()):
    vocabulary = Vocabulary(clips={path.stem: path for path in clips})
    return Timeline(Planner(DICTIONARY, vocabulary).plan(text), DICTIONARY, Settings())


def make_sentence_at_cue(timeline, cue_index, **kwargs):
    return Sentence(timeline, timeline.cues[cue_index].required_from_s, **kwargs)


class ScreenHarness:
    def __init__(self, size=(800, 480), **settings):
        self.surface = pygame.Surface(size, depth=32)
        self.surface.fill((255, 0, 255))
        self.renderer = ScreenRenderer(self.surface, Settings(**settings))
        self.layout = self.renderer.layout

    def get_pixels(self, rect=None):
        return pygame.surfarray.array3d(self.surface.subsurface(rect or self.surface.get_rect()))

    def render(self, view, rect=None):
        self.renderer.draw(view)
        return self.get_pixels(rect)


def match_colour(pixels, colour):
    return (pixels == colour).all(axis=2)


@pytest.fixture
def drawn_lines(monkeypatch):
    """A list that records the text of each drawn line."""
    lines, draw = [], TextLine.draw

    def record_draw(line, *arguments):
        lines.append("".join(run.text for _, run in line.runs))
        draw(line, *arguments)

    monkeypatch.setattr(TextLine, "draw", record_draw)
    return lines


@pytest.mark.parametrize("size", SIZES[:4])
@pytest.mark.parametrize("clerk_caption", [False, True])
def test_incremental_redraw_matches_full_redraw(size, clerk_caption):
    rng = random.Random(f"{size}{clerk_caption}")
    harness = ScreenHarness(size, clerk_caption=clerk_caption)
    timelines = [make_timeline(text) for text in ("Please wait", "Hello Ana", LONG_CAPTION)]
    other_contents = [
        Idle(),
        Withdrawn(LONG_CAPTION),
        LONG_NOTICE,
        Notice("Say", featured_text="boat", progress=0.5),
    ]
    content, status = Idle(), None
    for _ in range(24):
        if rng.random() < 0.4:
            status = rng.choice(STATUSES)
        elif rng.random() < 0.3:
            content = rng.choice(other_contents)
        else:
            timeline = rng.choice(timelines)
            position_s = rng.uniform(0, 1.3 * timeline.duration_s)
            content = Sentence(
                timeline, position_s, rng.random() < 0.3, ("Yes",) * rng.randrange(3)
            )
        view, display = View(content, status), harness.get_pixels()
        for rect in harness.renderer.draw(view):
            display[rect.left : rect.right, rect.top : rect.bottom] = harness.get_pixels(rect)
        assert np.array_equal(
            display, ScreenHarness(size, clerk_caption=clerk_caption).render(view)
        )
        assert not match_colour(display, (255, 0, 255)).any()


@pytest.mark.parametrize("is_replay", [False, True])
def test_animation_dirty_rects_reproduce_full_frames(is_replay, tmp_path):
    Image.new("RGB", (8, 8)).save(tmp_path / "locker.png")
    timeline = make_timeline("Zia, locker where?", [tmp_path / "locker.png"])
    harness, areas = ScreenHarness((480, 320)), []
    display = harness.get_pixels()
    for frame_index, position_s in enumerate(np.arange(0, timeline.duration_s + 0.2, 0.08)):
        view = View(Sentence(timeline, float(position_s), is_replay), is_camera_on=is_replay)
        for rect in harness.renderer.draw(view):
            display[rect.left : rect.right, rect.top : rect.bottom] = harness.get_pixels(rect)
            areas += [rect.width * rect.height] * harness.layout.avatar.contains(rect)
        if frame_index % 4 == 0:
            assert np.array_equal(display, ScreenHarness((480, 320)).render(view)), position_s
    assert np.median(areas) < 0.6 * max(areas)


def test_held_letter_is_not_redrawn():
    harness, timeline = ScreenHarness(), make_timeline("Ana")
    hold_s = timeline.cues[1].required_from_s
    harness.render(View(Sentence(timeline, hold_s + 0.01)))
    assert harness.renderer.draw(View(Sentence(timeline, hold_s + 0.1))) == []


def test_static_view_redraws_nothing_and_level_redraws_meter():
    harness, timeline = ScreenHarness(), make_timeline("Hello")
    harness.render(View())
    assert harness.renderer.draw(View()) == []
    harness.render(View(Sentence(timeline, timeline.duration_s)))
    assert harness.renderer.draw(View(Sentence(timeline, timeline.duration_s + 9))) == []
    low_level_pixel_count = match_colour(
        harness.render(View(status=Listening(0.1))), theme.LISTENING
    ).sum()
    (meter,) = harness.renderer.draw(View(status=Listening(0.9)))
    assert meter.width * meter.height < 0.1 * 800 * 480
    assert match_colour(harness.get_pixels(), theme.LISTENING).sum() > low_level_pixel_count + 3000


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("has_noto", [True, False])
def test_ui_strings_are_not_truncated(size, has_noto, drawn_lines, monkeypatch):
    if not has_noto:
        monkeypatch.setattr(fonts, "find_noto_files", dict)
    harness, sentence = ScreenHarness(size), Sentence(make_timeline("Hello"))
    harness.render(View(is_model_missing=True))
    harness.render(View(Withdrawn("Yes")))
    for content in (Idle(), sentence):
        for status in STATUSES:
            harness.renderer.draw(View(content, status))
    text = " ".join(drawn_lines)
    assert "…" not in text
    for phrase in ("one-way", "ask for an interpreter.", "vocabulary", "withdraw", "ignore"):
        assert phrase in text
    for phrase in (
        "you speak.",
        "words were not",
        "number was not",
        "“not” was",
        "rest.",
        "socket.",
    ):
        assert text.count(phrase) == 2
    assert text.count("FOR THE CLERK") == len(RejectionReason) + 1
    assert text.count("Clerk: Please say that again") == 3


@pytest.mark.parametrize("size", SIZES)
def test_avatar_fills_most_of_shorter_side(size):
    assert min(ScreenHarness(size).layout.avatar.size) >= (
        0.5 if size[0] == size[1] else 0.75
    ) * min(size)


def test_highlight_tracks_words_and_clears_at_end():
    harness = ScreenHarness((1280, 720), caption_size="small")
    timeline = make_timeline("Yes no help")
    lefts = []
    for cue_index in range(3):
        highlight_mask = match_colour(
            harness.render(View(make_sentence_at_cue(timeline, cue_index)), harness.layout.caption),
            theme.HIGHLIGHT,
        )
        lefts.append(np.flatnonzero(highlight_mask.any(axis=1))[0])
    assert min(np.diff(lefts)) > 50
    finished = harness.render(View(Sentence(timeline, timeline.duration_s)), harness.layout.caption)
    assert not match_colour(finished, theme.HIGHLIGHT).any()


def test_spelling_highlights_letters_and_shows_close_up():
    harness, timeline = ScreenHarness(), make_timeline("Okonkwo")
    letter_lefts, hand_images = [], set()
    for cue_index in range(7):
        caption_pixels = harness.render(
            View(make_sentence_at_cue(timeline, cue_index)), harness.layout.caption_beside_close_up
        )
        letter_lefts.append(
            np.flatnonzero(match_colour(caption_pixels, theme.WHITE).any(axis=1))[0]
        )
        hand_images.add(harness.get_pixels(harness.layout.close_up).tobytes())
        assert (
            match_colour(
                harness.get_pixels(harness.layout.close_up), theme.AVATAR_BACKGROUND
            ).mean()
            > 0.1
        )
    assert min(np.diff(letter_lefts)) > 10
    assert len(hand_images) >= 4  # O, K, N and W


@pytest.mark.parametrize("size", SIZES[:3])
def test_long_caption_pages_by_cue_then_by_timer(size, drawn_lines):
    harness, timeline = ScreenHarness(size, caption_size="large"), make_timeline(LONG_CAPTION)
    for cue_index in range(0, len(timeline.cues), 3):
        caption_pixels = harness.render(
            View(make_sentence_at_cue(timeline, cue_index)), harness.layout.caption
        )
        assert match_colour(caption_pixels, theme.HIGHLIGHT).sum() > 100
    drawn_lines.clear()
    for page_counter in range(1, 30):
        harness.renderer.draw(
            View(Sentence(timeline, timeline.duration_s + (page_counter + 0.5) * PAGE_DURATION_S))
        )
    assert " ".join(line for line in drawn_lines if " / " not in line).startswith(
        LONG_CAPTION.strip()
    )


def test_caption_size_setting_changes_font_size():
    view = View(Sentence(make_timeline("Yes"), 99))
    harnesses = [ScreenHarness(caption_size=size) for size in ("small", "medium", "large")]
    pixel_counts = [
        match_colour(harness.render(view, harness.layout.caption), theme.WHITE).sum()
        for harness in harnesses
    ]
    assert pixel_counts[0] * 1.4 < pixel_counts[1] < pixel_counts[2] / 1.4


def test_clerk_strip_shows_newest_sentence_rotated(drawn_lines):
    harness = ScreenHarness(clerk_caption=True)
    view = View(Sentence(make_timeline("Hello"), queued=("No", "TTT")))
    text_mask = match_colour(harness.render(view, harness.layout.clerk_strip), theme.WHITE)
    assert drawn_lines.count("TTT") == 2
    assert not text_mask[:600].any()  # the text starts at the clerk's left
    rows = text_mask.sum(axis=0)[text_mask.any(axis=0)]
    assert rows[-1] > 2 * rows[0]  # the bars of the Ts are at the bottom


def test_withdrawn_sentence_is_struck_through():
    harness = ScreenHarness()
    caption_rect = harness.layout.caption.inflate(0, -180)
    stroke = match_colour(
        harness.render(View(Withdrawn("Fifty dollars")), caption_rect), theme.ALERT
    )
    assert stroke.sum(axis=0).max() > 150


def test_replay_badge_is_shown_only_during_playback():
    harness, timeline = ScreenHarness(), make_timeline("Hello")
    for position_s, has_badge in ((0.5, True), (99, False)):
        normal_pixels = harness.render(View(Sentence(timeline, position_s)))
        replay_pixels = harness.render(View(Sentence(timeline, position_s, is_replay=True)))
        assert np.array_equal(normal_pixels, replay_pixels) != has_badge


def test_clip_fits_avatar_area_uncropped(tmp_path):
    Image.new("RGB", (300, 100), (254, 0, 0)).save(tmp_path / "locker.png")
    harness, timeline = ScreenHarness(), make_timeline("locker", [tmp_path / "locker.png"])
    red = harness.render(View(Sentence(timeline, 0.5)), harness.layout.avatar)[..., 0] > 200
    assert red.any(axis=1).all()
    assert red.any(axis=0).sum() == pytest.approx(harness.layout.avatar.width / 3, abs=1)
    assert harness.renderer.draw(View(Sentence(timeline, 0.6))) == []


@pytest.mark.parametrize("size", SIZES[:3])
def test_notice_pages_cover_all_lines_and_wrap(size, drawn_lines):
    harness = ScreenHarness(size)
    page_count = len(
        NoticePages(Painter(harness.surface, harness.layout, Typesetter()), LONG_NOTICE).pages
    )
    pages = [
        harness.render(View(Notice(**vars(LONG_NOTICE) | {"page": page})))
        for page in range(page_count)
    ]
    assert [line for line in drawn_lines if line.startswith("Row")] == list(LONG_NOTICE.lines)
    assert np.array_equal(
        pages[0], harness.render(View(Notice(**vars(LONG_NOTICE) | {"page": page_count})))
    )


def test_renderer_retains_no_erased_caption():
    harness, name = ScreenHarness(clerk_caption=True), "".join(["Xylo", "phone"])
    for content in (
        make_sentence_at_cue(make_timeline(f"Hi {name}"), 3, queued=(f"{name}?",)),
        Withdrawn(f"{name}!"),
    ):
        harness.renderer.draw(View(content, Listening(0.5)))
    assert np.array_equal(harness.render(View()), ScreenHarness(clerk_caption=True).render(View()))
    visited_ids, pending = set(), [harness.renderer]
    while pending:
        referent = pending.pop()
        if id(referent) not in visited_ids and not isinstance(
            referent, type | types.ModuleType | types.FunctionType
        ):
            visited_ids.add(id(referent))
            assert not isinstance(referent, Timeline | Schedule)
            assert not (isinstance(referent, str) and name in referent)
            pending += gc.get_referents(referent)


def compute_luminance(colour):
    srgb = np.array(colour) / 255
    linear = np.where(srgb <= 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)
    return linear @ (0.2126, 0.7152, 0.0722)


@pytest.mark.parametrize(
    "colour_name",
    ["WHITE", "SECONDARY_TEXT", "HIGHLIGHT", "LISTENING", "CLERK_BACKGROUND", "ALERT"],
)
def test_text_meets_minimum_contrast_ratio(colour_name):
    for background in (theme.BACKGROUND, theme.PANEL):
        assert (compute_luminance(getattr(theme, colour_name)) + 0.05) / (
            compute_luminance(background) + 0.05
        ) >= 7


@pytest.mark.parametrize("position_s", [0.3, 99])
def test_uncertain_word_has_dotted_underline(position_s):
    def render_text_mask(is_uncertain):
        plan = Planner(DICTIONARY, Vocabulary()).plan_words([("Anna", is_uncertain)])
        harness = ScreenHarness()
        view = View(Sentence(Timeline(plan, DICTIONARY, Settings()), position_s))
        return harness.render(view, harness.layout.caption_beside_close_up).sum(axis=2) > 300

    plain, marked = render_text_mask(False), render_text_mask(True)
    changed_row = (plain != marked).sum(axis=0).argmax()
    dot_count = np.count_nonzero(np.diff((plain != marked)[:, changed_row].astype(int)) == 1)
    assert dot_count >= 6


def test_gap_is_drawn_on_its_own_background():
    harness = ScreenHarness()
    for text, has_gap in (("Pay [?] now.", True), ("Pay it now.", False)):
        pixels = harness.render(View(Sentence(make_timeline(text), 99)), harness.layout.caption)
        assert (pixels == theme.ALERT).all(axis=2).any() == has_gap
