"""Parser for the sign files in signs/. docs/writing-signs.md is the reference."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from msgspec.structs import replace

from signbox.notation.entry_parser import (
    NotationEntry,
    NotationError,
    get_term,
    make_unknown_term_error,
    split_clauses,
)
from signbox.notation.hand_spec import HandSpec, is_collinear, parse_hand_spec
from signbox.notation.handshapes import Handshape
from signbox.notation.keywords import EXPRESSIONS, HAND_PARTS, STRONG, WEAK, Vector

Posture = tuple[HandSpec | None, HandSpec | None]
"""The strong and weak hands' specs, both as right hands: the weak hand's is mirrored."""

_HANDS_BY_LABEL = {"strong": (STRONG,), "weak": (WEAK,), "both": (STRONG, WEAK)}
_METADATA_LABELS = ("words", "sources", "meaning", "commonest", "mirror", "face", "trace")
_FORM_NAME = re.compile(r"letter [A-Z]|digit \d|number .+")
_GLOSS = re.compile(r"[A-Z0-9][A-Z0-9'-]*")
_MAX_POSTURES = 12


@dataclass(frozen=True, eq=False)
class Sign:
    """One sign, letter or number form."""

    name: str
    file: Path
    words: tuple[str, ...]
    """The English words and phrases that the sign translates, headword first."""
    sources: tuple[str, ...]
    meaning: str
    is_primary_sense: bool
    """Whether this is the most common sense of a headword that several signs share."""
    postures: tuple[Posture, ...]
    face: tuple[str, ...]
    trace: str | None
    """The part of the strong hand whose path is drawn."""
    is_mirrored: bool = True
    """False where the meaning is a direction, which must not reverse for a left-handed signer."""
    status: ClassVar[str] = "source-checked"

    @property
    def gloss(self) -> str:
        """The sign's name, as used in plans and listings."""
        return self.name

    @property
    def is_form(self) -> bool:
        """Whether this is a letter, digit or number rather than a word."""
        return bool(_FORM_NAME.fullmatch(self.name))

    @property
    def is_two_handed(self) -> bool:
        """Whether any posture uses the weak hand."""
        return any(weak for _, weak in self.postures)

    @property
    def is_spelled(self) -> bool:
        """Whether the sign plays at the fingerspelling speed."""
        return self.name.startswith(("letter ", "digit "))


def is_sign_name(line: str) -> bool:
    """Return whether `line` looks like a sign name, including a malformed one."""
    return " " not in line or line.isupper() or bool(_FORM_NAME.fullmatch(line))


def parse_sign(entry: NotationEntry, handshapes: Mapping[str, Handshape]) -> Sign:
    """Parse one `entry` of a sign file."""
    if not (_GLOSS.fullmatch(entry.name) or _FORM_NAME.fullmatch(entry.name)):
        raise NotationError("a sign's name is in capitals and hyphens, such as THANK-YOU")
    metadata: dict[str, str] = {}
    postures: list[list[HandSpec | None]] = [[None, None]]
    hands: tuple[int, ...] = (STRONG,)
    for line_number, label, text in entry.lines:
        try:
            if label in _METADATA_LABELS:
                _add_metadata(metadata, label, text)
            else:
                hands = _parse_hands(label, text, hands)
                if label.startswith("then"):
                    postures.append([None, None])
                _add_hand_spec(postures, hands, parse_hand_spec(text, handshapes))
        except NotationError as error:
            error.line_number = line_number
            raise
    sign = Sign(
        name=entry.name,
        file=entry.file,
        words=tuple(split_clauses(metadata.get("words", "").lower())),
        sources=tuple(split_clauses(metadata.get("sources", ""), ";")),
        meaning=metadata.get("meaning", ""),
        is_primary_sense=metadata.get("commonest", "").lower() == "yes",
        postures=tuple((strong, weak) for strong, weak in postures),
        face=tuple(split_clauses(metadata.get("face", "").lower())),
        trace=metadata.get("trace"),
        is_mirrored=metadata.get("mirror", "").lower() != "no",
    )
    _validate_sign(sign)
    return sign


