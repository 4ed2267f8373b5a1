"""Detection and repair of corrupt models, with small fake models."""

import contextvars
import errno
import functools
import hashlib
import os
import shutil
import time

import pytest

from signbox.backends import registry
from signbox.backends.moonshine.model import MoonshineModel, fetch_model
from signbox.backends.whisper.language_id import fetch_whisper
from signbox.cli.main import main
from signbox.core import model_cache, paths
from signbox.core.errors import UserError
from signbox.daemon import model_repair as repair
from signbox.daemon import pipeline
from signbox.inference import model_files
from signbox.session import messages
from support.corruption import CORRUPTIONS, flip_bit

FILES = {"encoder.onnx": b"a graph", "gains.npy": b"some weights"}


def prepare_fake_model(*arguments):
    for name, data in FILES.items():
        (arguments[-1] / name).write_bytes(data)


def fail_to_download(*_):
    raise UserError("cannot download")


def read_files(directory):
    return {name: (directory / name).read_bytes() for name in FILES}


@pytest.fixture(autouse=True)
def fake_models(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("SIGNBOX_MODEL", "base")
    monkeypatch.setattr(os, "sync", lambda: None)
    monkeypatch.setattr(registry, "load_model", MoonshineModel)
    # Files here change within one tick of the file system's clock.
    monkeypatch.setattr(model_cache, "_verify_files", model_cache._verify_files.__wrapped__)
    for name in ("moonshine.conversion.prepare_model", "whisper.graph.prepare_whisper"):
        monkeypatch.setattr(f"signbox.backends.{name}", prepare_fake_model)


@pytest.fixture
def disable_downloads(monkeypatch):
    name = "signbox.backends.moonshine.conversion.prepare_model"
    return lambda: monkeypatch.setattr(name, fail_to_download)


@pytest.mark.parametrize("corruption", CORRUPTIONS)
@pytest.mark.parametrize("name", [*FILES, model_cache.MANIFEST_NAME])
def test_model_fetch_repairs_any_file_of_every_installed_model(capsys, name, corruption):
    directories = [fetch_model("base"), fetch_model("tiny"), fetch_whisper()]
    for directory in directories:
        CORRUPTIONS[corruption](directory / name)
    assert len(registry.find_model_problems()) == 2
    assert main(["model", "fetch"]) == 0
    assert capsys.readouterr().out == f"{directories[0]}\n"
    assert [read_files(directory) for directory in directories] == [FILES] * 3
    assert registry.find_model_problems() == {}


def test_verification_cache_is_invalidated_by_file_change(monkeypatch):
    monkeypatch.setattr(model_cache, "_verify_files", functools.cache(model_cache._verify_files))
    directory = fetch_model("base")
    assert model_cache.find_model(directory.name) == directory
    CORRUPTIONS["truncated"](directory / "gains.npy")
    with pytest.raises(UserError, match=r"gains\.npy is damaged"):
        model_cache.find_model(directory.name)


def test_every_flipped_bit_is_detected():
    directory = fetch_model("base")
    for path in directory.iterdir():
        for bit_index in range(path.stat().st_size * 8):
            flip_bit(path, bit_index)
            with pytest.raises(UserError):
                model_cache.find_model(directory.name)
            flip_bit(path, bit_index)


def test_failed_repair_reports_file_and_repairs_other_models(disable_downloads, capsys):
    path = fetch_model("base") / "gains.npy"
    flip_bit(path)
    disable_downloads()
    assert main(["model", "fetch"]) == 1
    assert f"signbox: {path} is damaged: cannot download\n" in capsys.readouterr().err
    assert list(registry.find_model_problems()) == [path.parent.name]


def test_fallback_order_is_tiny_model_then_cepstra(disable_downloads, caplog):
    base, tiny = fetch_model("base"), fetch_model("tiny")
    disable_downloads()
    flip_bit(base / "gains.npy")
    assert registry.load_best_model().name == "moonshine-tiny"
    flip_bit(tiny / "gains.npy")
    assert registry.load_best_model() is None
    assert caplog.text.count("gains.npy is damaged: cannot download;") == 2


def test_no_model_is_prepared_when_fetching_is_disabled():
    context = contextvars.Context()
    context.run(model_cache.may_fetch.set, False)
    assert context.run(registry.load_best_model) is None
    assert not paths.get_cache_directory().exists()


def test_corrupt_bundled_model_is_rebuilt_in_writable_cache(tmp_path, monkeypatch):
    name = fetch_model("base").name
    bundled = paths.get_cache_directory().rename(tmp_path / "shipped")
    monkeypatch.setenv("SIGNBOX_SHIPPED_CACHE", str(bundled))
    assert fetch_model("base") == bundled / "models" / name
    flip_bit(bundled / "models" / name / "gains.npy")
    assert fetch_model("base") == paths.get_cache_directory() / "models" / name


def test_interrupted_build_output_is_discarded():
    directory = fetch_model("base")
    directory.rename(directory.with_name(f".{directory.name}.partial"))
    assert list(fetch_model("base").parent.iterdir()) == [directory]


def test_unwritable_cache_is_reported(tmp_path):
    (tmp_path / "cache").touch()
    with pytest.raises(UserError, match="cannot write to the cache"):
        fetch_model("base")
    (fault,) = pipeline._list_disk_faults()
    assert fault.problem == "The cache cannot be written"


def test_enospc_is_reported_as_full_disk(monkeypatch):
    monkeypatch.setattr(paths, "probe_write_error", lambda _: OSError(errno.ENOSPC, "No space"))
    assert pipeline._list_disk_faults()[0] == messages.FULL_STORE


@pytest.mark.parametrize("corruption", CORRUPTIONS)
def test_corrupt_download_is_retried(tmp_path, monkeypatch, corruption):
    def download_file(*_, force_download, **__):
        if force_download:
            path.write_bytes(b"published")
        return path

    (path := tmp_path / "blob").write_bytes(b"published")
    CORRUPTIONS[corruption](path)
    monkeypatch.setattr(model_files, "hf_hub_download", download_file)
    files = {"model": hashlib.sha256(b"published").hexdigest()}
    pin = {"repository": "a/b", "revision": "0", "files": files}
    assert model_files.download_files(pin)["model"].read_bytes() == b"published"


def test_daemon_reports_corruption_during_background_repair(tmp_path, monkeypatch):
    fetch_whisper()
    path = fetch_model("base") / "gains.npy"
    os.mkfifo(fifo := tmp_path / "fifo")
    monkeypatch.setattr(repair, "_FETCH_COMMAND", ["sh", "-c", 'cat "$0" >"$1"', fifo, path])
    model_repair = repair.ModelRepair(blocking=False)
    assert model_repair.poll() == ()
    for _ in range(2):
        flip_bit(path)
        (fault,) = model_repair.poll()
        assert fault.remedy == f"{path} is damaged. It is being repaired."
        fifo.write_bytes(FILES[path.name])
        while model_repair._failure is None:
            time.sleep(0.01)
        assert model_repair.poll() == ()


def test_failed_repair_is_reported_and_not_retried(tmp_path, monkeypatch):
    fetch_whisper()
    shutil.rmtree(directory := fetch_model("base"))
    script = 'echo >>"$0"; echo "signbox: a problem: no network" >&2'
    monkeypatch.setattr(repair, "_FETCH_COMMAND", ["sh", "-c", script, tmp_path / "runs"])
    model_repair = repair.ModelRepair(blocking=True)
    for _ in range(2):
        (fault,) = model_repair.poll()
        assert fault.remedy == f"{directory} is missing. Repair failed: no network."
    assert (tmp_path / "runs").read_text() == "\n"
