"""`signbox run`: the daemon."""

import argparse
from typing import TYPE_CHECKING

from signbox.cli.options import add_window_argument

if TYPE_CHECKING:
    from signbox.daemon.main_loop import MainLoop


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_window_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    from signbox.daemon.bootstrap import run_daemon

    return run_daemon(arguments.window, run_self_test)


def run_self_test(main_loop: "MainLoop") -> None:
    from signbox.diagnostics.self_test import SelfTest  # slow to import

    SelfTest(main_loop).run_on_screen()
