"""`signbox vocabulary`: make, check, sync, export, list, roll back or prune a site's words."""

import argparse
import json
import sys
from collections.abc import Callable
from pathlib import Path

from signbox.cli.options import open_progress_bar


def add_arguments(parser: argparse.ArgumentParser) -> None:
    subparsers = parser.add_subparsers(required=True, metavar="ACTION")

    def add_action(
        name: str, handler: Callable[[argparse.Namespace], None]
    ) -> argparse.ArgumentParser:
        subparser = subparsers.add_parser(name, help=handler.__doc__, description=handler.__doc__)
        subparser.set_defaults(act=handler)
        return subparser

    for name, handler in (
        ("new", _run_new),
        ("check", _run_check),
        ("sync", _run_sync),
        ("export", _run_export),
    ):
        add_action(name, handler).add_argument("directory", type=Path, metavar="DIR")
    list_parser = add_action("list", _run_list)
    list_parser.add_argument(
        "--json", action="store_true", help="print a line of JSON for each entry"
    )
    list_parser.add_argument("--site", action="store_true", help="leave out the factory's words")
    add_action("rollback", _run_rollback)
    forget_group = add_action("forget", _run_forget).add_mutually_exclusive_group(required=True)
    forget_group.add_argument("--speaker", metavar="NAME", help="all of this speaker's recordings")
    forget_group.add_argument("--clip", metavar="WORD", help="this clip or picture")


def run(arguments: argparse.Namespace) -> int:
    from signbox.vocabulary.validation_report import ValidationError

    try:
        arguments.act(arguments)
    except ValidationError as error:
        for line in error.errors:
            print(f"signbox: {line}", file=sys.stderr)
        return 1
    return 0


def _run_new(arguments: argparse.Namespace) -> None:
    """make an empty vocabulary folder, with a new key"""
    from signbox.vocabulary.export import create_empty_vocabulary

    create_empty_vocabulary(arguments.directory)
    print(f"Made {arguments.directory}. Its README.txt says what to do next.")


def _run_check(arguments: argparse.Namespace) -> None:
    """say what is wrong with a folder, and change nothing"""
    from signbox.maintenance.vocabulary_service import check_directory

    with open_progress_bar() as report_progress:
        manifest, warnings = check_directory(arguments.directory, report_progress)
    print(
        f"Ready to sync: {manifest.format_summary()}.",
        *(f"Advice: {line}" for line in warnings),
        sep="\n",
    )


def _run_sync(arguments: argparse.Namespace) -> None:
    """add a folder's words, recordings and clips to the box"""
    from signbox.maintenance.vocabulary_service import sync_vocabulary
    from signbox.vocabulary.formats.request_file import Request

    with open_progress_bar() as report_progress:
        report = sync_vocabulary(arguments.directory, report_progress)
    warnings = list(report.warnings)
    if report.request != Request():
        warnings.append("request.toml is acted on only by a running box, from a stick")
    lines = report.changes.format_lines() or ["Nothing changed."]
    print(*lines, *(f"Advice: {line}" for line in warnings), sep="\n")


def _run_export(arguments: argparse.Namespace) -> None:
    """copy the site's vocabulary to a new folder"""
    from signbox.vocabulary.export import export_vocabulary

    with open_progress_bar() as report_progress:
        manifest = export_vocabulary(arguments.directory, report_progress)
    print(f"Wrote {arguments.directory}: {manifest.format_summary()}.")


def _run_list(arguments: argparse.Namespace) -> None:
    """print the words that the box listens for"""
    from signbox.vocabulary.storage.store import load_installed_vocabulary

    vocabulary = load_installed_vocabulary()
    for line in vocabulary.integrity_errors:
        print(f"signbox: {line}", file=sys.stderr)
    for entry in vocabulary.entries:
        if entry.factory and arguments.site:
            continue
        site_recordings = [recording for recording in entry.recordings if not recording.factory]
        speakers = sorted({recording.speaker for recording in site_recordings if recording.speaker})
        clip = vocabulary.clips.get((entry.sign or entry.word).casefold())
        if arguments.json:
            fields = {"word": entry.word, "language": entry.language, "sign": entry.sign}
            media_fields = {
                "recordings": len(site_recordings),
                "speakers": speakers,
                "clip": clip and clip.name,
            }
            print(
                json.dumps(fields | media_fields | {"factory": entry.factory}, ensure_ascii=False)
            )
        else:
            source = (
                "factory"
                if entry.factory
                else f"recordings: {len(site_recordings)}"
                if site_recordings
                else "typed"
            )
            source += f" ({', '.join(speakers)})" if speakers else ""
            sign_label = clip.name if clip else entry.sign or ""
            print(f"{entry.word:24} {entry.language:4} {sign_label:18} {source}")


def _run_rollback(arguments: argparse.Namespace) -> None:
    """bring back the previous vocabulary; again, to undo that"""
    from signbox.maintenance.vocabulary_service import rollback_vocabulary

    print("The previous vocabulary is back.", *rollback_vocabulary().format_lines(), sep="\n")


def _run_forget(arguments: argparse.Namespace) -> None:
    """delete a speaker's recordings or a clip, from the kept version too"""
    from signbox.maintenance.vocabulary_service import delete_media
    from signbox.vocabulary.formats.request_file import DeletionRequest

    if arguments.clip is None:
        request = DeletionRequest(speakers=(arguments.speaker,))
    else:
        request = DeletionRequest(clips=(arguments.clip,))
    with open_progress_bar() as report_progress:
        deleted_count = delete_media(request, report_progress)
    print(f"Forgot {request}. Files deleted: {deleted_count}.")
