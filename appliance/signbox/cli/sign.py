"""`signbox sign`: render a text or a recording as a video, an image strip or a list of signs."""

from __future__ import annotations

import argparse
import json
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from signbox.cli.options import add_vocabulary_argument
from signbox.core.errors import UserError

if TYPE_CHECKING:
    from signbox.playback.timeline import TimedItem, Timeline
    from signbox.settings import Settings
    from signbox.vocabulary.model import Vocabulary

MAX_CHARACTERS = 2000
"""About twice the text of a maximum-length utterance."""
_SETTING_NAMES = ("signing_speed", "spelling_speed", "left_handed", "skin_tone", "caption_size")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("text", nargs="*", metavar="TEXT", help=f"at most {MAX_CHARACTERS} characters")
    add("--audio", type=Path, metavar="FILE", help="sign the speech in this file instead")
    add("-o", "--output", type=Path, metavar="OUT", help="an .mp4, a .gif, or a .png strip")
    add("--json", action="store_true", help="print the caption and its timed items on one line")
    add_vocabulary_argument(parser)
    add("--size", type=_parse_size, default=(800, 480), metavar="WxH", help="of a video (800x480)")
    add = parser.add_argument_group(
        "settings, over those of the box and the vocabulary"
    ).add_argument
    add("--signing-speed", type=float, metavar="N", help="a multiple of the usual pace")
    add("--spelling-speed", type=float, metavar="N", help="letters a second")
    add("--left-handed", action=argparse.BooleanOptionalAction, help="mirror the signer")
    add("--skin-tone", choices=("light", "medium", "brown", "dark"))
    add("--caption-size", choices=("small", "medium", "large"))


def run(arguments: argparse.Namespace) -> int:
    text, output = " ".join(arguments.text).strip(), arguments.output
    _validate_arguments(text, arguments.audio, output)

    from signbox.notation.dictionary import load_dictionary
    from signbox.planning.planner import Planner
    from signbox.playback.timeline import Timeline
    from signbox.vocabulary.storage.store import select_vocabulary

    vocabulary = select_vocabulary(arguments.vocabulary)
    settings = _load_settings(arguments, vocabulary)
    dictionary = load_dictionary()
    words = [(text, False)] if text else _recognize_words(arguments.audio, vocabulary)
    timeline = Timeline(Planner(dictionary, vocabulary).plan_words(words), dictionary, settings)
    for problem in (*dictionary.problems, *timeline.problems):
        print(f"signbox: {problem}; that word is spelled", file=sys.stderr)
    if output:
        _save_output(timeline, settings, output, arguments.size)
    if arguments.json:
        items = [_serialize_item(item) for item in timeline.items]
        print(json.dumps({"caption": timeline.caption, "items": items}, ensure_ascii=False))
    elif not output:
        for item in timeline.items:
            gloss = f"  ({item.gloss})" if item.gloss else ""
            print(f"{item.start_s:6.2f} {item.end_s:6.2f}  {item.kind:8} {item.text}{gloss}")
    return 0


def _parse_size(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d{3,4})[x×](\d{3,4})", text.lower())
    short_side, long_side = sorted(map(int, match.groups())) if match else (0, 0)
    if not match or not (320 <= short_side <= 1080 and 480 <= long_side <= 1920):
        raise argparse.ArgumentTypeError("give a size from 480x320 to 1920x1080, either way up")
    return int(match[1]), int(match[2])


def _validate_arguments(text: str, audio_path: Path | None, output_path: Path | None) -> None:
    """Raise `UserError` for invalid arguments, before any slow work starts."""
    if bool(text) == bool(audio_path):
        raise UserError("give a text to sign or --audio FILE" + (", not both" if text else ""))
    if len(text) > MAX_CHARACTERS:
        raise UserError(f"the text has {len(text)} characters; the limit is {MAX_CHARACTERS}")
    if re.search("[\ud800-\udfff]", text):  # surrogate escapes represent undecodable bytes
        raise UserError("the text is not in UTF-8")
    if output_path is None:
        return
    if output_path.suffix.lower() not in (".mp4", ".gif", ".png"):
        raise UserError(f"{output_path}: the name must end in .mp4, .gif or .png")
    if not output_path.parent.is_dir():
        raise UserError(f"cannot write {output_path}: there is no folder {output_path.parent}")
    if audio_path and output_path.resolve() == audio_path.resolve():
        raise UserError(f"{output_path} is the recording itself: choose another name")


def _load_settings(arguments: argparse.Namespace, vocabulary: Vocabulary) -> Settings:
    import msgspec

    from signbox.settings import Settings, load_settings

    settings, problems = load_settings(vocabulary.settings_file)
    for problem in problems:
        print(f"signbox: ignoring {problem}", file=sys.stderr)
    values = msgspec.structs.asdict(settings) | {"clerk_caption": False}
    for name in _SETTING_NAMES:
        if getattr(arguments, name) is not None:
            values[name] = getattr(arguments, name)
            try:
                msgspec.convert(values, Settings)
            except msgspec.ValidationError as error:
                bound = str(error).partition(" - at")[0].replace("Expected `float`", "must be")
                raise UserError(f"--{name.replace('_', '-')} {bound}") from None
    return msgspec.convert(values, Settings)


def _recognize_words(path: Path, vocabulary: Vocabulary) -> list[tuple[str, bool]]:
    """Return (text, is_uncertain) for each word in the recording at `path`."""
    from signbox.audio.files import read_speech
    from signbox.backends.registry import load_best_model
    from signbox.recognition.recognizer import Recognizer

    speech = read_speech(path)
    recognition = Recognizer(vocabulary, load_best_model()).recognize(speech)
    if not recognition.text:
        raise UserError(
            f"{path}: nothing to sign, as it was not understood ({recognition.rejection_reason})"
        )
    return [(word.text, word.is_uncertain) for word in recognition.words]


def _save_output(timeline: Timeline, settings: Settings, path: Path, size: tuple[int, int]) -> None:
    from signbox.screen.export import save_strip, save_video
    from signbox.screen.text.fonts import list_missing_fonts

    for font in list_missing_fonts(timeline.caption):
        print(f"signbox: install the font {font}, or its letters show as boxes", file=sys.stderr)
    if path.suffix.lower() == ".png":
        save_strip(timeline, settings, path)
    else:
        save_video(timeline, settings, path, size)


def _serialize_item(item: TimedItem) -> dict[str, object]:
    times = {"start": round(item.start_s, 3), "end": round(item.end_s, 3)}
    problem = {"problem": item.problem} if item.problem else {}
    flags = {"uncertain": True} if item.is_uncertain else {}
    return {"text": item.text, "kind": item.kind, "gloss": item.gloss, **times, **problem, **flags}
