"""Export of one sentence as a video or as a strip of keyframes."""

import io
import math
from pathlib import Path

import pygame
from pygame import Rect

from signbox.core.atomic_io import open_atomic
from signbox.core.errors import UserError
from signbox.interface.view_model import Sentence, View
from signbox.media.video_writer import FPS, Size, VideoWriter
from signbox.playback.timeline import Timeline
from signbox.screen import shapes, theme
from signbox.screen.renderer import ScreenRenderer
from signbox.screen.text.typesetter import Typesetter
from signbox.screen.widgets.avatar_view import AvatarView
from signbox.screen.widgets.uncertainty_marks import draw_marked_block
from signbox.settings import Settings

MAX_TILES = 600
_END_PAUSE_S = 0.8
"""How long the caption remains after signing ends, so that a looping GIF has a pause."""
_TILE_PX, _LABEL_PX, _GAP_PX, _MAX_COLUMNS = 200, 40, 10, 8


def save_video(timeline: Timeline, settings: Settings, path: Path, size: Size) -> None:
    """Render `timeline` to a video at `path` as on the appliance, but without the status bar."""
    surface = pygame.Surface(size, depth=32)
    renderer = ScreenRenderer(surface, settings, show_status_bar=False)
    with VideoWriter(path, size) as video:
        position_s = 0.0
        while position_s < timeline.duration_s + _END_PAUSE_S:
            renderer.draw(View(Sentence(timeline, position_s)))
            video.write(surface)
            position_s = timeline.advance(position_s, 1 / FPS)


def save_strip(timeline: Timeline, settings: Settings, path: Path) -> None:
    """Save an image of the caption and the labelled keyframes of each sign and letter to `path`."""
    encoded = io.BytesIO()  # pygame would print an error for each write to a full disk
    pygame.image.save(_render_strip(timeline, settings), encoded, "strip.png")
    with open_atomic(path) as file:
        file.write(encoded.getbuffer())


def _render_strip(timeline: Timeline, settings: Settings) -> pygame.Surface:
    typesetter, avatar_view = Typesetter(), AvatarView(settings)
    keyframes = [
        (cue, time_s, index > 0)
        for cue in timeline.cues
        for index, time_s in enumerate(avatar_view.get_keyframe_times(timeline, cue))
    ]
    if len(keyframes) > MAX_TILES:
        raise UserError(f"a strip holds {MAX_TILES} pictures, not {len(keyframes)}: save a video")
    column_count = min(_MAX_COLUMNS, max(3, len(keyframes)))
    width = _GAP_PX + column_count * (_TILE_PX + _GAP_PX)
    heading = typesetter.wrap(timeline.caption, 34, width - 4 * _GAP_PX, bold=True)
    top = heading.height + 3 * _GAP_PX
    row_count = math.ceil(len(keyframes) / column_count)
    strip = pygame.Surface((width, top + row_count * (_TILE_PX + _LABEL_PX + _GAP_PX)), depth=32)
    strip.fill(theme.BACKGROUND)
    origin = 2 * _GAP_PX, _GAP_PX + _GAP_PX // 2
    draw_marked_block(strip, heading, origin, timeline.caption, timeline.uncertain_spans)
    for index, (cue, time_s, is_continuation) in enumerate(keyframes):
        row, column = divmod(index, column_count)
        corner = (
            _GAP_PX + column * (_TILE_PX + _GAP_PX),
            top + row * (_TILE_PX + _LABEL_PX + _GAP_PX),
        )
        tile = Rect(corner, (_TILE_PX, _TILE_PX))
        avatar_frame = avatar_view.get_frame(timeline.find_scene(time_s), time_s)
        if cue.symbol:
            avatar_view.renderer.draw_hand(strip, tile, avatar_frame.pose)
        else:
            avatar_view.draw(strip, tile, avatar_frame)
        shapes.round_corners(strip, tile, theme.BACKGROUND, 12)
        label_rect = Rect(tile.left + _GAP_PX, tile.bottom + 2, _TILE_PX - 2 * _GAP_PX, _LABEL_PX)
        label_text = cue.symbol or timeline.caption[slice(*cue.segment_span)]
        label = typesetter.fit(
            "…" if is_continuation else label_text, (24, 18), label_rect, bold=True
        )
        label.draw(
            strip, label_rect.left, label_rect.top, theme.HIGHLIGHT if cue.symbol else theme.WHITE
        )
    return strip
