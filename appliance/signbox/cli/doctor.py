"""`signbox doctor`: run the self-test and print its results."""

import argparse
import sys

from signbox.cli.options import add_window_argument

LIVE_TEST_DURATION_S = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_window_argument(parser)
    parser.epilog = "On a box, stop the service first. The exit status is 1 if there is a problem."


def run(arguments: argparse.Namespace) -> int:
    from signbox.daemon.bootstrap import open_main_loop
    from signbox.diagnostics.self_test import SelfTest

    with open_main_loop(arguments.window) as main_loop:
        self_test = SelfTest(main_loop)
        self_test.measure_timing()
        print(f"For {LIVE_TEST_DURATION_S} seconds: speak, and hold the button.", file=sys.stderr)
        self_test.show_results(LIVE_TEST_DURATION_S)
        results = self_test.get_results()
    print(*results, sep="\n")
    return int(any(result.is_problem for result in results))
