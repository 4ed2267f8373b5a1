"""Full-screen paginated text."""

from pygame import Rect

from signbox.interface.view_model import Notice
from signbox.screen import shapes, theme
from signbox.screen.painter import Painter, Paragraph
from signbox.screen.shapes import Icon
from signbox.screen.text.typesetter import TextLine
from signbox.screen.theme import Colour

_TONE_STYLES: dict[str, tuple[Icon, Colour]] = {
    "plain": ("info", theme.HIGHLIGHT),
    "good": ("tick", theme.LISTENING),
    "problem": ("warning", theme.ALERT),
}

Page = list[tuple[int, TextLine]]
"""(vertical offset, line) pairs."""


class NoticePages:
    """A notice, paginated for the painter's layout."""

    def __init__(self, painter: Painter, notice: Notice) -> None:
        self._painter, self._notice = painter, notice
        layout = painter.layout
        self._body_rect = painter.get_content_rect(layout.notice)
        if not notice.featured_text and len(notice.lines) <= 3 and len("".join(notice.lines)) < 120:
            self._allocate_strip(
                round(0.2 * self._body_rect.height)
            )  # shift a short notice toward the centre
        self._heading_rect = self._allocate_strip(layout.to_pixels(68))
        self._progress_rect = self._allocate_strip(
            0 if notice.progress is None else layout.to_pixels(48)
        )
        height_fraction = 0.6 if notice.lines else 1.0
        self._featured_rect = self._allocate_strip(
            round(height_fraction * self._body_rect.height) if notice.featured_text else 0
        )
        self._body_rect.height -= layout.to_pixels(8)  # reserved for the page number
        for size in layout.to_font_sizes(28, 24, 21, 19):
            self.pages = self._paginate(size)
            if len(self.pages) == 1:
                break

    def draw(self) -> None:
        painter, notice, layout = self._painter, self._notice, self._painter.layout
        surface = painter.surface
        surface.fill(theme.BACKGROUND, layout.notice)
        icon_name, colour = _TONE_STYLES[notice.tone]
        icon_size = layout.to_pixels(40)
        icon = shapes.render_icon(icon_name, icon_size, colour)
        surface.blit(icon, icon.get_rect(midleft=self._heading_rect.midleft))
        title = self._heading_rect.move(icon_size + layout.to_pixels(16), 0).clip(
            self._heading_rect
        )
        painter.draw_paragraphs([Paragraph(notice.title, 34, theme.WHITE, bold=True)], title)
        if notice.progress is not None:
            track = self._progress_rect.inflate(0, -layout.to_pixels(32))
            shapes.draw_rounded_rect(surface, track, theme.TRACK, track.height)
            track.width = round(track.width * min(1.0, max(0.0, notice.progress)))
            shapes.draw_rounded_rect(surface, track, colour, track.height)
        if notice.featured_text:
            sizes = layout.to_font_sizes(96, 76, 60, 46, 34, 26)
            block = painter.typesetter.fit(
                notice.featured_text, sizes, self._featured_rect, bold=True
            )
            top = self._featured_rect.centery - block.height // 2
            block.draw(surface, self._featured_rect.left, top, theme.HIGHLIGHT)
        page = notice.page % len(self.pages)
        for top, line in self.pages[page]:
            line.draw(surface, self._body_rect.left, self._body_rect.top + top, theme.WHITE)
        painter.draw_page_number(page, len(self.pages), layout.notice)

    def _allocate_strip(self, height: int) -> Rect:
        """Remove a strip of `height` pixels from the top of the body rectangle and return it."""
        strip = Rect(self._body_rect.topleft, (self._body_rect.width, height))
        self._body_rect.update(strip.bottomleft, (strip.width, self._body_rect.height - height))
        return strip

    def _paginate(self, size: int) -> list[Page]:
        pages: list[Page] = [[]]
        top, height = 0, self._body_rect.height
        for text in self._notice.lines:
            block = self._painter.typesetter.wrap(text, size, self._body_rect.width)
            for index, line in enumerate(block.lines):
                # An entry that fits on one page is not split across pages.
                required_height = (
                    block.height if index == 0 and block.height <= height else line.height
                )
                if pages[-1] and top + required_height > height:
                    pages.append([])
                    top = 0
                pages[-1].append((top, line))
                top += line.height
            top += size // 3
        return pages
