"""Kill store updates at random times; verify that the store is intact in its old or new state.

PYTHONPATH=tests python tools/kill_syncs.py [--kills N] [--seed N]

Most kills target a forked process that skips decoding and compilation, so that they interrupt the
store's writes. Every hundredth kill targets the real `signbox vocabulary sync` command.
"""

import argparse
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from unittest import mock

from tqdm import tqdm

from signbox.backends.registry import load_best_model
from signbox.maintenance import vocabulary_service
from signbox.maintenance.sandbox.client import SandboxClient
from signbox.recognition.recognizer import Recognizer
from signbox.vocabulary.formats.request_file import DeletionRequest
from signbox.vocabulary.formats.row_parser import Row
from signbox.vocabulary.model import Vocabulary
from signbox.vocabulary.storage import store
from signbox.vocabulary.storage.manifest import Manifest
from support.vocabulary_builders import sync_unvalidated, synthesize_wav, write_directory

WORDS = ["insulin", "warfarin", "mortgage", "overdraft", "postcode", "referral", "pension"]
SPEAKERS = ["Asha", "Ben", "Zoë"]
COMMAND_INTERVAL = 100


def make_random_volume(directory: Path, rng: random.Random) -> Path:
    shutil.rmtree(directory, ignore_errors=True)
    retained, removed, *others = rng.sample(WORDS, rng.randint(2, 5))
    files = {
        f"recordings/{word}/{rng.choice(SPEAKERS)}/1.wav": synthesize_wav(word, rng.randrange(4))
        for word in (retained, *others)
    }
    files["settings.toml"] = f"signing_speed = {rng.uniform(0.5, 2)}"
    return write_directory(
        directory, "\n".join(["word,remove", f"{removed},yes", retained, *others]), files
    )


def choose_random_change(volume: Path, rng: random.Random) -> tuple[str, Callable[[], object]]:
    word, speakers = rng.choice(WORDS), store.read_current().manifest.list_speakers()
    recordings = [synthesize_wav(word, rng.randrange(4))]
    changes = [("sync", partial(sync_unvalidated, volume))] * 4
    changes += [
        (
            "enroll",
            partial(
                vocabulary_service.add_recordings,
                Row(word),
                "Ben",
                recordings,
                is_continuation=False,
            ),
        )
    ]
    if speakers:
        deletion = DeletionRequest((rng.choice(speakers),))
        changes += [
            ("forget", partial(vocabulary_service.delete_media, deletion, prune=lambda *_: None))
        ]
        changes += [("rollback", vocabulary_service.rollback_vocabulary)]
    return rng.choice(changes)


def read_both_versions() -> list[Manifest | None]:
    """Return the current and previous manifests, after verifying every file in both."""
    head = store.read_head()
    versions = [None if n is None else store.read_version(n) for n in (head.current, head.previous)]
    assert versions[0] is not None
    assert not any(version.integrity_errors for version in versions if version)
    return [version and version.manifest for version in versions]


def run_on_store_copy(
    change: Callable[[], object], state_directory: Path
) -> tuple[list[Manifest | None], float]:
    """Apply `change` to a copy of the store. Return both manifests and the duration in seconds."""
    copy_directory = state_directory.with_name("state-copy")
    shutil.rmtree(copy_directory, ignore_errors=True)
    shutil.copytree(state_directory, copy_directory)
    with mock.patch.dict(os.environ, SIGNBOX_STATE=str(copy_directory)):
        start_s = time.monotonic()
        change()
        duration_s = time.monotonic() - start_s
        return read_both_versions(), duration_s


def run_and_kill(change: Callable[[], object], delay_s: float) -> bool:
    if not (pid := os.fork()):
        try:
            change()
            os._exit(0)
        finally:
            os._exit(1)
    time.sleep(delay_s)
    os.kill(pid, signal.SIGKILL)
    exit_code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    assert exit_code in (0, -signal.SIGKILL), f"change() failed with exit code {exit_code}"
    return bool(exit_code)


def execute_command(command: list[str]) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    os.execv(command[0], command)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    rng, outcomes = random.Random(arguments.seed), Counter[tuple[str, str]]()
    with (
        tempfile.TemporaryDirectory() as temporary_directory,
        mock.patch.object(SandboxClient, "decode", return_value=None),
        mock.patch.object(store, "load_factory_vocabulary", Vocabulary),
        tqdm(total=arguments.kills, disable=None) as progress_bar,
    ):
        state_directory = write_directory(Path(temporary_directory, "state"))
        os.environ["SIGNBOX_STATE"] = str(state_directory)
        while outcomes.total() < arguments.kills:
            volume = make_random_volume(Path(temporary_directory, "stick"), rng)
            name, change = choose_random_change(volume, rng)
            dry_run = change
            if outcomes.total() % COMMAND_INTERVAL == COMMAND_INTERVAL - 1:
                command = [sys.executable, "-m", "signbox", "vocabulary", "sync", str(volume)]
                name, change = "command", partial(execute_command, command)
                dry_run = partial(subprocess.run, command, check=True, capture_output=True)
            old = read_both_versions()
            new, duration_s = run_on_store_copy(dry_run, state_directory)
            is_killed = run_and_kill(change, rng.uniform(0, duration_s))
            actual = read_both_versions()
            assert actual == new or (is_killed and actual == old), (
                f"{name} left an inconsistent store"
            )
            if name == "command":
                Recognizer(store.load_installed_vocabulary(), load_best_model())
            if is_killed:  # ignore changes that finished before the kill
                outcomes[name, "old" if actual == old else "new"] += 1
                progress_bar.update()
    for (name, outcome), count in sorted(outcomes.items()):
        print(f"{name:9} left the {outcome} versions {count:4} times")
    print(f"{outcomes.total()} kills, each leaving both versions whole")


if __name__ == "__main__":
    main()
