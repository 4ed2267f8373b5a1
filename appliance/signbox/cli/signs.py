"""`signbox signs`: list, check, draw or export the dictionary."""

import argparse
import json
import sys
from collections.abc import Sequence
from pathlib import Path

from signbox.core.errors import UserError
from signbox.notation.dictionary import SignDictionary, select_signs
from signbox.notation.sign_parser import Sign


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "names", nargs="*", metavar="SIGN", help="a gloss, a word or a .signs file (default: all)"
    )
    parser.add_argument("--json", action="store_true", help="print a line of JSON for each sign")
    parser.add_argument("--check", action="store_true", help="report what a body could not do")
    parser.add_argument(
        "--sheet",
        type=Path,
        metavar="OUT.png",
        help="draw key frames, in OUT.png, OUT-2.png and on",
    )
    parser.add_argument(
        "--landmarks", type=Path, metavar="DIR", help="write WORD.npz, the joints of each headword"
    )


def run(arguments: argparse.Namespace) -> int:
    """Run the requested actions, or list the signs by default. Return 1 on any problem."""
    if arguments.sheet and arguments.sheet.suffix.lower() != ".png":
        raise UserError(f"{arguments.sheet}: the sheet's name must end in .png")
    dictionary = select_signs(arguments.names)
    signs = list(dictionary.signs.values())
    problems = [*dictionary.problems, *(_validate_signs(signs) if arguments.check else [])]
    for problem in problems:
        print(f"signbox: {problem}", file=sys.stderr)
    if arguments.sheet:
        _write_sheets(signs, arguments.sheet)
    if arguments.landmarks:
        _write_landmarks(dictionary, arguments.landmarks)
    if arguments.json:
        for sign in signs:
            keys = ("gloss", "words", "meaning", "sources", "status")
            print(json.dumps({key: getattr(sign, key) for key in keys}))
    elif arguments.check:
        print(f"signs: {len(signs)}, faults: {len(problems)}")
    elif not (arguments.sheet or arguments.landmarks):
        for sign in signs:
            print(f"{sign.name:<24} {', '.join(sign.words)}".rstrip())
    return int(bool(problems))


def _validate_signs(signs: Sequence[Sign]) -> list[str]:
    from signbox.avatar.validation import find_sign_faults

    return [f"{sign.name}: {fault}" for sign in signs for fault in find_sign_faults(sign)]


def _write_sheets(signs: Sequence[Sign], path: Path) -> None:
    import pygame

    from signbox.avatar.contact_sheet import SIGNS_PER_SHEET, draw_sheet

    for page_number, start in enumerate(range(0, len(signs), SIGNS_PER_SHEET), 1):
        page_path = path.with_stem(f"{path.stem}-{page_number}") if start else path
        with page_path.open("wb") as file:
            pygame.image.save(draw_sheet(signs[start : start + SIGNS_PER_SHEET]), file, "png")
        print(f"wrote {page_path}", file=sys.stderr)


def _write_landmarks(dictionary: SignDictionary, output_directory: Path) -> None:
    import numpy as np

    from signbox.avatar.animation.animator import Animator
    from signbox.avatar.landmark_export import compute_landmarks

    output_directory.mkdir(parents=True, exist_ok=True)
    for word, sign in dictionary.get_headwords().items():
        name = "".join(char if char.isalnum() or char in "-'" else "_" for char in word)
        arrays = compute_landmarks(Animator.from_sign(sign))
        np.savez(output_directory / f"{name}.npz", allow_pickle=False, **arrays)
