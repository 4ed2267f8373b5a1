"""The avatar's colours, and the part indices that select them."""

from dataclasses import dataclass

import numpy as np

from signbox.avatar.rendering.rasterizer import N_SHADES, PARTS_PER_GROUP
from signbox.core.arrays import Int32Array

# The first part index of each group of solids. Each sleeve's group directly precedes its arm's.
SHIRT, HAIR, EARS, HEAD, STRONG_SLEEVE, STRONG_ARM, WEAK_SLEEVE, WEAK_ARM = (
    PARTS_PER_GROUP * group for group in range(1, 9)
)


@dataclass(frozen=True)
class Palette:
    """Colours as 0xRRGGBB. For contrast, the shirt is dark for light skin and light for dark."""

    skin: int
    skin_shadow: int
    nail: int
    lips: int
    hair: int
    iris: int
    shirt: int
    shirt_shadow: int
    trim: int

    def build_ramps(self) -> Int32Array:
        """Return a colour ramp per group, from unlit to fully lit: shape (groups, `N_SHADES`)."""
        skin = _build_ramp(self.skin_shadow, self.skin, 0.16)
        shirt = _build_ramp(self.shirt_shadow, self.shirt, 0.04)
        hair = _build_ramp(self.hair, self.hair, 0.0)
        return np.array([shirt, shirt, hair, skin, skin, shirt, skin, shirt, skin], dtype=np.int32)


def _build_ramp(shadow: int, colour: int, gloss: float) -> Int32Array:
    dark, base = (
        np.array([value >> 16, value >> 8 & 255, value & 255]) for value in (shadow, colour)
    )
    stops = np.array([dark * 0.85, dark, (dark + 2 * base) / 3, base, base + (255 - base) * gloss])
    light = np.linspace(-1, 1, N_SHADES)
    red, green, blue = (
        np.interp(light, [-0.5, 0.05, 0.58, 0.84, 1.0], channel).round().astype(np.int32)
        for channel in stops.T
    )
    return np.asarray(red << 16 | green << 8 | blue)


_DARK_SHIRT = 0x24506B, 0x122C40, 0x1A3D55
_LIGHT_SHIRT = 0xF1EDE2, 0xB4B2B0, 0xD6D0C2
PALETTES = {
    "light": Palette(0xF7D2B6, 0xCC8F74, 0xFFEFEA, 0xC9716C, 0x4A2C1A, 0x47708A, *_DARK_SHIRT),
    "medium": Palette(0xE8B48A, 0xB3704C, 0xFDE6DB, 0xB85F58, 0x2E1B14, 0x5A371E, *_DARK_SHIRT),
    "brown": Palette(0xB97C50, 0x7C472A, 0xF3D2C0, 0x8F453F, 0x241511, 0x43260F, *_LIGHT_SHIRT),
    "dark": Palette(0x8A5838, 0x55311F, 0xE8C2AE, 0x6E3433, 0x1A100D, 0x2E1A0C, *_LIGHT_SHIRT),
}
