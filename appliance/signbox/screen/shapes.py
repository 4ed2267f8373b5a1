"""Rounded rectangles and icons, antialiased by supersampling."""

import functools
import math
from typing import Literal

import pygame

from signbox.screen.theme import Colour

Icon = Literal["microphone", "dots", "again", "cross", "tick", "warning", "info", "button", "next"]
Point = tuple[float, float]
_OVERSAMPLE = 4


def draw_rounded_rect(
    surface: pygame.Surface, rect: pygame.Rect, colour: Colour, radius: int
) -> None:
    """Fill `rect` with `colour`, with corners rounded to `radius`."""
    radius = min(radius, rect.width // 2, rect.height // 2)
    surface.fill(colour, rect.inflate(-2 * radius, 0).clip(surface.get_rect()))
    surface.fill(colour, rect.inflate(0, -2 * radius).clip(surface.get_rect()))
    _blit_corners(surface, rect, _render_disc(radius, colour, hollow=False))


def round_corners(
    surface: pygame.Surface, rect: pygame.Rect, background: Colour, radius: int
) -> None:
    """Round the corners of the existing image in `rect` by painting them with `background`."""
    _blit_corners(surface, rect, _render_disc(radius, background, hollow=True))


def _blit_corners(surface: pygame.Surface, rect: pygame.Rect, disc: pygame.Surface) -> None:
    radius = disc.get_width() // 2
    for x, left in ((0, rect.left), (radius, rect.right - radius)):
        for y, top in ((0, rect.top), (radius, rect.bottom - radius)):
            surface.blit(disc, (left, top), (x, y, radius, radius))


@functools.lru_cache(maxsize=128)
def _render_disc(radius: int, colour: Colour, *, hollow: bool) -> pygame.Surface:
    oversampled = pygame.Surface((2 * radius * _OVERSAMPLE,) * 2, pygame.SRCALPHA)
    oversampled.fill((*colour, 255 * hollow))
    pygame.draw.ellipse(oversampled, (*colour, 255 * (not hollow)), oversampled.get_rect())
    return pygame.transform.smoothscale(oversampled, (2 * radius, 2 * radius))


def _compute_arc_points(x: float, y: float, radius: float, start: int, end: int) -> list[Point]:
    angles = (math.radians(degrees) for degrees in range(start, end + 1, 10))
    return [(x + radius * math.cos(angle), y + radius * math.sin(angle)) for angle in angles]


_RING = (2.2, _compute_arc_points(12, 12, 10.4, 0, 360))
# Each stroke is (width, polyline) on a 24x24 grid.
_STROKES: dict[Icon, list[tuple[float, list[Point]]]] = {
    "microphone": [
        (7.5, [(12, 5), (12, 11.5)]),
        (2.2, _compute_arc_points(12, 11.5, 7.2, 0, 180)),
        (2.2, [(12, 19), (12, 22.5)]),
    ],
    "dots": [(5, [(x, 12), (x, 12)]) for x in (4, 12, 20)],
    "again": [
        (2.8, [*_compute_arc_points(12.5, 12.5, 9, -150, 160)]),
        (2.8, [(3.8, 2.5), (3.8, 8.8), (10, 8.8)]),
    ],
    "cross": [_RING, (2.4, [(8, 8), (16, 16)]), (2.4, [(16, 8), (8, 16)])],
    "tick": [_RING, (2.4, [(7, 12.5), (10.5, 16), (17, 8.8)])],
    "warning": [
        (2.2, [(12, 2.5), (22.5, 21), (1.5, 21), (12, 2.5)]),
        (2.4, [(12, 9.5), (12, 14)]),
        (2.8, [(12, 17.5), (12, 17.5)]),
    ],
    "info": [_RING, (2.4, [(12, 11.5), (12, 17)]), (3, [(12, 7.3), (12, 7.3)])],
    "button": [_RING, (12.5, [(12, 12), (12, 12)])],
    "next": [(2.8, [(x, 5), (x + 7, 12), (x, 19)]) for x in (4.5, 13)],
}


@functools.lru_cache(maxsize=64)
def render_icon(name: Icon, size: int, colour: Colour) -> pygame.Surface:
    """Render the icon `name` on a transparent square of `size` pixels."""
    scale = size * _OVERSAMPLE / 24
    oversampled = pygame.Surface((size * _OVERSAMPLE,) * 2, pygame.SRCALPHA)
    oversampled.fill((*colour, 0))
    for width, points in _STROKES[name]:
        radius = width * scale / 2
        path = [pygame.Vector2(point) * scale for point in points]
        for start, end in zip(path, path[1:] + path[-1:], strict=True):
            pygame.draw.circle(oversampled, colour, start, radius)
            if start != end:
                edge = (end - start).normalize().rotate(90) * radius
                pygame.draw.polygon(
                    oversampled, colour, [start + edge, end + edge, end - edge, start - edge]
                )
    return pygame.transform.smoothscale(oversampled, (size, size))
