"""Fixtures for testing the built image and package under emulation. See docs/image.md."""

import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parent))

from appliance_driver import SITE_KEY
from disk_images import Card


def pytest_addoption(parser):
    parser.addoption("--build", type=Path, default="build", help="firmware/build's output")


@pytest.fixture(scope="session")
def build_directory(request):
    directory = request.config.getoption("--build").resolve()
    if not (directory / "signbox.img").exists():
        pytest.exit(f"{directory} has no signbox.img: run firmware/build first")
    return directory


@pytest.fixture(scope="session")
def flash_card(build_directory, tmp_path_factory):
    """A factory for card images with the site key and `boot_files` on the boot partition."""
    cards = []

    def flash_card(boot_files=None):
        files = {"signbox.key": SITE_KEY, **(boot_files or {})}
        cards.append(Card(build_directory / "signbox.img", tmp_path_factory.mktemp("card"), files))
        return cards[-1]

    yield flash_card
    for card in cards:
        card.discard()
