"""A fixed-size render target with a cached static layer and dynamic primitives."""

from collections.abc import Sequence

import numpy as np
import pygame

from signbox.avatar.rendering import decals, rasterizer
from signbox.avatar.rendering.capsule_outline import compute_bounds
from signbox.avatar.rendering.projection import (
    get_pixels_per_cm,
    project_decals,
    project_solids,
    shift_camera,
)
from signbox.core.arrays import Float64Array, Int32Array

Primitive = tuple[Float64Array, Float64Array]
"""The solids and decals of an object that is redrawn as a unit, such as an arm."""

_OUTLINE_CM = 0.18
_MIN_OUTLINE_PX = 1.15
_FAR_DEPTH = -1e6


class Canvas:
    """The render buffers for one rectangle of the screen."""

    def __init__(
        self, size: tuple[int, int], background: tuple[int, int, int], ramps: Int32Array
    ) -> None:
        width, height = size
        # A hidden one-pixel border lets the kernels read any pixel's neighbours.
        n_runs = -(-(width + 2) // rasterizer.RUN_PX)
        shape = (height + 2, n_runs * rasterizer.RUN_PX)
        self._ramps = ramps
        self._surface = pygame.Surface(shape[::-1], 0, 32, (0xFF0000, 0xFF00, 0xFF, 0))
        self._surface.fill(background)
        self._depths = np.full(shape, _FAR_DEPTH, np.float32)
        self._parts = np.zeros(shape, np.int32)
        self._lights, self._heights = np.zeros(shape, np.float32), np.zeros(shape, np.float32)
        self._darkness = np.zeros(shape, np.uint8)
        self._dirty_runs = np.zeros((height + 2, n_runs), np.uint8)
        self._dirty_rect = self._surface.get_rect()
        self.save_static_layer()

    def _get_pixels(self) -> Int32Array:
        # The surface is locked, and cannot be blitted, while this view exists.
        return np.asarray(self._surface.get_view("0")).view(np.int32).reshape(self._parts.shape)

    def save_static_layer(self) -> None:
        """Save the image as the static layer. Later solids must have higher part indices."""
        self._static_layer = self._get_pixels().copy(), self._depths.copy(), self._parts.copy()
        self._first_dynamic_part = int(self._parts.max()) + 1
        self._darkness[:] = self._dirty_runs[:] = 0
        self._drawn: dict[bytes, Float64Array] = {}

    def draw(self, camera: Float64Array, primitives: Sequence[Primitive]) -> None:
        """Replace the dynamic layer, redrawing only the bounding box of changed `primitives`."""
        camera = shift_camera(camera, 0.5)  # 1 px of border, minus 0.5 px to the pixel centre
        primitives = [
            (project_solids(camera, solid_rows), project_decals(camera, decal_rows))
            for solid_rows, decal_rows in primitives
        ]
        drawn = {
            solid_rows.tobytes() + decal_rows.tobytes(): solid_rows
            for solid_rows, decal_rows in primitives
        }
        changed = [(drawn | self._drawn)[key] for key in drawn.keys() ^ self._drawn.keys()]
        self._drawn = drawn
        if not changed:
            return
        pixels, depths, lights, parts = self._get_pixels(), self._depths, self._lights, self._parts
        darkness = self._darkness
        dirty_runs = self._dirty_runs
        px_per_cm = get_pixels_per_cm(camera)
        solids, all_decals = (np.concatenate(arrays) for arrays in zip(*primitives, strict=True))
        outline_px = max(_OUTLINE_CM * px_per_cm, _MIN_OUTLINE_PX)
        margin = max(outline_px, solids[:, rasterizer.SHADOW].max()) + 3
        box = compute_bounds(
            np.concatenate(changed), margin, rasterizer.RUN_PX, parts.shape[1], len(parts)
        )
        changed_rect = pygame.Rect(box[0], box[1], box[2] - box[0], box[3] - box[1])
        self._dirty_rect = (
            self._dirty_rect.union(changed_rect) if self._dirty_rect else changed_rect
        )
        rasterizer.restore_static_layer(
            box, (pixels, depths, parts), self._static_layer, darkness, dirty_runs
        )
        rasterizer.rasterize_solids(box, solids, depths, lights, self._heights, parts)
        rasterizer.draw_outlines(
            box, solids, depths, parts, darkness, dirty_runs, outline_px, px_per_cm
        )
        rasterizer.shade_pixels(
            box, pixels, lights, parts, darkness, dirty_runs, self._ramps, self._first_dynamic_part
        )
        decals.paint_decals(box, all_decals, pixels, depths, lights, parts, darkness)

    def blit(
        self, surface: pygame.Surface, rect: pygame.Rect, *, is_full_copy: bool
    ) -> pygame.Rect:
        """Copy the dirty region (all if `is_full_copy`) to `surface`; return the target rect."""
        source_rect = pygame.Rect(1, 1, *rect.size)
        if not is_full_copy:
            source_rect = source_rect.clip(self._dirty_rect)
        self._dirty_rect = pygame.Rect(0, 0, 0, 0)
        target_rect = source_rect.move(rect.left - 1, rect.top - 1)
        surface.blit(self._surface, target_rect, source_rect)
        return target_rect

    def invalidate(self) -> None:
        """Mark the whole canvas dirty, after the last blit's target has been overdrawn."""
        self._dirty_rect = self._surface.get_rect()
