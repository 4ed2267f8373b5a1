"""Screen layout for any resolution and aspect ratio."""

from dataclasses import dataclass

from pygame import Rect

from signbox.settings import Settings

_CAPTION_UNITS = {"small": 32, "medium": 42, "large": 54}


@dataclass(frozen=True)
class Layout:
    """The rectangles of the screen.

    Below `clerk_strip` are either `avatar`, `caption` and `status_bar`, or `notice` and `footer`.
    """

    unit: float
    """One pixel of an 800x480 panel, in this screen's pixels."""
    avatar: Rect
    caption: Rect
    status_bar: Rect
    """The area for messages to the clerk."""
    close_up: Rect
    """The part of `caption` used for the hand close-up in a sentence with fingerspelling."""
    caption_beside_close_up: Rect
    clerk_strip: Rect
    """The strip that is rotated 180 degrees. Its height is 0 when it is disabled."""
    notice: Rect
    footer: Rect
    caption_size: int

    def to_pixels(self, units: float) -> int:
        return max(1, round(units * self.unit))

    def to_font_sizes(self, *units: float) -> list[int]:
        """Convert `units` to font sizes in pixels, clamped to the minimum legible size."""
        return [max(12, self.to_pixels(size)) for size in units]

    @property
    def margin(self) -> int:
        return self.to_pixels(22)


def compute_layout(size: tuple[int, int], settings: Settings, show_status_bar: bool) -> Layout:
    """Return the layout for `size`: the caption is beside the avatar if wide, below it if tall."""
    width, height = size
    unit = min(max(size) / 800, min(size) / 480)
    clerk_strip = Rect(0, 0, width, round(72 * unit) if settings.clerk_caption else 0)
    bar_height = max(round(72 * unit), 54) if show_status_bar else 0
    above_bar = Rect(0, clerk_strip.bottom, width, height - clerk_strip.bottom - bar_height)
    footer = Rect(above_bar.bottomleft, (width, bar_height))
    if width >= 1.2 * height:
        width_fraction = 0.54 if width >= 1.45 * height else 0.58
        avatar_width = min(round(width_fraction * width), round(1.1 * above_bar.height))
        caption = Rect(0, clerk_strip.bottom, width - avatar_width, height - clerk_strip.bottom)
        avatar = Rect(caption.topright, (avatar_width, above_bar.height))
        status_bar = Rect(avatar.bottomleft, (avatar_width, bar_height))
        hand_height = round(min(0.53 * caption.height, 0.7 * caption.width))
        narrow_caption = Rect(caption.topleft, (caption.width, caption.height - hand_height))
        close_up = Rect(narrow_caption.bottomleft, (caption.width, hand_height))
    else:
        avatar = Rect(above_bar.topleft, (width, min(width, round(0.58 * above_bar.height))))
        caption = Rect(avatar.bottomleft, (width, above_bar.height - avatar.height))
        status_bar = footer
        hand_width = min(round(0.44 * width), round(0.8 * caption.height))
        narrow_caption = Rect(caption.topleft, (width - hand_width, caption.height))
        close_up = Rect(narrow_caption.topright, (hand_width, caption.height))
    caption_size = round(_CAPTION_UNITS[settings.caption_size] * unit)
    return Layout(
        unit,
        avatar,
        caption,
        status_bar,
        close_up,
        narrow_caption,
        clerk_strip,
        above_bar,
        footer,
        caption_size,
    )
