"""Blind test of the avatar's legibility, for a reader who has not seen the sign data.

blind_reading.py draw DIR --seed N   write numbered images, at the scale of an 800x480 panel
blind_reading.py score DIR --seed N  score DIR/answers.txt, which has lines like "S12 WATER"

The answer key is derived from the seed and is never written to disk.
"""

import argparse
import random
import string
from pathlib import Path

import pygame

from signbox.avatar.animation.animator import Animator
from signbox.avatar.contact_sheet import render_keyframes
from signbox.avatar.rendering.renderer import AvatarRenderer
from signbox.notation.dictionary import SignDictionary, load_dictionary
from signbox.screen.layout import compute_layout
from signbox.screen.widgets.avatar_view import get_close_up_rects
from signbox.settings import Settings

SIGN_COUNT = 100
LAYOUT = compute_layout((800, 480), Settings(), show_status_bar=True)


def make_answer_key(dictionary: SignDictionary, seed: int) -> dict[str, str]:
    """Return a mapping from each image label to the sign's name in `dictionary`."""
    rng = random.Random(seed)
    groups = {
        "L": rng.sample([f"letter {c}" for c in string.ascii_uppercase], 26),
        "D": rng.sample([f"digit {c}" for c in string.digits], 10),
        "S": rng.sample(sorted(sign.name for sign in dictionary.list_glosses()), SIGN_COUNT),
    }
    return {
        f"{group}{number}": name
        for group, names in groups.items()
        for number, name in enumerate(names, 1)
    }


def render_spelling_tile(
    renderer: AvatarRenderer, dictionary: SignDictionary, name: str
) -> pygame.Surface:
    """Render the avatar and the hand close-up during the hold phase of sign `name`."""
    animator = Animator.from_sign(dictionary.signs[name])
    pose = animator.compute_pose(animator.timings[0].hold_s)
    hand_rect = get_close_up_rects(LAYOUT)[0]
    avatar_rect = pygame.Rect(hand_rect.width, 0, *LAYOUT.avatar.size)
    tile = pygame.Surface(avatar_rect.bottomright)
    renderer.draw(tile, avatar_rect, pose)
    renderer.draw_hand(tile, hand_rect.move_to(bottomleft=(0, avatar_rect.bottom)), pose)
    return tile


def render_sign_tile(
    renderer: AvatarRenderer, dictionary: SignDictionary, name: str
) -> pygame.Surface:
    """Render the contact sheet's key frames without the close-up, which the screen omits."""
    row = render_keyframes(renderer, dictionary.signs[name], LAYOUT.avatar.height)
    frame_count = len(Animator.from_sign(dictionary.signs[name]).get_keyframe_times(0))
    row.fill("black", row.get_rect(left=frame_count * LAYOUT.avatar.height))
    return row


def write_pages(directory: Path, dictionary: SignDictionary, answer_key: dict[str, str]) -> None:
    pygame.font.init()
    renderer, font = AvatarRenderer(), pygame.Font(size=44)
    directory.mkdir(parents=True, exist_ok=True)
    for group, column_count in (("L", 2), ("D", 2), ("S", 1)):
        labels = [label for label in answer_key if label[0] == group]
        for start in range(0, len(labels), 2 * column_count):
            page_labels = labels[start : start + 2 * column_count]
            tiles = [
                render_sign_tile(renderer, dictionary, answer_key[label])
                if group == "S"
                else render_spelling_tile(renderer, dictionary, answer_key[label])
                for label in page_labels
            ]
            width, height = tiles[0].get_rect().inflate(8, 8).size
            page = pygame.Surface((column_count * width, 2 * height))
            for index, (label, tile) in enumerate(zip(page_labels, tiles, strict=True)):
                tile.blit(font.render(label, True, "white", "black"), (4, 4))
                page.blit(tile, (index % column_count * width, index // column_count * height))
            pygame.image.save(page, directory / f"{group}{start + 1:03}.png")
    (directory / "words.txt").write_text(
        "".join(f"{gloss}\n" for gloss in sorted(s.name for s in dictionary.list_glosses()))
    )


def score_answers(directory: Path, answer_key: dict[str, str]) -> None:
    lines = (directory / "answers.txt").read_text().upper().splitlines()
    answers = {fields[0]: fields[1] for fields in map(str.split, lines) if len(fields) > 1}
    for group in "LDS":
        expected = {
            label: name.split()[-1] for label, name in answer_key.items() if label[0] == group
        }
        errors = [
            f"{name} as {answers.get(label)}"
            for label, name in expected.items()
            if answers.get(label) != name
        ]
        print(
            f"{group}: {len(expected) - len(errors)} of {len(expected)} right.", ", ".join(errors)
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["draw", "score"])
    parser.add_argument("directory", type=Path)
    parser.add_argument("--seed", type=int, required=True)
    arguments = parser.parse_args()
    dictionary = load_dictionary()
    answer_key = make_answer_key(dictionary, arguments.seed)
    if arguments.action == "draw":
        write_pages(arguments.directory, dictionary, answer_key)
    else:
        score_answers(arguments.directory, answer_key)


if __name__ == "__main__":
    main()
