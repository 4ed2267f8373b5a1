"""`signbox enroll`: prompt for and record each word, using the appliance's screen and button."""

import argparse

from signbox.cli.options import add_window_argument
from signbox.cli.run import run_self_test


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "words", nargs="*", metavar="WORD", help="words or quoted phrases (default: the site's own)"
    )
    parser.add_argument("--speaker", metavar="NAME", help="who is speaking")
    parser.add_argument(
        "--language", metavar="CODE", help="of the words (default: as listed, or en)"
    )
    add_window_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    from signbox.daemon.bootstrap import run_daemon
    from signbox.maintenance.enrollment import select_enrollment_rows
    from signbox.maintenance.workflow_runner import EnrollmentRunner
    from signbox.vocabulary.formats.language_codes import parse_language_code
    from signbox.vocabulary.normalization import sanitize_name, validate_word

    rows = select_enrollment_rows(
        arguments.words, arguments.language and parse_language_code(arguments.language)
    )
    speaker = sanitize_name(validate_word(arguments.speaker)) if arguments.speaker else None
    return run_daemon(
        arguments.window,
        run_self_test,
        lambda show_notice: EnrollmentRunner(show_notice, rows, speaker),
    )
