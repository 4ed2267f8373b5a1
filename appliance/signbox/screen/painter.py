"""Drawing operations shared by all widgets."""

from collections.abc import Sequence
from dataclasses import dataclass

import pygame
from pygame import Rect

from signbox.screen import shapes, theme
from signbox.screen.layout import Layout
from signbox.screen.text.typesetter import TextBlock, Typesetter
from signbox.screen.theme import Colour

_SCALES = (1.0, 0.9, 0.8, 0.7, 0.6)


@dataclass(frozen=True)
class Paragraph:
    """Styled text. `size` and `gap` (the space above it) are in layout units."""

    text: str
    size: float
    colour: Colour
    bold: bool = False
    gap: float = 0


@dataclass(frozen=True)
class Painter:
    """A surface, its layout and its fonts."""

    surface: pygame.Surface
    layout: Layout
    typesetter: Typesetter

    def get_content_rect(self, rect: Rect) -> Rect:
        """Return `rect` inset by the margins."""
        return rect.inflate(-2 * self.layout.margin, -2 * self.layout.to_pixels(14))

    def draw_paragraphs(self, paragraphs: Sequence[Paragraph], area: Rect) -> Rect:
        """Draw `paragraphs`, scaled to fit and centred vertically in `area`. Return the bounds."""
        paragraphs = [paragraph for paragraph in paragraphs if paragraph.text]
        for scale in _SCALES:
            blocks = [
                self._typeset_paragraph(paragraph, scale, area.width) for paragraph in paragraphs
            ]
            gaps = [0] + [round(each.gap * scale * self.layout.unit) for each in paragraphs[1:]]
            height = sum(gaps) + sum(block.height for block in blocks)
            if height <= area.height and not any(block.has_split_word for block in blocks):
                break
        first_top = top = area.top + max(0, area.height - height) // 2
        for paragraph, block, gap in zip(paragraphs, blocks, gaps, strict=False):
            top += gap
            remaining_area = Rect(area.left, top, area.width, area.bottom - top)
            if top > first_top and remaining_area.height < block.size:
                break
            if block.height > remaining_area.height:
                block = self.typesetter.fit(
                    paragraph.text, [block.size], remaining_area, bold=paragraph.bold
                )
            block.draw(self.surface, area.left, top, paragraph.colour)
            top += block.height
        return Rect(area.left, first_top, area.width, top - first_top)

    def render_label(self, text: str, size: float, colour: Colour) -> pygame.Surface:
        """Render `text` as one bold line on a transparent surface of the same width."""
        block = self._typeset_paragraph(
            Paragraph(text, size, colour, bold=True), 1.0, self.surface.get_width()
        )
        line = block.lines[0]
        extents = line.get_extents(line.span)
        label = pygame.Surface((extents[-1][1] - extents[0][0], line.height), pygame.SRCALPHA)
        line.draw(label, -extents[0][0], 0, colour)
        return label

    def draw_page_number(self, page: int, page_count: int, rect: Rect) -> None:
        """Draw the page number at the bottom right of `rect` if `page_count` is more than 1."""
        if page_count > 1:
            page_label = self.render_label(f"{page + 1} / {page_count}", 15, theme.SECONDARY_TEXT)
            corner = rect.right - self.layout.margin, rect.bottom - self.layout.to_pixels(3)
            self.surface.blit(page_label, page_label.get_rect(bottomright=corner))

    def draw_meter(self, rect: Rect, lit_count: int, bar_count: int) -> None:
        """Draw a level meter. The first `lit_count` bars are taller as well as brighter."""
        pitch = rect.width / bar_count
        width = max(2, round(pitch * 0.6))
        for index in range(bar_count):
            height = (
                round(rect.height * (0.45 + 0.55 * index / bar_count))
                if index < lit_count
                else width
            )
            bar = Rect(rect.left + round(index * pitch), 0, width, max(height, width))
            bar.centery = rect.centery
            shapes.draw_rounded_rect(
                self.surface, bar, theme.LISTENING if index < lit_count else theme.TRACK, width
            )

    def _typeset_paragraph(self, paragraph: Paragraph, scale: float, width: int) -> TextBlock:
        (size,) = self.layout.to_font_sizes(paragraph.size * scale)
        return self.typesetter.wrap(paragraph.text, size, width, bold=paragraph.bold)
