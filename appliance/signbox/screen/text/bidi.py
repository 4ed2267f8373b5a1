"""The implicit rules of the Unicode bidirectional algorithm.

Existing libraries return reordered text, but highlighting requires the position of each character.
Explicit direction marks and bracket pairs are not handled: transcripts contain none.
"""

import re
import unicodedata
from collections.abc import Sequence

# One letter for each class, so that the rules can be regular expressions. "." is neutral.
_CLASS_SYMBOLS = {
    "L": "L",
    "R": "R",
    "AL": "A",
    "EN": "e",
    "AN": "a",
    "ES": "s",
    "CS": "c",
    "ET": "t",
}


def compute_embedding_levels(text: str) -> tuple[int, list[int]]:
    """Return the base level of `text` and each character's level. Odd levels are right-to-left."""
    if text.isascii():
        return 0, [0] * len(text)
    classes, last_strong = "", ""
    for character in text:
        bidi_class = unicodedata.bidirectional(character)
        symbol = classes[-1:] if bidi_class in ("NSM", "BN") else _CLASS_SYMBOLS.get(bidi_class)
        last_strong = symbol if symbol in ("L", "R", "A") else last_strong
        classes += "a" if symbol == "e" and last_strong == "A" else symbol or "."
    classes = classes.replace("A", "R")
    first_strong = re.search("[LR]", classes)
    base = first_strong[0] if first_strong else "L"
    classes = re.sub("(?<=e)[sc](?=e)", "e", classes)
    classes = re.sub("(?<=a)c(?=a)", "a", classes)
    classes = re.sub("t*e[te]*", lambda number: "e" * len(number[0]), classes)
    classes = re.sub("[sct]", ".", base + classes + base)
    classes = re.sub("L[^R]*", lambda run: run[0].replace("e", "L"), classes)
    classes = re.sub(r"(?<=L)\.+(?=L)", lambda gap: "L" * len(gap[0]), classes)
    classes = re.sub(r"(?<=[Rea])\.+(?=[Rea])", lambda gap: "R" * len(gap[0]), classes)
    levels = {"L": 0 if base == "L" else 2, "R": 1, "e": 2, "a": 2}
    return levels[base], [levels[symbol] for symbol in classes[1:-1].replace(".", base)]


def compute_visual_order(levels: Sequence[int]) -> list[int]:
    """Return the indices of one line's runs from left to right, given their embedding `levels`."""
    order = list(range(len(levels)))
    for level in (2, 1):
        level_mask = "".join("x" if run_level >= level else " " for run_level in levels)
        for run in re.finditer("x+", level_mask):
            order[run.start() : run.end()] = order[run.start() : run.end()][::-1]
    return order
