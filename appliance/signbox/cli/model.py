"""`signbox model fetch`"""

import argparse
import sys

from signbox.core.errors import UserError
from signbox.core.memory_profile import MODEL_SIZES, select_model_size


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "action", choices=["fetch"], help="download the pinned models, or repair them"
    )
    parser.add_argument(
        "--size", choices=MODEL_SIZES, help="default: the largest that fits in memory"
    )


def run(arguments: argparse.Namespace) -> int:
    """Fetch the models of one size and print the speech model's path. Repair any others."""
    from signbox.backends.registry import list_fetchers
    from signbox.core.model_cache import is_installed
    from signbox.vision.model_files import fetch_face_models, get_face_models_name, has_lips_extra

    fetchers = list_fetchers(arguments.size or select_model_size())
    if has_lips_extra() and is_installed(get_face_models_name()):
        fetchers.append(fetch_face_models)
    exit_status = 0
    for fetch in fetchers:
        try:
            directory = fetch()
        except UserError as error:  # the remaining models may need no download
            print(f"signbox: {error}", file=sys.stderr)
            exit_status = 1
        else:
            if fetch is fetchers[0]:
                print(directory)
    return exit_status
