"""Compare signs with their references: ASL-LEX, SignWriting and landmarks of a human signer.

    check_signs.py REFERENCES --look-up WORD... [-o OUT.png]    before writing a sign
    check_signs.py REFERENCES SIGN_OR_FILE... [-o OUT.png]      after

Images require `pip install signwriting`. Each holds four signs; the rest go to OUT-2.png and so on.
"""

import argparse
import runpy
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pygame

from datasets.sign_references import SignReferences, normalize_word
from signbox.avatar.animation.animator import Animator
from signbox.avatar.contact_sheet import N_FRAMES, render_keyframes
from signbox.avatar.landmark_export import compute_landmarks
from signbox.avatar.rendering.renderer import AvatarRenderer
from signbox.avatar.validation import find_sign_faults
from signbox.core import paths
from signbox.notation.dictionary import select_signs
from signbox.notation.sign_parser import Sign

FRAME_PX, TEXT_PX, ROWS_PER_PAGE, PERSON_FRAME_COUNT, PERSON_PX = 230, 38, 4, 4, 180
FINGER_COLORS = ("red", "darkgreen", "blue", "purple", "darkorange")


class SignMatcher:
    """Ranks a sign against human signers' clips, using an external script's features and metric."""

    def __init__(self, script: Path, signers: dict[str, Path]) -> None:
        self._script = runpy.run_path(str(script))
        cache_path = (
            paths.get_cache_directory() / f"signers-{len(signers)}-{script.stat().st_size}.npz"
        )
        if not cache_path.exists():
            features_by_word = {
                word: self._script["features"](path) for word, path in signers.items()
            }
            features_by_word = {
                word: features
                for word, features in features_by_word.items()
                if features is not None
            }
            cache_path.parent.mkdir(parents=True, exist_ok=True)
            np.savez(
                cache_path, words=list(features_by_word), gallery=list(features_by_word.values())
            )
        with np.load(cache_path) as arrays:
            self._words, self._gallery = arrays["words"].tolist(), arrays["gallery"]

    def format_rank(self, sign: Sign, word: str) -> str:
        """Return the rank of the clip for `word` by distance to `sign`, and the nearest clips."""
        with tempfile.NamedTemporaryFile(suffix=".npz") as file:
            animator = Animator.from_sign(sign)
            np.savez(file.name, **compute_landmarks(animator))
            query = self._script["features"](file.name)
        if query is None:
            return "no hand is raised"
        ranked_words = [
            self._words[i] for i in self._script["distances"](query, self._gallery).argsort()
        ]
        rank = f"rank {ranked_words.index(word) + 1}" if word in ranked_words else "no clip"
        return f"{rank} (nearest: {' '.join(ranked_words[:3])})"


def draw_person(path: Path, frame_count: int) -> pygame.Surface:
    """Draw a signer's landmarks from the viewer's side, with a red thumb and a green index."""
    clip = np.load(path)
    pose, left, right = (clip[key][..., :2] * clip["size"] for key in ("pose", "left", "right"))
    nose = np.nanmedian(pose[:, 0], 0)
    shoulder_width = np.nanmedian(np.linalg.norm(pose[:, 11] - pose[:, 12], axis=1))
    pose, left, right = (
        (points - nose) / shoulder_width * 82 + [PERSON_PX / 2, 62]
        for points in (pose, left, right)
    )
    heights = np.fmin(left[..., 1].mean(1), right[..., 1].mean(1))
    raised_indices = np.flatnonzero(heights < 185)
    raised_indices = raised_indices if len(raised_indices) else np.arange(len(pose))
    row = pygame.Surface((frame_count * PERSON_PX, FRAME_PX))
    row.fill("white")
    for column, fraction in enumerate(np.linspace(0.17, 0.8, frame_count)):
        cell = row.subsurface((column * PERSON_PX, 0, PERSON_PX, FRAME_PX))
        frame_index = raised_indices[int(fraction * len(raised_indices))]
        pygame.draw.ellipse(cell, "grey85", (PERSON_PX / 2 - 20, 28, 40, 56))
        pygame.draw.circle(cell, "grey50", (PERSON_PX / 2, 62), 2)
        pygame.draw.lines(
            cell, "grey75", False, np.nan_to_num(pose[frame_index, [15, 13, 11, 12, 14, 16]]), 4
        )
        for hand in (left, right):
            if column == frame_count - 1:
                for center in np.nan_to_num(hand[raised_indices].mean(1), nan=-9):
                    pygame.draw.circle(cell, "grey30", center.tolist(), 1)
            for finger, color in enumerate(FINGER_COLORS):
                joints = hand[frame_index, [0, *range(4 * finger + 1, 4 * finger + 5)]]
                if np.isfinite(joints).all():
                    pygame.draw.lines(cell, color, False, joints.tolist(), 2)
    return row


def draw_signwriting(entries: list[dict], font: pygame.Font, width: int) -> pygame.Surface:
    """Draw the SignWriting `entries` in two rows, each below its ID."""
    from signwriting.visualizer.visualize import signwriting_to_image

    panel = pygame.Surface((width, FRAME_PX))
    panel.fill("white")
    for index, entry in enumerate(entries):
        image = signwriting_to_image(entry["fsw"].split()[0]).convert("RGBA")
        image.thumbnail((92, 100))
        x, y = index // 2 * 100 + 4, index % 2 * FRAME_PX // 2
        panel.blit(font.render(str(entry["id"]), True, "blue"), (x, y))
        panel.blit(pygame.image.frombytes(image.tobytes(), image.size, "RGBA"), (x, y + 13))
    return panel


