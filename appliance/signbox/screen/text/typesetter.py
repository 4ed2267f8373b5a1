"""Line breaking for text in any script, preserving the position of every character."""

import itertools
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pygame

from signbox.planning.plan import TextSpan
from signbox.screen.text.bidi import compute_embedding_levels, compute_visual_order
from signbox.screen.text.fonts import LATIN, FontCache, detect_script
from signbox.screen.theme import Colour

_VIRAMA = 9  # the combining class of the marks that join two consonants


@dataclass(frozen=True)
class TextRun:
    """Characters of one word that share a font and a direction."""

    text: str
    start: int
    font: pygame.font.Font
    level: int
    width: int


@dataclass(frozen=True)
class TextLine:
    """One line of text: (x offset, run) pairs from left to right."""

    runs: tuple[tuple[int, TextRun], ...]
    span: TextSpan
    height: int
    baseline: int

    def draw(self, surface: pygame.Surface, left: int, top: int, colour: Colour) -> None:
        for x, run in self.runs:
            if run.width and not run.text.isspace():
                y = top + self.baseline - run.font.get_ascent()
                surface.blit(run.font.render(run.text, True, colour), (left + x, y))

    def get_extents(self, span: TextSpan) -> list[tuple[int, int]]:
        """Return the (left, right) pixel offsets of each contiguous range that `span` occupies."""
        extents: list[tuple[int, int]] = []
        for x, run in self.runs:
            first, last = max(span[0] - run.start, 0), min(span[1] - run.start, len(run.text))
            if first >= last:
                continue
            left = run.font.size(run.text[:first])[0]
            right = run.width if last == len(run.text) else run.font.size(run.text[:last])[0]
            if run.level % 2:
                left, right = run.width - right, run.width - left
            if extents and extents[-1][1] >= x + left:
                extents[-1] = extents[-1][0], x + right
            else:
                extents.append((x + left, x + right))
        return extents


@dataclass(frozen=True)
class TextBlock:
    """Lines of one font size."""

    lines: tuple[TextLine, ...]
    size: int
    has_split_word: bool = False

    @property
    def height(self) -> int:
        return sum(line.height for line in self.lines)

    def iter_lines(self, top: int) -> Iterator[tuple[int, TextLine]]:
        """Yield (y coordinate, line) pairs, starting at `top`."""
        for line in self.lines:
            yield top, line
            top += line.height

    def draw(self, surface: pygame.Surface, left: int, top: int, colour: Colour) -> None:
        for y, line in self.iter_lines(top):
            line.draw(surface, left, y, colour)

    def paginate(self, height: int) -> list["TextBlock"]:
        """Split into pages of `height` pixels: at least one page, with at least one line each."""
        lines_per_page = max(1, height // self.lines[0].height) if self.lines else 1
        page_starts = range(0, max(1, len(self.lines)), lines_per_page)
        return [
            TextBlock(self.lines[start : start + lines_per_page], self.size)
            for start in page_starts
        ]


class Typesetter:
    """Text layout engine. It caches fonts but never retains text."""

    def __init__(self) -> None:
        self._fonts = FontCache()

    def wrap(
        self, text: str, size: int, width: int, *, bold: bool = False, min_space_width: int = 0
    ) -> TextBlock:
        """Wrap `text` at spaces, and inside a word only if the word is wider than `width`.

        `min_space_width` is the minimum distance between words, in pixels.
        """
        # Control characters make SDL fail or render as boxes. Replace them, preserving offsets.
        text = re.sub("[\\s\x00-\x1f\x7f-\x9f\ud800-\udfff]", " ", text)
        base_level, levels = compute_embedding_levels(text)
        scripts = [LATIN] * len(text)
        for index, character in enumerate(text):
            inherits_script = index > 0 and _is_combining(character)
            scripts[index] = scripts[index - 1] if inherits_script else detect_script(character)

        def build_runs(start: int, end: int) -> list[TextRun]:
            runs = []
            styles = zip(scripts[start:end], levels[start:end], strict=True)
            for (script, level), group in itertools.groupby(styles):
                run_text = text[start : start + len(list(group))]
                font = self._fonts.get(script, size, bold, level % 2 == 1)
                run_width = max(font.size(run_text)[0], min_space_width if run_text == " " else 0)
                runs.append(TextRun(run_text, start, font, level, run_width))
                start += len(run_text)
            return runs

        rows: list[list[TextRun]] = []
        has_split_word = False
        for word in re.finditer("[^ ]+", text):
            start, end = word.span()
            word_runs = build_runs(start, end)
            if (
                rows
                and _sum_widths(joined := rows[-1] + build_runs(start - 1, start) + word_runs)
                <= width
            ):
                rows[-1] = joined
            elif _sum_widths(word_runs) <= width:
                rows.append(word_runs)
            else:
                has_split_word = True
                rows.append([])
                for previous, break_offset in itertools.pairwise(
                    _find_break_offsets(text, start, end)
                ):
                    if previous > start and _sum_widths(build_runs(start, break_offset)) > width:
                        start = previous
                        rows.append([])
                    rows[-1] = build_runs(start, break_offset)
        # Other scripts stack marks above and below their letters.
        pitch, baseline = (1.28, 0.99) if set(scripts) <= {LATIN} else (1.56, 1.1)
        lines = (
            _build_line(row, base_level, width, round(size * pitch), round(size * baseline))
            for row in rows
        )
        return TextBlock(tuple(lines), size, has_split_word)

    def fit(
        self, text: str, sizes: Sequence[int], area: pygame.Rect, *, bold: bool = False
    ) -> TextBlock:
        """Wrap `text` at the first of `sizes` that fits `area`, else truncate it at the last."""
        for size in sizes:
            block = self.wrap(text, size, area.width, bold=bold)
            if block.height <= area.height and not block.has_split_word:
                return block
        while len(pages := block.paginate(area.height)) > 1:
            text = text[: pages[0].lines[-1].span[1] - 2].rstrip() + "…"
            block = self.wrap(text, block.size, area.width, bold=bold)
            if len(text) <= 2:
                break
        return block


def _is_combining(character: str) -> bool:
    """Return whether `character` is a mark or joiner that attaches to the previous character."""
    return unicodedata.category(character) in ("Mn", "Mc", "Me", "Cf")


def _find_break_offsets(text: str, start: int, end: int) -> list[int]:
    """Return the offsets from `start` to `end` that do not separate a letter from its marks."""
    inner_offsets = (
        index
        for index in range(start + 1, end)
        if not _is_combining(text[index]) and unicodedata.combining(text[index - 1]) != _VIRAMA
    )
    return [start, *inner_offsets, end]


def _sum_widths(runs: Sequence[TextRun]) -> int:
    return sum(run.width for run in runs)


def _build_line(
    runs: Sequence[TextRun], base_level: int, width: int, height: int, baseline: int
) -> TextLine:
    ordered = [runs[index] for index in compute_visual_order([run.level for run in runs])]
    left = width - _sum_widths(runs) if base_level else 0
    lefts = itertools.accumulate((run.width for run in ordered), initial=left)
    span = runs[0].start, runs[-1].start + len(runs[-1].text)
    return TextLine(tuple(zip(lefts, ordered, strict=False)), span, height, baseline)
