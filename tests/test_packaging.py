"""The installed package, run in another directory with only its declared dependencies."""

import importlib.metadata
import json
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
SOURCES = ("appliance", "models", "signs", "pyproject.toml", "README.md", "LICENSE", ".gitignore")


def run_command(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, timeout=600, **options)


def check_output(*command, **options):
    result = run_command(*command, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def resolve_dependencies(requirements, extras=("",)):
    """Return the distribution names of `requirements` and their transitive dependencies."""
    names = set()
    for requirement in map(Requirement, requirements):
        if not requirement.marker or any(requirement.marker.evaluate({"extra": e}) for e in extras):
            names.add(canonicalize_name(requirement.name))
            names |= resolve_dependencies(
                importlib.metadata.requires(requirement.name) or (), ("", *requirement.extras)
            )
    return names


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    directory = tmp_path_factory.mktemp("repository")
    for name in SOURCES:
        if (ROOT / name).is_dir():
            shutil.copytree(
                ROOT / name, directory / name, ignore=shutil.ignore_patterns("__pycache__")
            )
        else:
            shutil.copy(ROOT / name, directory)
    author = ("-c", "user.name=Test", "-c", "user.email=test@example.org")
    for step in (["init"], ["add", "."], [*author, "commit", "--no-gpg-sign", "-m", "Test"]):
        check_output("git", *step, cwd=directory)
    return directory


@pytest.fixture(scope="module", params=["wheel", "git"])
def site_packages(request, repository, tmp_path_factory):
    """A directory with signbox installed by pip, and symlinks to its dependencies."""
    directory = tmp_path_factory.mktemp(request.param)
    source = f"git+{repository.as_uri()}"
    if request.param == "wheel":
        check_output(
            sys.executable, "-m", "build", "--no-isolation", "--outdir", directory, repository
        )
        (source,) = directory.glob("*-py3-none-any.whl")
    packages = directory / "packages"
    offline = ("--no-index", "--no-deps", "--no-build-isolation", "--no-compile")
    check_output(sys.executable, "-m", "pip", "install", *offline, "--target", packages, source)
    for distribution in map(
        importlib.metadata.distribution, resolve_dependencies(PROJECT["dependencies"])
    ):
        for top_level in {file.parts[0] for file in distribution.files} - {"..", "__pycache__"}:
            if not (packages / top_level).exists():
                (packages / top_level).symlink_to(distribution.locate_file(top_level))
    return packages


@pytest.fixture
def run_python(site_packages, tmp_path):
    environment = {**os.environ, "PYTHONPATH": str(site_packages), "SIGNBOX_STATE": str(tmp_path)}
    environment["NUMBA_DISABLE_JIT"] = "1"  # a new path would recompile every kernel
    return lambda *arguments: run_command(
        sys.executable, "-S", *arguments, cwd=tmp_path, env=environment
    )


def test_installed_cli_signs_and_lists_vocabulary(site_packages, run_python):
    sign_result = run_python(site_packages / "bin/signbox", "sign", "--json", "Thank you, Ana")
    assert sign_result.returncode == 0, sign_result.stderr
    assert [item["kind"] for item in json.loads(sign_result.stdout)["items"]] == ["sign", "spelled"]
    list_result = run_python(site_packages / "bin/signbox", "vocabulary", "list", "--json")
    assert "bonfire" in [
        json.loads(line)["word"].lower() for line in list_result.stdout.splitlines()
    ]


def test_package_includes_all_data_files(site_packages, repository):
    data = site_packages / "signbox/data"
    packaged = {str(path.relative_to(data)) for path in data.rglob("*") if path.is_file()}
    listing = check_output("git", "ls-files", "-z", "models", "signs", cwd=repository)
    assert packaged == set(listing.rstrip("\0").split("\0"))


def test_all_modules_import_without_extras(run_python):
    script = """
import importlib, pkgutil, signbox
for module in pkgutil.walk_packages(signbox.__path__, "signbox."):
    if module.name != "signbox.__main__":
        importlib.import_module(module.name)
"""
    result = run_python("-c", script)
    assert result.returncode == 0, result.stderr


def test_missing_extra_is_reported(site_packages, run_python):
    result = run_python(site_packages / "bin/signbox", "run", "--window")
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "[microphone] extra" in result.stderr
    script = """
import queue
from signbox.hardware.button import Button
with Button((events := queue.SimpleQueue()).put, 17):
    print(events.get().fault)
"""
    assert "[gpio] extra" in run_python("-c", script).stdout


def test_lock_file_pins_all_requirements():
    lines = (ROOT / "requirements.lock").read_text().splitlines()
    pins = [Requirement(line) for line in lines if not line.startswith("#")]
    extras = (line for extra in PROJECT["optional-dependencies"].values() for line in extra)
    for requirement in map(Requirement, (*PROJECT["dependencies"], *extras)):
        name = canonicalize_name(requirement.name)
        versions = [spec.version for pin in pins if pin.name == name for spec in pin.specifier]
        assert versions, f"{name} is not locked: see the top of requirements.lock"
        assert all(version in requirement.specifier for version in versions)