def _add_metadata(metadata: dict[str, str], label: str, text: str) -> None:
    if label in metadata:
        raise NotationError(f"'{label}' is given twice; is the next sign's name missing?")
    if label == "face":
        for clause in split_clauses(text.lower()):
            get_term("expression", clause, EXPRESSIONS)
    if label in ("commonest", "mirror"):
        get_term("answer", text.lower(), {"yes": True, "no": False})
    if label == "trace" and text not in HAND_PARTS:
        raise make_unknown_term_error("part of the hand", text, HAND_PARTS)
    metadata[label] = text


def _parse_hands(label: str, text: str, previous_hands: tuple[int, ...]) -> tuple[int, ...]:
    if not label:
        raise NotationError(f"'{text}' needs a label and a colon before it")
    if label == "then":
        return previous_hands if len(previous_hands) == 2 else (STRONG,)
    if label.removeprefix("then ") not in _HANDS_BY_LABEL:
        raise make_unknown_term_error("label", label, [*_METADATA_LABELS, *_HANDS_BY_LABEL, "then"])
    return _HANDS_BY_LABEL[label.removeprefix("then ")]


def _add_hand_spec(
    postures: list[list[HandSpec | None]], hands: tuple[int, ...], spec: HandSpec
) -> None:
    if len(postures) > _MAX_POSTURES:
        raise NotationError(f"a sign has at most {_MAX_POSTURES} postures")
    if spec.together and len(hands) == 1:
        raise NotationError("'together' belongs on a line for both hands")
    if spec.palm and spec.fingers and is_collinear(spec.palm, spec.fingers):
        raise NotationError("the palm cannot face the way that the fingers point")
    for hand in hands:
        if postures[-1][hand]:
            raise NotationError("that hand is described already; begin the line with 'then'")
        is_new = not any(posture[hand] for posture in postures)
        location = spec.placement or spec.together
        if is_new and not (spec.shape and spec.palm and spec.fingers and location):
            raise NotationError("a hand's first line needs a handshape, palm, fingers and place")
        postures[-1][hand] = _convert_to_weak_hand(spec, len(hands) == 2) if hand == WEAK else spec
    if all(
        hand_spec and hand_spec.placement and hand_spec.placement.target_kind == "hand"
        for hand_spec in postures[-1]
    ):
        raise NotationError("only one hand can be placed on the other; or use 'together'")


def _convert_to_weak_hand(spec: HandSpec, is_two_handed: bool) -> HandSpec:
    """Convert the directions in `spec` from the signer's perspective to a mirrored right hand's."""

    def mirror_vector(vector: Vector) -> Vector:
        return -vector[0], vector[1], vector[2]

    if not is_two_handed:
        spec = replace(
            spec,
            palm=spec.palm and mirror_vector(spec.palm),
            fingers=spec.fingers and mirror_vector(spec.fingers),
        )
    # Hands that move in parallel still start from mirrored positions.
    if is_two_handed and not spec.parallel:
        return spec
    return replace(
        spec,
        move=spec.move if is_two_handed and spec.placement else mirror_vector(spec.move),
        arc=mirror_vector(spec.arc),
        return_arc=spec.return_arc and mirror_vector(spec.return_arc),
        movements=tuple(
            replace(movement, directions=tuple(map(mirror_vector, movement.directions)))
            for movement in spec.movements
        ),
    )


def _validate_sign(sign: Sign) -> None:
    if not sign.postures[0][STRONG]:
        raise NotationError("it needs a 'strong' or a 'both' line before any 'then'")
    has_weak = False
    for strong, weak in sign.postures:
        has_weak = has_weak or weak is not None
        placement = strong.placement if strong else None
        if (
            placement
            and placement.target_kind == "hand"
            and placement.name != "upper-arm"
            and not has_weak
        ):
            raise NotationError("it touches the weak hand, which has no line")
    if sign.is_form:
        return
    if not sign.words:
        raise NotationError("it needs a 'words' line")
    if len({source.split()[0].lower() for source in sign.sources}) < 2:
        raise NotationError("it needs two different sources, with ';' between them")
