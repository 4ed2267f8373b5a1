"""Operating system configuration and service isolation."""

import re

from appliance_driver import SERVICE


def test_boot_has_no_failed_units(appliance):
    assert appliance.list_failed_units() == ""
    assert appliance.get_service_property("NRestarts") == "0"


def test_service_is_unprivileged_and_has_no_network(appliance):
    proc_path = f"/proc/{appliance.get_service_property('MainPID')}"
    assert appliance.run_shell(f"stat -c %U {proc_path}") == "signbox"
    assert appliance.run_shell(f"grep CapBnd {proc_path}/status").split()[1] == "0" * 16
    assert appliance.run_shell(f"readlink {proc_path}/ns/net") != appliance.run_shell(
        "readlink /proc/1/ns/net"
    )
    appliance.run_shell(f"systemd-analyze security --threshold=20 {SERVICE}")


def test_only_data_partition_is_writable(appliance):
    writable = appliance.run_shell(
        "findmnt --real --options rw --noheadings --list --output TARGET"
    )
    assert writable == "/var/lib/signbox"
    assert appliance.run_shell("mount -o remount,rw / 2>/dev/null || echo refused") == "refused"
    assert appliance.run_shell("find /run/log/journal -name system.journal")


def test_data_partition_fills_card(appliance):
    assert appliance.is_data_partition_grown()


def test_login_is_disabled(appliance):
    assert set(appliance.run_shell("cut -d: -f2 /etc/shadow").split()) <= {"*", "!", "!*"}
    assert (
        appliance.run_shell("cat /proc/net/tcp* /proc/net/udp* | grep -v local_address || true")
        == ""
    )


def test_keyboard_shortcuts_cannot_exit_or_reboot(appliance):
    appliance.run_shell("udevadm settle")
    before = (
        appliance.get_service_property("MainPID"),
        appliance.run_shell("cat /proc/sys/kernel/random/boot_id"),
    )
    chords = ["esc", "q", "ctrl c", "ctrl z", "alt f4", "ctrl alt f2", "ctrl alt f1", "alt sysrq b"]
    for chord in chords + ["ctrl alt delete"] * 9:  # systemd treats a burst of these specially
        keys = [{"type": "qcode", "data": key} for key in chord.split()]
        appliance.send_qmp("send-key", keys=keys, **{"hold-time": 20})
    appliance.run_shell("sleep 4")
    appliance.run_shell("journalctl --boot _PID=1 | grep -q ctrl-alt-del")  # confirms key delivery
    assert (
        appliance.get_service_property("MainPID"),
        appliance.run_shell("cat /proc/sys/kernel/random/boot_id"),
    ) == before
    assert "getty" not in appliance.run_shell("cat /proc/[0-9]*/comm 2>/dev/null || true")


def test_hardware_watchdog_is_armed(appliance):
    assert (
        appliance.run_shell("cd /sys/class/watchdog/watchdog0; cat state timeout") == "active\n14"
    )


def test_hung_service_is_restarted(appliance):
    hung_pid = appliance.get_service_property("MainPID")
    appliance.run_shell(f"kill -STOP {hung_pid}")
    appliance.wait_in_guest(f"[ ! -e /proc/{hung_pid} ]", timeout_s=40)
    appliance.wait_until_ready()
    assert "Watchdog timeout" in appliance.run_shell(f"journalctl --unit={SERVICE}")


def test_doctor_reports_every_component(appliance):
    appliance.run_shell(f"systemctl stop {SERVICE}")
    doctor = "setpriv --reuid=signbox --regid=signbox --init-groups signbox doctor"
    report = appliance.run_shell(f"{doctor} || true")  # exits nonzero: the loopback card is silent
    appliance.run_shell(f"systemctl --no-block start {SERVICE}")
    print(report)
    for line in (
        r"Microphone: Loopback",
        r"Sound: PROBLEM. .* muted",
        r"Button: GPIO17, through libgpiod",
        r"Screen: 800x480, KMSDRM",
        r"Power: under-voltage cannot be read",
        r"Recognition: .*\d+ ms from release to caption",
        r"Frames: .*ms each",
        r"Versions: signbox .*Python 3.13",
    ):
        assert re.search(f"^{line}", report, re.MULTILINE)
    assert appliance.list_compiled_files() == ""
