"""The paginated caption, with the current word highlighted and the current letter inverted."""

import bisect
import unicodedata

import pygame
from pygame import Rect

from signbox.planning.plan import TextSpan
from signbox.screen import shapes, strings, theme
from signbox.screen.painter import Painter
from signbox.screen.text.typesetter import TextBlock, TextLine
from signbox.screen.widgets.panels import draw_bar
from signbox.screen.widgets.uncertainty_marks import draw_marked_block, draw_underlines


class Caption:
    """A text that is laid out once for one rectangle of the screen."""

    def __init__(
        self,
        painter: Painter,
        text: str,
        rect: Rect,
        size: int,
        uncertain_spans: tuple[TextSpan, ...] = (),
    ) -> None:
        self.text, self.rect, self.uncertain_spans = text, rect, uncertain_spans
        self._painter = painter
        self._area = area = painter.get_content_rect(rect)
        self.pages = self._paginate(size)
        self._top = area.top + max(0, area.height - self.pages[0].height) // 2
        self._cached_page: tuple[int, pygame.Surface] | None = None

    def find_page(self, offset: int) -> int:
        """Return the index of the page that contains the character at `offset`."""
        later_pages = self.pages[1:]
        return bisect.bisect_right(later_pages, offset, key=lambda page: page.lines[0].span[0])

    def draw(
        self, page: int, word_span: TextSpan | None = None, segment_span: TextSpan | None = None
    ) -> None:
        surface, block = self._painter.surface, self.pages[page]
        if self._cached_page is None or self._cached_page[0] != page:
            self._draw_page(page)
            self._cached_page = page, surface.subsurface(self.rect).copy()
        else:
            surface.blit(self._cached_page[1], self.rect)
        if word_span:
            letter_span = segment_span if segment_span != word_span else None
            for top, line in block.iter_lines(self._top):
                self._highlight_word(
                    line, top, block.size, self._extend_over_punctuation(word_span), letter_span
                )

    def draw_strikethrough(self) -> None:
        """Draw the first page struck through, to mark it as withdrawn."""
        block = self.pages[0]
        self._painter.surface.fill(theme.BACKGROUND, self.rect)
        block.draw(self._painter.surface, self._area.left, self._top, theme.SECONDARY_TEXT)
        for top, line in block.iter_lines(self._top):
            for left, right in line.get_extents(line.span):
                stroke = Rect(self._area.left + left, 0, right - left, max(2, block.size // 10))
                stroke.centery = top + line.baseline - round(0.28 * block.size)
                stroke.inflate_ip(block.size // 4, 0)
                shapes.draw_rounded_rect(self._painter.surface, stroke, theme.ALERT, block.size)

    def _extend_over_punctuation(self, word_span: TextSpan) -> TextSpan:
        """Extend `word_span` over adjacent punctuation, which the highlight would clip."""
        start, end = word_span
        while start and unicodedata.category(self.text[start - 1]).startswith("P"):
            start -= 1
        while end < len(self.text) and unicodedata.category(self.text[end]).startswith("P"):
            end += 1
        return start, end

    def _paginate(self, size: int) -> list[TextBlock]:
        """Return the pages, reducing `size` if that avoids a split word or gives fewer pages."""
        area, candidates = self._area, []
        for scale in (1.0, 0.9, 0.8, 0.7, 0.6):
            font_size = round(size * scale)
            block = self._painter.typesetter.wrap(
                self.text, font_size, area.width, bold=True, min_space_width=round(0.36 * font_size)
            )
            if block.has_split_word:
                continue
            if block.height <= area.height:
                return [block]
            candidates.append(block)
            if scale <= 0.8:
                break
        page_height = area.height - self._painter.layout.to_pixels(10)  # the page number goes below
        return min(
            (candidate.paginate(page_height) for candidate in candidates[:2] or [block]), key=len
        )

    def _draw_page(self, page: int) -> None:
        surface = self._painter.surface
        surface.fill(theme.BACKGROUND, self.rect)
        origin = self._area.left, self._top
        draw_marked_block(surface, self.pages[page], origin, self.text, self.uncertain_spans)
        self._painter.draw_page_number(page, len(self.pages), self.rect)

    def _highlight_word(
        self,
        line: TextLine,
        top: int,
        size: int,
        word_span: TextSpan,
        segment_span: TextSpan | None,
    ) -> None:
        surface, left = self._painter.surface, self._area.left
        previous_clip = surface.get_clip()
        for start, end in line.get_extents(word_span):
            highlight_rect = Rect(left + start, top, end - start, line.height).inflate(size // 3, 0)
            surface.set_clip(highlight_rect.clip(previous_clip))
            surface.fill(theme.BACKGROUND)
            shapes.draw_rounded_rect(surface, highlight_rect, theme.HIGHLIGHT, size // 5)
            line.draw(surface, left, top, theme.BACKGROUND)
            draw_underlines(surface, line, (left, top), self.uncertain_spans, theme.BACKGROUND)
            for first, last in line.get_extents(segment_span) if segment_span else ():
                self._highlight_letter(
                    line, Rect(left + first, top, last - first, line.height), size
                )
        surface.set_clip(previous_clip)

    def _highlight_letter(self, line: TextLine, column: Rect, size: int) -> None:
        surface, letter_rect = self._painter.surface, column.inflate(0, -size // 6)
        surface.set_clip(letter_rect)
        shapes.draw_rounded_rect(surface, letter_rect, theme.BACKGROUND, size // 10)
        line.draw(surface, self._area.left, column.top, theme.WHITE)


def draw_withdrawn(painter: Painter, rect: Rect, text: str) -> None:
    layout = painter.layout
    heading = Rect(rect.topleft, (rect.width, layout.to_pixels(68)))
    draw_bar(painter, heading, strings.WITHDRAWN)
    caption_rect = Rect(heading.bottomleft, (rect.width, rect.height - heading.height))
    Caption(painter, text, caption_rect, round(0.85 * layout.caption_size)).draw_strikethrough()
