"""The systemd units, validated with systemd-analyze."""

import shutil
import subprocess
from pathlib import Path

import pytest

PROJECT = Path(__file__).parents[2]
UNITS = sorted((PROJECT / "systemd").iterdir())
SERVICE = PROJECT / "systemd/signbox.service"

pytestmark = pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")


def get_unit_values(key):
    lines = SERVICE.read_text().splitlines()
    return " ".join(line.split("=", 1)[1] for line in lines if line.startswith(f"{key}="))


@pytest.fixture
def root(tmp_path):
    """A root directory with the units and the programs that the package and image install."""
    for directory in ("firmware/package/usr", "firmware/image/root/usr"):
        shutil.copytree(PROJECT / directory, tmp_path / "usr", dirs_exist_ok=True)
    shutil.copy(shutil.which("true"), tmp_path / "usr/bin/python3")
    shutil.copytree(PROJECT / "systemd", tmp_path / "usr/lib/systemd/system")
    return tmp_path


def verify_unit(root, name):
    command = ["systemd-analyze", "verify", "--recursive-errors=no", f"--root={root}", name]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize("unit", UNITS, ids=lambda unit: unit.name)
def test_unit_is_valid(root, unit):
    result = verify_unit(root, unit.name.replace("@", "@sda1"))
    assert (result.returncode, result.stderr) == (0, "")


def test_verify_detects_misspelled_key(root):
    unit = root / "usr/lib/systemd/system/signbox.service"
    unit.write_text(unit.read_text().replace("WatchdogSec", "WatchDogSec"))
    result = verify_unit(root, unit.name)
    assert result.returncode != 0
    assert "WatchDogSec" in result.stderr


def test_exposure_is_at_most_two():
    command = ["systemd-analyze", "security", "--offline=true", "--threshold=20", SERVICE]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


def test_hung_or_crashed_service_is_always_restarted():
    assert get_unit_values("Type") == "notify"
    assert 0 < int(get_unit_values("WatchdogSec")) <= 60
    assert (get_unit_values("Restart"), get_unit_values("StartLimitIntervalSec")) == ("always", "0")


def test_core_dumps_and_swap_are_disabled():
    assert (get_unit_values("LimitCORE"), get_unit_values("MemorySwapMax")) == ("0", "0")


@pytest.mark.parametrize(("devices", "module"), [("char-alsa", "snd"), ("char-drm", "drm")])
def test_hotplugged_device_is_allowed(devices, module):
    assert devices in get_unit_values("DeviceAllow")
    assert f"modprobe@{module}.service" in get_unit_values("Wants")
    assert f"modprobe@{module}.service" in get_unit_values("After")
