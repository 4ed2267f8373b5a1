"""The SD card's boot configuration, much of which only a real Pi's firmware reads."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from signbox.settings import Settings, read_settings, read_toml

FIRMWARE = Path(__file__).parents[2] / "firmware"
IMAGE = FIRMWARE / "image"
COMMAND_LINE = (IMAGE / "boot/cmdline.txt").read_text()
SCRIPTS = sorted(
    path
    for path in FIRMWARE.rglob("*")
    if path.is_file() and path.read_bytes().startswith(b"#!/bin/sh")
)


def read_config_lines(path):
    return [line for line in path.read_text().splitlines() if line and not line.startswith("#")]


def parse_fstab():
    rows = (line.split() for line in read_config_lines(IMAGE / "root/etc/fstab"))
    return {row[1]: (row[0], row[3].split(","), row[5]) for row in rows}


def test_partuuids_match_image_layout():
    layout = (IMAGE / "genimage.cfg").read_text()
    signature = re.search(r"disk-signature = 0x(\w{8})", layout)[1]
    order = re.findall(r"^\tpartition (\w+)", layout, re.MULTILINE)
    partuuids = {label: f"PARTUUID={signature}-{order.index(label) + 1:02}" for label in order}
    assert (order[0], order[-1]) == ("boot", "data")  # only the last partition can grow
    assert f"root={partuuids['root']}" in COMMAND_LINE.split()
    for mount_point, label in {
        "/boot/firmware": "boot",
        "/": "root",
        "/var/lib/signbox": "data",
    }.items():
        assert parse_fstab()[mount_point][0] == partuuids[label]


def test_only_data_partition_is_writable_and_has_fsck():
    card_mounts = {
        mount_point: row for mount_point, row in parse_fstab().items() if row[0] != "tmpfs"
    }
    assert [mount_point for mount_point, row in card_mounts.items() if "ro" not in row[1]] == [
        "/var/lib/signbox"
    ]
    assert card_mounts["/var/lib/signbox"][2] == "2"
    assert {"ro", "rootwait", "fsck.repair=yes"} <= set(COMMAND_LINE.split())


def test_corrupt_partition_cannot_block_boot_or_open_shell():
    assert "nofail" in parse_fstab()["/boot/firmware"][1]
    assert "nofail" in parse_fstab()["/var/lib/signbox"][1]
    assert re.search(r"\bpanic=[1-9]", COMMAND_LINE)  # otherwise the initramfs opens a shell


def test_kernel_command_line_supports_every_model():
    assert len(COMMAND_LINE.splitlines()) == 1
    assert "cma=" not in COMMAND_LINE  # Debian warns that it can stop a Pi 4 from booting
    assert not re.search("debug|ttyS|ttyAMA", COMMAND_LINE)


def test_boot_config_references_installed_files():
    config = read_config_lines(IMAGE / "boot/config.txt")
    common_lines = set(config[: next(n for n, line in enumerate(config) if line.startswith("["))])
    assert {
        "arm_64bit=1",
        "upstream_kernel=1",
        "kernel=vmlinuz",
        "initramfs initrd.img",
    } <= common_lines
    for name in ("vmlinuz", "initrd.img"):
        assert f'"$boot/{name}"' in (IMAGE / "make-card").read_text()
    assert config[-1] == "[all]"  # so that a line added at the end applies to every model


def test_initramfs_has_sd_drivers_for_every_model():
    required = {"bcm2835", "sdhci-iproc", "fixed", "gpio-regulator", "ext4"}
    assert required <= set(read_config_lines(IMAGE / "base/etc/initramfs-tools/modules"))


def test_bundled_settings_list_every_default():
    path = FIRMWARE / "package/usr/lib/signbox/signbox.toml"
    assert set(read_toml(path)) == set(Settings.__struct_fields__)
    assert read_settings(path) == Settings()
    assert path.read_text().isascii()


@pytest.mark.skipif(not shutil.which("shellcheck"), reason="needs shellcheck")
def test_scripts_pass_shellcheck():
    assert FIRMWARE / "build" in SCRIPTS
    result = subprocess.run(["shellcheck", *SCRIPTS], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


def test_scripts_are_executable():
    assert [path for path in SCRIPTS if not path.stat().st_mode & 0o100] == []
