"""The screen renderer, which redraws only the regions of a view that changed."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import pygame
from pygame import Rect

from signbox.interface.view_model import Idle, Listening, Notice, Sentence, View, Withdrawn
from signbox.playback.timeline import Scene, Timeline
from signbox.screen import shapes, strings, theme
from signbox.screen.layout import compute_layout
from signbox.screen.painter import Painter
from signbox.screen.strings import Message
from signbox.screen.text.typesetter import Typesetter
from signbox.screen.widgets import panels
from signbox.screen.widgets.avatar_view import (
    AvatarFrame,
    AvatarView,
    draw_symbol,
    get_close_up_rects,
    render_replay_badge,
)
from signbox.screen.widgets.caption import Caption, draw_withdrawn
from signbox.screen.widgets.notice import NoticePages
from signbox.settings import Settings

PAGE_DURATION_S = 4.0
"""Display time of each page when a long caption pages automatically."""
_METER_BAR_COUNT = 16


@dataclass(frozen=True)
class _Region:
    """A rectangle, a `key` that determines its appearance, and a full-repaint callback."""

    rect: Rect
    key: Hashable
    paint: Callable[[], object]
    update: Callable[[], Rect] | None = None
    """Repaints changes since the last region in `update_group` and returns the dirty rectangle."""
    update_group: Hashable = None


class ScreenRenderer:
    """Renderer for one surface. It retains the current view and no data from earlier views."""

    def __init__(
        self, surface: pygame.Surface, settings: Settings, *, show_status_bar: bool = True
    ) -> None:
        self.layout = compute_layout(surface.get_size(), settings, show_status_bar)
        self._painter = Painter(surface, self.layout, Typesetter())
        self._avatar_view = AvatarView(settings)
        self._replay_badge = render_replay_badge(self._painter)
        self._view: View | None = None
        self._drawn_keys: set[Hashable] = set()
        self._captions: list[Caption] = []

    def draw(self, view: View) -> list[Rect]:
        """Draw `view` and return the dirty rectangles."""
        if view == self._view:
            return []
        if not isinstance(view.content, Sentence):
            self._captions = []
            self._avatar_view.clear()
        if self._view and self._view.is_camera_on != view.is_camera_on:
            self._drawn_keys = set()  # repaint the area under the badge
        surface = self._painter.surface
        dirty_rects: list[Rect] = []
        drawn_keys: set[Hashable] = set()
        for region in (*self._build_regions(view), *self._build_camera_badge(view)):
            key = (tuple(region.rect), region.key)
            update_group = (*region.rect, region.update_group)
            drawn_keys |= {key, update_group}
            # A region that overlaps a repainted region must be repainted too.
            is_painted_over = region.rect.collidelist(dirty_rects) >= 0
            if key in self._drawn_keys and not is_painted_over:
                continue
            surface.set_clip(region.rect)
            if region.update and update_group in self._drawn_keys and not is_painted_over:
                dirty_rects += filter(None, [region.update()])
            else:
                region.paint()
                dirty_rects.append(region.rect.copy())
            surface.set_clip(None)
        self._view, self._drawn_keys = view, drawn_keys
        return dirty_rects

    def _build_regions(self, view: View) -> Iterator[_Region]:
        painter, layout, content = self._painter, self.layout, view.content
        status = strings.get_status_message(view.status) if view.status else None
        if layout.clerk_strip.height:
            yield self._build_clerk_region(view, status)
        if isinstance(content, Notice):
            key = replace(content, prompt="")
            yield _Region(layout.notice, key, lambda: NoticePages(painter, content).draw())
            yield from self._build_footer_regions(view, content, status)
            return
        if isinstance(content, Sentence):
            yield from self._build_sentence_regions(content)
        else:
            yield self._build_avatar_region(
                self._avatar_view.get_frame(Scene(0.0), 0.0), is_replay=False
            )
        if isinstance(content, Withdrawn):
            paint_region = partial(draw_withdrawn, painter, layout.caption, content.caption)
            yield _Region(layout.caption, content, paint_region)
        elif isinstance(content, Idle):
            if status:
                yield from self._build_card_regions(view, status)
                return
            paint_region = partial(panels.draw_welcome, painter, layout.caption)
            yield _Region(layout.caption, content, paint_region)
        if layout.status_bar.height:
            yield from self._build_bar_regions(
                layout.status_bar, status or strings.get_hint(view), view
            )

    def _build_camera_badge(self, view: View) -> Iterator[_Region]:
        """Yield the topmost region, in a corner that no text uses, if the camera is on."""
        if view.is_camera_on:
            painter, layout = self._painter, self.layout
            label = painter.render_label(strings.CAMERA_ON, 16, theme.BACKGROUND)
            rect = label.get_rect().inflate(layout.to_pixels(16), 0)
            if isinstance(view.content, Notice):
                rect.topright = layout.notice.topright
            else:
                rect.topleft = layout.avatar.topleft

            def paint_region() -> None:
                painter.surface.fill(theme.ALERT, rect)
                painter.surface.blit(label, label.get_rect(center=rect.center))

            yield _Region(rect, strings.CAMERA_ON, paint_region)

    def _build_sentence_regions(self, sentence: Sentence) -> Iterator[_Region]:
        painter, layout = self._painter, self.layout
        timeline, position_s = sentence.timeline, sentence.position_s
        avatar_frame = self._avatar_view.get_frame(timeline.find_scene(position_s), position_s)
        past_end_s = position_s - timeline.duration_s
        yield self._build_avatar_region(
            avatar_frame, is_replay=sentence.is_replay and past_end_s < 0
        )

        has_close_up = timeline.has_fingerspelling
        rect = layout.caption_beside_close_up if has_close_up else layout.caption
        caption = self._get_caption(timeline, rect)
        if past_end_s >= 0 and len(caption.pages) > 1:  # the close-up area is no longer in use
            has_close_up, rect = False, layout.caption
            caption = self._get_caption(timeline, rect)
        cue = timeline.find_cue(position_s)
        if past_end_s < 0:
            page = caption.find_page(cue.segment_span[0] if cue else 0)
        else:
            page = (int(past_end_s / PAGE_DURATION_S) - 1) % len(caption.pages)
        cue = cue if cue and position_s < cue.end_s else None
        spans = (cue.word_span, cue.segment_span) if cue else ()
        yield _Region(rect, (caption, page, spans), partial(caption.draw, page, *spans))

        if has_close_up:
            symbol = cue.symbol if cue else ""
            clear = partial(painter.surface.fill, theme.BACKGROUND)
            yield _Region(layout.close_up, bool(symbol), clear)
            if symbol:
                hand_rect, letter_rect = get_close_up_rects(layout)
                yield _Region(
                    letter_rect, symbol, partial(draw_symbol, painter, letter_rect, symbol)
                )
                paint_region = partial(self._draw_hand, hand_rect, avatar_frame)
                yield _Region(
                    hand_rect,
                    avatar_frame.hand_key,
                    paint_region,
                    partial(paint_region, is_incremental=True),
                    "hand",
                )

    def _get_caption(self, timeline: Timeline, rect: Rect) -> Caption:
        text, spans = timeline.caption, timeline.uncertain_spans
        self._captions = [c for c in self._captions if (c.text, c.uncertain_spans) == (text, spans)]
        for caption in self._captions:
            if caption.rect == rect:
                return caption
        self._captions.append(Caption(self._painter, text, rect, self.layout.caption_size, spans))
        return self._captions[-1]

    def _build_avatar_region(self, avatar_frame: AvatarFrame, *, is_replay: bool) -> _Region:
        surface, rect, gap = self._painter.surface, self.layout.avatar, self.layout.to_pixels(12)

        def paint_region(is_incremental: bool = False) -> Rect:
            dirty_rect = self._avatar_view.draw(
                surface, rect, avatar_frame, is_incremental=is_incremental
            )
            if is_replay:
                surface.set_clip(dirty_rect)  # do not blend the antialiased edge twice
                corner = self._replay_badge.get_rect(topright=(rect.right - gap, rect.top + gap))
                surface.blit(self._replay_badge, corner)
            return dirty_rect

        update_group = "stage", is_replay, avatar_frame.jpeg is None
        return _Region(
            rect,
            (avatar_frame.key, is_replay),
            paint_region,
            partial(paint_region, is_incremental=True),
            update_group,
        )

    def _draw_hand(
        self, rect: Rect, avatar_frame: AvatarFrame, is_incremental: bool = False
    ) -> Rect:
        surface = self._painter.surface
        dirty_rect = self._avatar_view.renderer.draw_hand(
            surface, rect, avatar_frame.pose, is_incremental=is_incremental
        )
        surface.set_clip(dirty_rect)
        shapes.round_corners(surface, rect, theme.BACKGROUND, self.layout.to_pixels(16))
        return dirty_rect

    def _build_card_regions(self, view: View, message: Message) -> Iterator[_Region]:
        rect, hint = self.layout.caption, strings.get_card_hint(view)
        yield _Region(
            self.layout.status_bar,
            hint,
            partial(panels.draw_bar, self._painter, self.layout.status_bar, hint),
        )
        yield _Region(rect, message, partial(panels.draw_card, self._painter, rect, message))
        if isinstance(view.status, Listening):
            yield self._build_meter_region(
                panels.get_card_meter_rect(self.layout, rect), view.status, theme.BACKGROUND
            )

    def _build_bar_regions(self, rect: Rect, message: Message, view: View) -> Iterator[_Region]:
        listening = view.status if isinstance(view.status, Listening) else None
        paint_region = partial(
            panels.draw_bar, self._painter, rect, message, show_meter=bool(listening)
        )
        yield _Region(rect, message, paint_region)
        if listening:
            yield self._build_meter_region(
                panels.get_bar_meter_rect(self.layout, rect), listening, message.background
            )

    def _build_footer_regions(
        self, view: View, notice: Notice, status: Message | None
    ) -> Iterator[_Region]:
        rect, prompt = self.layout.footer, Message("button", notice.prompt)
        if status and status.addressee and notice.prompt:  # a fault must not hide the prompt
            left = Rect(rect.topleft, (rect.width // 2, rect.height))
            yield from self._build_bar_regions(left, prompt, view)
            yield from self._build_bar_regions(rect.move(left.width, 0).clip(rect), status, view)
        elif status or notice.prompt:
            yield from self._build_bar_regions(rect, status or prompt, view)
        else:
            yield _Region(rect, None, partial(self._painter.surface.fill, theme.BACKGROUND))

    def _build_meter_region(
        self, rect: Rect, listening: Listening, background: theme.Colour
    ) -> _Region:
        lit_count = round(listening.level * _METER_BAR_COUNT)

        def paint_region() -> None:
            self._painter.surface.fill(background)
            self._painter.draw_meter(rect, lit_count, _METER_BAR_COUNT)

        return _Region(rect, lit_count, paint_region)

    def _build_clerk_region(self, view: View, status: Message | None) -> _Region:
        """Return the clerk strip's region: `status`, else the newest caption, else a hint."""
        painter, rect, content = self._painter, self.layout.clerk_strip, view.content
        text = ""
        if isinstance(content, Sentence):
            text = (content.timeline.annotated_caption, *content.queued)[-1]
        strip_content = status or text or strings.get_clerk_hint(view)
        page_counter = (
            int(content.position_s / PAGE_DURATION_S) if isinstance(content, Sentence) else 0
        )
        return _Region(
            rect,
            (strip_content, page_counter),
            partial(panels.draw_clerk_strip, painter, strip_content, page_counter),
        )
