"""`signbox recognize FILE...`"""

import argparse
import json
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from signbox.cli.options import add_recognizer_arguments, make_recognizer
from signbox.core.errors import UserError

if TYPE_CHECKING:
    from signbox.recognition.recognizer import Recognizer
    from signbox.recognition.result import Recognition

_RecognizeFile = Callable[[Path], tuple["Recognition", dict[str, object]]]
"""Returns a file's recognition and its additional JSON fields."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="+", metavar="FILE", help="wav, flac, ogg, mp3, m4a and more"
    )
    parser.add_argument("--json", action="store_true", help="print a line of JSON for each file")
    parser.add_argument("--phones", action="store_true", help="print the time-marked phones too")
    add_recognizer_arguments(parser)
    mode_group = parser.add_mutually_exclusive_group()
    mode_group.add_argument(
        "--realtime", action="store_true", help="go through the daemon's own path, at speaking pace"
    )
    mode_group.add_argument(
        "--systems", action="store_true", help="print each system's own answer too"
    )


def run(arguments: argparse.Namespace) -> int:
    recognizer = make_recognizer(arguments)
    with (_open_realtime_mode if arguments.realtime else _open_batch_mode)(
        recognizer, arguments
    ) as recognize_file:
        return _print_results(recognizer, recognize_file, arguments)


def _print_results(
    recognizer: "Recognizer", recognize_file: _RecognizeFile, arguments: argparse.Namespace
) -> int:
    from signbox.audio.files import read_speech
    from signbox.planning.uncertainty import annotate_caption, join_words

    exit_status = 0
    for name in arguments.files:
        try:
            result, extras = recognize_file(Path(name))
            phones = (
                recognizer.recognize_phones(read_speech(Path(name))) if arguments.phones else []
            )
        except UserError as error:
            print(f"signbox: {error}", file=sys.stderr)
            exit_status = 1
            if arguments.json:  # keep one output line per file
                print(_format_json(name, None, {"error": str(error)}), flush=True)
            continue
        if arguments.phones:
            extras["phones"] = [
                {"phone": symbol, "start": round(start_s, 2), "end": round(end_s, 2)}
                for symbol, start_s, end_s in phones
            ]
        if arguments.json:
            print(_format_json(name, result, extras), flush=True)
            continue
        caption = annotate_caption(*join_words((w.text, w.is_uncertain) for w in result.words))
        print(f"{name}: {caption}" if len(arguments.files) > 1 else caption, flush=True)
        for system, text in result.system_outputs.items():
            print(f"  {system}: {text}")
        for symbol, start_s, end_s in phones:
            print(f"  {start_s:.2f} {end_s:.2f} {symbol}")
        if result.rejection_reason:
            extent = "part not" if result.words else "nothing"
            print(
                f"signbox: {name}: {extent} understood ({result.rejection_reason})", file=sys.stderr
            )
    return exit_status


@contextmanager
def _open_batch_mode(
    recognizer: "Recognizer", arguments: argparse.Namespace
) -> Iterator[_RecognizeFile]:
    from signbox.audio.files import read_speech
    from signbox.lipreading.file_rescorer import FileRescorer

    file_rescorer = FileRescorer(recognizer.vocabulary)

    def recognize_file(path: Path) -> tuple["Recognition", dict[str, object]]:
        speech = read_speech(path)
        rescorer = file_rescorer.create_rescorer(path, speech)
        result = recognizer.recognize(speech, with_systems=arguments.systems, rescorer=rescorer)
        return result, {"systems": dict(result.system_outputs)} if arguments.systems else {}

    yield recognize_file


@contextmanager
def _open_realtime_mode(
    recognizer: "Recognizer", _arguments: argparse.Namespace
) -> Iterator[_RecognizeFile]:
    from signbox.audio.files import read_samples
    from signbox.diagnostics.realtime_runner import RealtimeRunner

    def recognize_file(path: Path) -> tuple["Recognition", dict[str, object]]:
        result, latency_ms = runner.recognize(*read_samples(path))
        return result, {"latency_ms": round(latency_ms, 1)}

    with closing(RealtimeRunner(recognizer)) as runner:
        yield recognize_file


def _format_json(name: str, result: "Recognition | None", extras: dict[str, object]) -> str:
    from signbox.recognition.result import Recognition

    result = result or Recognition()
    words = [
        {
            "word": word.text,
            "start": round(word.start_s, 2),
            "end": round(word.end_s, 2),
            "confidence": round(word.confidence, 3),
            **({"uncertain": True} if word.is_uncertain else {}),
        }
        for word in result.words
    ]
    fields = {"speaker": result.speaker, "language": result.language, "words": words}
    return json.dumps(
        {"file": name, "text": result.text, **fields, "doubt": result.rejection_reason, **extras}
    )