def list_citations(sign: Sign, source: str) -> list[str]:
    """Return the entries of `source` that `sign` cites."""
    citations = [citation.replace(",", " ").split() for citation in sign.sources]
    return [entry for name, *entries in citations if name == source for entry in entries]


def look_up_word(references: SignReferences, word: str) -> tuple[list[str], list[dict], str]:
    """Return the report lines, the SignWriting entries and the clip name for `word`."""
    signwriting_entries = references.find_signwriting(word)[:5]
    lines = [
        f"== {word}" + ("" if normalize_word(word) in references.signers else "  (no signer clip)")
    ]
    lines += references.describe_lex_entries(word)
    if translations := references.find_lex_translations(word):
        lines.append(f"asl-lex entries so translated: {' '.join(translations[:8])}")
    return (
        lines + [references.describe_signwriting(entry) for entry in signwriting_entries],
        signwriting_entries,
        normalize_word(word),
    )


def check_sign(
    references: SignReferences, matcher: SignMatcher | None, sign: Sign
) -> tuple[list[str], list[dict], str]:
    """Return the rank and fault report, the cited SignWriting and the clip name for `sign`."""
    word = sign.words[0] if sign.words else sign.name
    clip_name = normalize_word(next(iter(list_citations(sign, "signer")), word))
    signwriting_entries = [
        references.get_signwriting(number) for number in list_citations(sign, "signwriting")
    ]
    missing = [
        f"asl-lex {entry}"
        for entry in list_citations(sign, "asl-lex")
        if not references.describe_lex_entries(entry)
    ]
    missing += ["a signwriting entry"] * (None in signwriting_entries)
    missing += [
        f"signer {e}"
        for e in list_citations(sign, "signer")
        if normalize_word(e) not in references.signers
    ]
    faults = find_sign_faults(sign) + [
        f"cites {citation}, which does not exist" for citation in missing
    ]
    heading = f"{sign.name}: {matcher.format_rank(sign, clip_name) if matcher else ''}"
    lines = [heading + "".join(f"  FAULT {fault}" for fault in faults)]
    return (
        lines,
        list(filter(None, signwriting_entries)) or references.find_signwriting(word),
        clip_name,
    )


def main() -> None:
    """Print the reports, and write images if --output is given."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("references", type=Path)
    parser.add_argument("names", nargs="+")
    parser.add_argument("--look-up", action="store_true", help="names are words with no sign yet")
    parser.add_argument("--matcher", type=Path, help="match_signs.py, for each sign's rank")
    parser.add_argument("-o", "--output", type=Path)
    arguments = parser.parse_intermixed_args()
    warnings.simplefilter("ignore", RuntimeWarning)  # frames with no hand are NaN
    references = SignReferences(arguments.references)
    if arguments.look_up:
        rows = [(None, *look_up_word(references, word)) for word in arguments.names]
    else:
        selection = select_signs(arguments.names)
        print("".join(f"UNREADABLE {problem}\n" for problem in selection.problems), end="")
        matcher = arguments.matcher and SignMatcher(arguments.matcher, references.signers)
        rows = [(sign, *check_sign(references, matcher, sign)) for sign in selection.signs.values()]
    for _, lines, _, _ in rows:
        print("\n  ".join(lines))
    for start in range(0, len(rows) if arguments.output else 0, ROWS_PER_PAGE):
        suffix = f"-{start // ROWS_PER_PAGE + 1}" if start else ""
        path = arguments.output.with_stem(arguments.output.stem + suffix)
        pygame.image.save(draw_page(references, rows[start : start + ROWS_PER_PAGE]), path)
        print("wrote", path)


def draw_page(references: SignReferences, rows: list[tuple]) -> pygame.Surface:
    """Draw one row per sign or word: the avatar, the human signer, then the SignWriting."""
    pygame.font.init()
    font, small_font, renderer = pygame.Font(None, 24), pygame.Font(None, 19), AvatarRenderer()
    page = pygame.Surface((1840, len(rows) * (FRAME_PX + TEXT_PX)))
    page.fill("white")
    for index, (sign, lines, signwriting_entries, clip_name) in enumerate(rows):
        y = index * (FRAME_PX + TEXT_PX)
        page.blit(font.render(lines[0], True, "black"), (4, y + 4))
        person_x, frame_count = (N_FRAMES * FRAME_PX, PERSON_FRAME_COUNT) if sign else (0, 8)
        if sign:
            entries = list_citations(sign, "asl-lex") or [clip_name]
            lex_lines = [
                line for entry in entries for line in references.describe_lex_entries(entry)
            ]
            page.blit(small_font.render("    ".join(lex_lines), True, "grey25"), (4, y + 23))
            page.blit(render_keyframes(renderer, sign, FRAME_PX), (0, y + TEXT_PX))
        if clip_name in references.signers:
            page.blit(
                draw_person(references.signers[clip_name], frame_count), (person_x, y + TEXT_PX)
            )
        writing_x = person_x + frame_count * PERSON_PX
        page.blit(
            draw_signwriting(signwriting_entries[:6], small_font, 1840 - writing_x),
            (writing_x, y + TEXT_PX),
        )
    return page


if __name__ == "__main__":
    main()
