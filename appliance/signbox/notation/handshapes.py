"""Parser for the handshapes in signs/handshapes.txt."""

from dataclasses import dataclass

from signbox.notation.entry_parser import (
    NotationEntry,
    NotationError,
    get_term,
    make_unknown_term_error,
    parse_number,
    split_clauses,
)
from signbox.notation.keywords import FINGERS, Vector

FINGER_FLEXIONS: dict[str, Vector] = {
    "straight": (0, 0, 0),
    "loose": (14, 18, 10),
    "curved": (18, 42, 30),
    "round": (38, 58, 38),
    "hooked": (0, 85, 62),
    "angled": (45, 5, 3),
    "flat": (74, 8, 4),
    "folded": (84, 104, 18),
    "closed": (84, 102, 62),
}
"""Flexion in degrees at the knuckle, the middle joint and the distal joint."""

THUMB_TARGETS: dict[str, tuple[Vector, Vector]] = {
    "out": ((8.3, 5.4, 1.2), (10.4, 5.6, 0.8)),
    "spread": ((7.3, 7.0, 1.4), (9.0, 8.2, 1.0)),
    "bent": ((7.6, 6.2, 2.2), (7.2, 8.2, 2.8)),
    "beside": ((5.0, 8.5, 1.2), (5.0, 10.6, 1.0)),
    "upright": ((5.1, 8.4, 2.7), (5.3, 10.5, 2.9)),
    "across": ((1.0, 6.2, 3.2), (-1.0, 6.4, 2.5)),
    "low": ((0.9, 6.1, 3.6), (-1.2, 6.5, 3.3)),
    "over": ((2.0, 6.8, 5.7), (-0.1, 7.1, 6.0)),
    "holding": ((0.9, 6.6, 5.3), (-1.0, 7.2, 5.7)),
    "opposed": ((2.6, 5.2, 7.1), (2.3, 6.7, 8.4)),
    "forward": ((3.2, 6.2, 6.7), (3.1, 6.9, 8.7)),
    "pinching": ((5.8, 7.8, 3.4), (6.4, 9.7, 4.4)),
    "clawed": ((6.0, 5.0, 5.2), (5.8, 6.6, 6.6)),
    "between": ((2.3, 8.9, 2.9), (1.9, 11.0, 2.7)),
    "under-index": ((2.3, 9.0, 3.6), (1.9, 11.1, 4.0)),
    "under-middle": ((0.5, 8.9, 3.2), (-0.9, 10.6, 3.8)),
    "under-ring": ((-1.3, 8.2, 2.9), (-3.0, 9.5, 3.4)),
}
"""Target positions of the thumb's distal joint and tip, in hand space: centimetres from the wrist
toward the thumb side, along the fingers, and out of the palm."""

_FLEXION_LIMITS = ((-25, 95), (0, 112), (-5, 85))
_CONTACT_JOINTS = {
    f"{finger}{part}": 4 * index + joint
    for index, finger in enumerate(FINGERS)
    for part, joint in (("-tip", 4), ("", 3))
    if index
}


@dataclass(frozen=True)
class Handshape:
    """The finger angles and thumb targets of one handshape."""

    fingers: tuple[tuple[float, ...], ...]
    """Per finger, index to little: three flexions and abduction toward the thumb, in degrees."""
    thumb: tuple[Vector, Vector]
    contact_joint: int
    """Index of the joint that the thumb tip touches, or 0 for none."""


def is_handshape_name(line: str) -> bool:
    """Return whether `line` is a comma-separated list of handshape names."""
    return all(" " not in name for name in split_clauses(line))


def parse_handshape(entry: NotationEntry) -> Handshape:
    """Parse one `entry` of the handshape file."""
    fingers: dict[str, tuple[float, ...]] = {}
    thumb, contact_joint = None, 0
    for _, label, text in entry.lines:
        first, *modifiers = split_clauses(text.lower()) or [""]
        if label == "thumb":
            thumb = get_term("thumb position", first, THUMB_TARGETS)
            for modifier in modifiers:
                contact_joint = get_term("finger", modifier.removeprefix("on "), _CONTACT_JOINTS)
            continue
        abduction = sum(
            parse_number(modifier.removeprefix("lean "), -35, 35) for modifier in modifiers
        )
        for name in FINGERS[1:] if label == "fingers" else label.split() or [text]:
            if name not in FINGERS[1:]:
                raise make_unknown_term_error("finger", name, FINGERS)
            fingers[name] = (*_parse_flexion(first), abduction)
    if thumb is None or len(fingers) < 4:
        raise NotationError("it needs the thumb and all four fingers")
    return Handshape(tuple(fingers[name] for name in FINGERS[1:]), thumb, contact_joint)


def _parse_flexion(text: str) -> tuple[float, ...]:
    words = text.split()
    if len(words) != 3:
        return get_term("bend", text, FINGER_FLEXIONS)
    return tuple(
        parse_number(word, *limit) for word, limit in zip(words, _FLEXION_LIMITS, strict=True)
    )
