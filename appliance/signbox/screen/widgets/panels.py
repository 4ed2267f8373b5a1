"""Message widgets: the welcome text, cards, the status bar and the clerk strip."""

import pygame
from pygame import Rect

from signbox.screen import shapes, strings, theme
from signbox.screen.layout import Layout
from signbox.screen.painter import Painter, Paragraph
from signbox.screen.strings import Message


def draw_welcome(painter: Painter, rect: Rect) -> None:
    painter.surface.fill(theme.BACKGROUND, rect)
    paragraphs = (
        Paragraph(strings.WELCOME, 58, theme.HIGHLIGHT, bold=True),
        Paragraph(strings.INVITATION, 27, theme.WHITE, bold=True, gap=4),
        Paragraph(strings.ONE_WAY, 21, theme.SECONDARY_TEXT, gap=22),
        Paragraph(strings.INTERPRETER, 21, theme.WHITE, bold=True, gap=10),
    )
    painter.draw_paragraphs(paragraphs, painter.get_content_rect(rect))


def draw_card(painter: Painter, rect: Rect, message: Message) -> None:
    """Draw `message` at full size, for use when no caption occupies `rect`."""
    layout, surface = painter.layout, painter.surface
    surface.fill(theme.BACKGROUND, rect)
    card = rect.inflate(-2 * layout.to_pixels(14), -2 * layout.to_pixels(14))
    if message.addressee:
        shapes.draw_rounded_rect(surface, card, message.background, layout.to_pixels(18))
    area = painter.get_content_rect(card)
    icon_size = layout.to_pixels(52)
    if message.addressee:
        icon = Rect(area.left, area.top + layout.to_pixels(8), icon_size, icon_size)
        heading = painter.render_label(
            strings.CARD_HEADINGS[message.addressee], 22, message.title_colour
        )
        surface.blit(
            heading, heading.get_rect(midleft=(icon.right + layout.to_pixels(14), icon.centery))
        )
        area = Rect(area.left, icon.bottom, area.width, area.bottom - icon.bottom)
    else:
        icon = Rect(area.left, rect.centery - layout.to_pixels(104), icon_size, icon_size)
        area = Rect(area.left, icon.bottom + layout.to_pixels(6), area.width, layout.to_pixels(66))
    surface.blit(shapes.render_icon(message.icon, icon_size, message.title_colour), icon)
    paragraphs = (
        Paragraph(message.title, 42, message.title_colour, bold=True),
        Paragraph(message.detail, 25, message.detail_colour, gap=10),
    )
    painter.draw_paragraphs(paragraphs, area)


def get_card_meter_rect(layout: Layout, rect: Rect) -> Rect:
    """Return the level meter's rectangle within the card `rect`."""
    left = rect.left + layout.to_pixels(14) + layout.margin
    return Rect(
        left, rect.centery + layout.to_pixels(32), rect.right - 2 * left, layout.to_pixels(72)
    )


def draw_bar(painter: Painter, rect: Rect, message: Message, *, show_meter: bool = False) -> None:
    """Draw `message` in `rect` as one or two lines."""
    layout = painter.layout
    painter.surface.fill(message.background, rect)
    icon_size = layout.to_pixels(30)
    icon = shapes.render_icon(message.icon, icon_size, message.title_colour)
    painter.surface.blit(icon, (rect.left + layout.margin, rect.centery - icon_size // 2))
    left = rect.left + layout.margin + icon_size + layout.to_pixels(14)
    right = get_bar_meter_rect(layout, rect).left if show_meter else rect.right
    area = Rect(left, rect.top, right - left - layout.to_pixels(10), rect.height)
    title = f"{message.addressee}: {message.title}" if message.addressee else message.title
    paragraphs = (
        Paragraph(
            title,
            18 if message.title_colour == theme.SECONDARY_TEXT else 22,
            message.title_colour,
            bold=True,
        ),
        *(Paragraph(line, 18, message.detail_colour) for line in message.detail.split("\n")),
    )
    painter.draw_paragraphs(paragraphs, area.inflate(0, -layout.to_pixels(6)))


def get_bar_meter_rect(layout: Layout, rect: Rect) -> Rect:
    """Return the level meter's rectangle within the bar `rect`."""
    meter = Rect(0, 0, round(0.38 * rect.width), layout.to_pixels(44))
    meter.midright = rect.right - layout.to_pixels(14), rect.centery
    return meter


def draw_clerk_strip(painter: Painter, content: Message | str, page_counter: int) -> None:
    """Draw `content` rotated 180 degrees. For a caption, `page_counter` selects the page."""
    layout, surface = painter.layout, painter.surface
    rect = layout.clerk_strip
    if isinstance(content, Message):
        draw_bar(painter, rect, content)
    else:
        surface.fill(theme.PANEL, rect)
        area = rect.inflate(-2 * layout.margin, -layout.to_pixels(6))
        area.width -= layout.to_pixels(44)  # reserved for the page number
        for size in layout.to_font_sizes(36, 30, 26, 22, 18):
            pages = painter.typesetter.wrap(content, size, area.width, bold=True).paginate(
                area.height
            )
            if len(pages) == 1 and pages[0].height <= area.height:
                break
        page = pages[page_counter % len(pages)]
        page.draw(surface, area.left, area.centery - page.height // 2, theme.WHITE)
        painter.draw_page_number(page_counter % len(pages), len(pages), rect)
    surface.blit(pygame.transform.flip(surface.subsurface(rect), True, True), rect)
