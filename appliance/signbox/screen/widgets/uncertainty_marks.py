"""Rendering of uncertain words and gaps, marked by shape as well as colour."""

import re
from collections.abc import Sequence

import pygame
from pygame import Rect

from signbox.planning.plan import GAP, TextSpan
from signbox.screen import shapes, theme
from signbox.screen.text.typesetter import TextBlock, TextLine
from signbox.screen.theme import Colour


def draw_marked_block(
    surface: pygame.Surface,
    block: TextBlock,
    origin: tuple[int, int],
    text: str,
    uncertain_spans: Sequence[TextSpan],
) -> None:
    """Draw `block`, which is typeset from `text`, on the screen's background at `origin`."""
    left, clip = origin[0], surface.get_clip()
    block.draw(surface, *origin, theme.WHITE)
    gap_spans = [match.span() for match in re.finditer(re.escape(GAP), text)]
    for top, line in block.iter_lines(origin[1]):
        for span in (*uncertain_spans, *gap_spans):
            for start, end in line.get_extents(span):
                span_rect = Rect(left + start, top, end - start, line.height)
                surface.set_clip(span_rect.clip(clip))
                surface.fill(theme.BACKGROUND)
                if span in gap_spans:
                    shapes.draw_rounded_rect(surface, span_rect, theme.ALERT, block.size // 6)
                line.draw(
                    surface, left, top, theme.BACKGROUND if span in gap_spans else theme.UNCERTAIN
                )
        surface.set_clip(clip)
        draw_underlines(surface, line, (left, top), uncertain_spans, theme.UNCERTAIN)


def draw_underlines(
    surface: pygame.Surface,
    line: TextLine,
    origin: tuple[int, int],
    spans: Sequence[TextSpan],
    colour: Colour,
) -> None:
    """Draw a dotted line under each of `spans` that falls on `line`."""
    diameter = max(3, line.height // 10)
    top = origin[1] + line.baseline + (line.height - line.baseline - diameter) // 2
    for span in spans:
        for start, end in line.get_extents(span):
            for x in range(start, end - diameter + 1, 2 * diameter):
                dot = Rect(origin[0] + x, top, diameter, diameter)
                shapes.draw_rounded_rect(surface, dot, colour, diameter // 2)
