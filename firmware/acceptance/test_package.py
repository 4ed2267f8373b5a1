"""The .deb in an arm64 root, under user-mode emulation and without systemd running."""

import json
import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from disk_images import run_command

FIRMWARE = Path(__file__).parents[1]
RESULTS_SCRIPT = Path(__file__).with_name("golden_outputs.py")
OBSOLETE_MODEL = "usr/lib/signbox/cache/models/obsolete"

LIFECYCLE_SCRIPT = """
snapshot() { find /etc /usr /boot -xdev | sort; }
as_service() { setpriv --reuid=signbox --regid=signbox --init-groups "$@"; }
python="env XDG_CACHE_HOME=/var/lib/signbox/cache SIGNBOX_SHIPPED_CACHE=/usr/lib/signbox/cache
    NUMBA_CACHE_DIR=/usr/lib/signbox/kernels NUMBA_CPU_NAME=generic /usr/lib/signbox/bin/python"
snapshot >/tmp/before

dpkg --install /mnt/older.deb
systemctl is-enabled signbox.service signbox-backup.socket
cmp /boot/firmware/signbox.toml /usr/lib/signbox/signbox.toml
echo "rotation = 90" >/boot/firmware/signbox.toml
cp -r /mnt/state /var/lib/signbox/
chown -R signbox: /var/lib/signbox/state
test -e /usr/lib/signbox/cache/models/obsolete

dpkg --install /mnt/signbox.deb >/mnt/upgrade
systemctl is-enabled signbox.service signbox-backup.socket
as_service signbox vocabulary list --json >/mnt/words
ls /usr/lib/signbox/cache/models >/mnt/models
as_service $python - </mnt/test_golden.py >/mnt/golden
as_service $python - </mnt/golden_outputs.py >/mnt/results

dpkg --purge signbox
diff -r /mnt/state /var/lib/signbox/state
ls /var/lib/signbox >/mnt/retained
cat /boot/firmware/signbox.toml >>/mnt/retained
snapshot | diff /tmp/before - | grep '^[<>]' >/mnt/leftovers
"""


def make_older_package(tree, package):
    """Build version 0 of the package, with a model that the current version does not have."""
    for file in (OBSOLETE_MODEL, "usr/lib/signbox/kernels/obsolete"):
        (tree / file).parent.mkdir(parents=True)
        (tree / file).touch()
    run_command(FIRMWARE / "make-package", tree, package)
    control = tree / "DEBIAN/control"
    control.write_text(re.sub("Version: .*", "Version: 0", control.read_text()))
    run_command("dpkg-deb", "--build", tree, package)


@pytest.fixture(scope="module")
def output_directory(build_directory, tmp_path_factory):
    """The directory with the output files of `LIFECYCLE_SCRIPT`."""
    shared = tmp_path_factory.mktemp("shared")
    make_older_package(tmp_path_factory.mktemp("older"), shared / "older.deb")
    for file in (
        build_directory / "signbox.deb",
        FIRMWARE.parent / "tests/frontend/test_golden.py",
        RESULTS_SCRIPT,
    ):
        shutil.copy(file, shared)
    shutil.copytree(FIRMWARE.parent / "tests/vocabulary/store-version-1", shared / "state")
    run_command(
        FIRMWARE / "arm64",
        FIRMWARE / "in-root",
        build_directory / "stages/base",
        shared,
        "sh",
        "-ec",
        LIFECYCLE_SCRIPT,
    )
    (shared / "signbox.deb").unlink()
    return shared


@pytest.fixture(scope="module")
def arm_results(output_directory):
    results = json.loads((output_directory / "results").read_text().splitlines()[-1])
    assert results["processor"] == "aarch64"
    return results


@pytest.fixture(scope="module")
def host_results(build_directory):
    """The host's results, from the same application and models as in the package."""
    stages = build_directory / "stages"
    environment = {
        **os.environ,
        "PYTHONPATH": stages / "application/usr/lib/signbox/lib/python3.13/site-packages",
        "XDG_CACHE_HOME": stages / "caches",
        "NUMBA_CACHE_DIR": stages / "caches/native-kernels",
    }
    return json.loads(
        run_command(stages / "native/bin/python", RESULTS_SCRIPT, env=environment).splitlines()[-1]
    )


def test_upgrade_keeps_vocabulary_and_removes_obsolete_files(output_directory):
    assert re.search(r"Unpacking signbox .* over \(0\)", (output_directory / "upgrade").read_text())
    assert "Why not?" in (output_directory / "words").read_text()
    models = (output_directory / "models").read_text()
    assert "moonshine" in models
    assert "obsolete" not in models


def test_purge_leaves_only_site_data(output_directory):
    assert (output_directory / "retained").read_text() == "state\nrotation = 90\n"
    leftovers = set((output_directory / "leftovers").read_text().splitlines())
    account_backups = {f"> /etc/{name}-" for name in ("passwd", "group", "shadow", "gshadow")}
    assert leftovers - account_backups == {"> /boot/firmware/signbox.toml"}


def test_front_end_is_bit_exact_on_arm(output_directory):
    assert (output_directory / "golden").read_text() == "The front end gives the expected bits.\n"


def test_dtw_distances_match_host(arm_results, host_results):
    np.testing.assert_allclose(arm_results["distances"], host_results["distances"], rtol=1e-4)


def test_captions_match_host(arm_results, host_results):
    print(*arm_results["captions"], sep="\n")
    assert all(arm_results["captions"])
    assert arm_results["captions"] == host_results["captions"]


def test_whisper_identifies_language(arm_results):
    assert arm_results["language"] == "en"


def test_encoder_matmuls_use_int8(arm_results):
    weights = arm_results["weights"]
    print(weights)
    assert weights["DynamicQuantizeMatMul int8"] > 0.95 * sum(weights.values())


def test_mouth_shape_matches_host(arm_results, host_results):
    if host_results["mouth"] is None:
        pytest.skip("built without --lips")
    np.testing.assert_allclose(arm_results["mouth"], host_results["mouth"], atol=0.01)
