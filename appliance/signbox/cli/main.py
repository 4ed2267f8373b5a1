"""The `signbox` entry point: subcommand dispatch and one-line reporting of user errors."""

import argparse
import atexit
import gc
import importlib
import io
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from signbox.core.errors import UserError
from signbox.core.log import configure_logging

# Each key is a module in this package, with add_arguments(parser) and run(arguments) -> status.
COMMANDS = {
    "run": "run the box: hold the button, speak, and see it signed",
    "demo": "show the whole flow with no microphone",
    "recognize": "print the words in audio files",
    "sign": "sign a text or a recording, to a video or a picture",
    "signs": "list or draw the dictionary of signs",
    "vocabulary": "make, check, sync, export or roll back a site's vocabulary",
    "enroll": "record words with the button",
    "evaluate": "score recognition on a test set",
    "lips": "read lips, and tell languages apart by sight",
    "model": "download or repair the speech model",
    "doctor": "check the hardware",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see '{self.prog} --help')\n")


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    raw_arguments = list(sys.argv[1:] if argv is None else argv)
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")  # standard output is for results
    configure_logging()
    atexit.register(gc.freeze)  # skip the slow garbage collection at exit
    if isinstance(sys.stdout, io.TextIOWrapper):  # words and file names may use any script
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    parser = _Parser(prog="signbox", description="Speech, captioned and signed in ASL.")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=summary)
        if raw_arguments[:1] == [name]:  # import only the selected command
            module = importlib.import_module(f"signbox.cli.{name}")
            module.add_arguments(subparser)
            subparser.set_defaults(run=module.run)
    arguments = parser.parse_args(raw_arguments)
    try:
        exit_status: int = arguments.run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (UserError, OSError) as error:
        print(f"signbox: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return exit_status
