import pygame
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from signbox.screen.text import fonts
from signbox.screen.text.typesetter import Typesetter

needs_noto = pytest.mark.skipif(
    "NotoSansArabic-Bold" not in fonts.find_noto_files(), reason="needs fonts-noto-core"
)


def list_visual_runs(text):
    (line,) = Typesetter().wrap(text, 20, 2000).lines
    return [run.text for _, run in line.runs if run.text != " "]


def measure_width(text):
    (line,) = Typesetter().wrap(text, 60, 2000, bold=True).lines
    return sum(run.width for _, run in line.runs)


@pytest.mark.parametrize(
    ("text", "expected_order"),
    [
        ("انتظر في الغرفة", ["الغرفة", "في", "انتظر"]),
        ("الغرفة 12 مع Ana Lee هنا", ["هنا", "Ana", "Lee", "مع", "12", "الغرفة"]),
        ("Say من فضلك now.", ["Say", "فضلك", "من", "now."]),
        ("ادفع 12.50 هنا!", ["!", "هنا", "12.50", "ادفع"]),
        ("कमरा 12 में Ana", ["कमरा", "12", "में", "Ana"]),
    ],
)
def test_runs_are_in_bidi_visual_order(text, expected_order):
    assert list_visual_runs(text) == expected_order


def test_rtl_line_and_first_letter_start_at_right_edge():
    (line,) = Typesetter().wrap("انتظر هنا", 30, 400).lines
    ((_, first_word_right),) = line.get_extents((0, 5))
    ((_, first_letter_right),) = line.get_extents((0, 1))
    assert first_word_right == first_letter_right == 400


@needs_noto
def test_arabic_letters_join():
    assert measure_width("سسس") < 0.85 * 3 * measure_width("س")


@needs_noto
def test_devanagari_forms_conjuncts_and_reorders_short_i():
    assert measure_width("क्ष") < 0.7 * (measure_width("क") + measure_width("ष"))
    (line,) = Typesetter().wrap("कि", 60, 200, bold=True).lines
    surface = pygame.Surface((200, line.height), pygame.SRCALPHA)
    line.draw(surface, 0, 0, (0, 0, 0))
    stem = pygame.surfarray.array_alpha(surface)[:14, line.baseline - 34 : line.baseline - 2]
    assert (stem > 200).all(axis=1).any()


def test_latin_renders_without_system_fonts(monkeypatch):
    monkeypatch.setattr(fonts, "find_noto_files", dict)
    surface = pygame.Surface((300, 50), pygame.SRCALPHA)
    Typesetter().wrap("José पानी", 30, 300).draw(surface, 0, 0, (0, 0, 0))
    assert surface.get_bounding_rect().width > 60


def test_fit_truncates_overflow_with_ellipsis():
    block = Typesetter().fit("word " * 50, [30, 20], pygame.Rect(0, 0, 200, 60))
    assert block.size == 20
    assert block.height <= 60
    assert block.lines[-1].runs[-1][1].text.endswith("…")


ALPHABET = st.sampled_from("abW1.  \n\0-é\u0301\u200dकि्षسلا٣שา😀") | st.characters()


@settings(derandomize=True, max_examples=120, deadline=None, database=None)
@given(st.text(ALPHABET, max_size=60), st.integers(150, 400))
def test_wrap_preserves_text_and_order_within_width(text, width):
    block = Typesetter().wrap(text, 20, width)
    block.draw(pygame.Surface((width, 100)), 0, 0, (255, 255, 255))
    offsets = [
        index
        for line in block.lines
        for index in sorted(run.start + n for _, run in line.runs for n in range(len(run.text)))
    ]
    assert offsets == sorted(set(offsets))
    assert {
        index
        for index, character in enumerate(text)
        if character.isprintable() and character != " "
    } <= set(offsets)
    assert all(x >= 0 and x + run.width <= width for line in block.lines for x, run in line.runs)
