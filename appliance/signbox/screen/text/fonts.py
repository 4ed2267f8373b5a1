"""Font selection by script: the system's Noto font if installed, otherwise pygame's default."""

import functools
import unicodedata
from pathlib import Path

import pygame

LATIN = ("", "Latn")
# Maps a word in a character's Unicode name to (Noto family suffix, ISO 15924 code). Without the
# code, vowel signs are misplaced and letters do not join.
_SCRIPTS = {
    "ARABIC": ("Arabic", "Arab"),
    "ARMENIAN": ("Armenian", "Armn"),
    "BENGALI": ("Bengali", "Beng"),
    "CJK": ("CJK", "Hani"),
    "DEVANAGARI": ("Devanagari", "Deva"),
    "ETHIOPIC": ("Ethiopic", "Ethi"),
    "FULLWIDTH": ("CJK", "Hani"),
    "GEORGIAN": ("Georgian", "Geor"),
    "GUJARATI": ("Gujarati", "Gujr"),
    "GURMUKHI": ("Gurmukhi", "Guru"),
    "HANGUL": ("CJK", "Hang"),
    "HEBREW": ("Hebrew", "Hebr"),
    "HIRAGANA": ("CJK", "Kana"),
    "IDEOGRAPHIC": ("CJK", "Hani"),
    "KANNADA": ("Kannada", "Knda"),
    "KATAKANA": ("CJK", "Kana"),
    "KHMER": ("Khmer", "Khmr"),
    "LAO": ("Lao", "Laoo"),
    "MALAYALAM": ("Malayalam", "Mlym"),
    "MYANMAR": ("Myanmar", "Mymr"),
    "ORIYA": ("Oriya", "Orya"),
    "SINHALA": ("Sinhala", "Sinh"),
    "TAMIL": ("Tamil", "Taml"),
    "TELUGU": ("Telugu", "Telu"),
    "THAI": ("Thai", "Thai"),
}
_FONT_DIRECTORIES = (
    "/usr/share/fonts",
    "/usr/local/share/fonts",
    "~/.local/share/fonts",
    "~/Library/Fonts",
)
_MAX_OPEN_FONTS = 96

Script = tuple[str, str]


def detect_script(character: str) -> Script:
    """Return the script of `character`. `LATIN` includes Greek, Cyrillic and common punctuation."""
    if character < "\u0530":
        return LATIN
    words = unicodedata.name(character, "").replace("-", " ").split()
    return next((_SCRIPTS[word] for word in words if word in _SCRIPTS), LATIN)


@functools.cache
def find_noto_files() -> dict[str, Path]:
    """Return the paths of the installed Noto Sans fonts, keyed by file stem."""
    directories = (Path(directory).expanduser() for directory in _FONT_DIRECTORIES)
    return {
        path.stem: path
        for directory in directories
        for path in directory.rglob("NotoSans*.[ot]t[fc]")
    }


def list_missing_fonts(text: str) -> list[str]:
    """Return the names of the fonts that `text` requires and that are not installed."""
    families = sorted({family for family, _ in map(detect_script, text) if family})
    return [
        f"Noto Sans {name}" for name in families if f"NotoSans{name}-Bold" not in find_noto_files()
    ]


class FontCache:
    """A cache of open fonts. Each renderer has its own, because `pygame.quit` invalidates fonts."""

    def __init__(self) -> None:
        pygame.font.init()
        self._open_fonts: dict[tuple[Script, int, bool, bool], pygame.font.Font] = {}

    def get(self, script: Script, size: int, bold: bool, right_to_left: bool) -> pygame.font.Font:
        key = script, size, bold, right_to_left
        if key not in self._open_fonts:
            if len(self._open_fonts) >= _MAX_OPEN_FONTS:  # each font holds a file descriptor
                self._open_fonts.clear()
            family, script_code = script
            path = find_noto_files().get(f"NotoSans{family}-{'Bold' if bold else 'Regular'}")
            fallback_path = Path(pygame.__file__).with_name(pygame.font.get_default_font())
            font = pygame.font.Font(path or fallback_path, size)
            font.set_script(script_code)
            font.set_direction(pygame.DIRECTION_RTL if right_to_left else pygame.DIRECTION_LTR)
            self._open_fonts[key] = font
        return self._open_fonts[key]
