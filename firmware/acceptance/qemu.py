"""A QEMU virtual machine with control of power, screen, button, USB port and a root shell.

The card is the built image, unchanged. The shell exists only because the kernel's command line,
which QEMU supplies instead of the Pi's firmware, enables a debug shell on the serial port.
"""

import json
import re
import shlex
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

from disk_images import run_command
from PIL import Image

TIMEOUT_S = 1800  # host time, which is a poor measure of a busy emulator's progress
BUTTON_LINE = 2
# The guest's clock counts instructions, one per nanosecond, so that its watchdogs and audio
# stay synchronized with its programs regardless of host load.
COMMON_OPTIONS = "-accel tcg -icount shift=0 -display none -nic none -no-reboot"
MACHINE_OPTIONS = {
    "virt": "-M virt -cpu cortex-a53 -device virtio-gpu-pci,xres=800,yres=480 -device qemu-xhci "
    "-device usb-kbd -device i6300esb -device virtio-blk-pci,drive=card "
    "-device virtio-blk-pci,drive=transfer,serial=transfer",
    "raspi3b": "-M raspi3b -device sd-card,drive=card -serial null",
}
# QEMU's initial Pi framebuffer is 640x480, 16 bits. A smaller declared width adds row padding.
PI_LCD = {"reg": (0x3C100000, 1280 * 480), "width": (600,), "height": (480,), "stride": (1280,)}
PI_BUTTON_UP = f"writel 0x3f20001c {1 << 17}"  # GPSET0, since QEMU's Pi has no pull-ups
USB_STORAGE_DEVICE = "usb-storage,id=usb,drive=stick,port=2,removable=on"


def _format_usb_drive(volume, is_read_only):
    return f"if=none,id=stick,format=raw,file={volume},readonly={'on' if is_read_only else 'off'}"


def wait_until(condition, description, interval_s=2.0):
    deadline = time.monotonic() + TIMEOUT_S
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {description}"
        time.sleep(interval_s)
    return result


class VirtualMachine:
    def __init__(
        self,
        card,
        machine_type="virt",
        memory_mb=1024,
        *,
        snapshot=None,
        volume=None,
        is_paused=False,
        has_screen=True,
    ):
        self.card = card
        self._temp_directory = tempfile.TemporaryDirectory()
        self._directory = Path(self._temp_directory.name)
        self._transfer_disk = self._directory / "transfer"
        self._transfer_disk.write_bytes(bytes(4 << 20))
        self._is_shell_open = snapshot is not None
        port = "ttyAMA0" if machine_type == "virt" else "ttyS1"
        kernel_options = (
            f"{card.extract_boot_file('cmdline.txt').read_text().strip()} "
            f"systemd.debug_shell={port}"
        )
        if machine_type == "virt":
            kernel_options += " modules_load=i6300esb,snd_aloop"
            kernel_options += "" if has_screen else " video=Virtual-1:d"
            device_tree = self._build_virt_device_tree(memory_mb)
        else:
            # QEMU's Pi resets when the watchdog is armed.
            kernel_options += " systemd.watchdog_sec=0"
            kernel_options += " module_blacklist=vchiq"  # vchiq can crash without the Pi's firmware
            device_tree = self._build_pi_device_tree()
        channels = {name: f"unix:{self._directory}/{name},server=on,wait=off" for name in "mts"}
        command = [
            "qemu-system-aarch64",
            *f"{COMMON_OPTIONS} {MACHINE_OPTIONS[machine_type]} -m {memory_mb} -S".split(),
            *(
                "-kernel",
                card.extract_boot_file("vmlinuz"),
                "-initrd",
                card.extract_boot_file("initrd.img"),
            ),
            *("-dtb", device_tree, "-append", kernel_options),
            *("-drive", f"if=none,id=card,file={card.path}"),
            *("-drive", f"if=none,id=transfer,format=raw,readonly=on,file={self._transfer_disk}"),
            *("-qmp", channels["m"], "-qtest", channels["t"], "-qtest-log", "none"),
            *("-serial", channels["s"], *(["-loadvm", snapshot] if snapshot else [])),
        ]
        if volume:
            command += [
                "-drive",
                _format_usb_drive(volume, is_read_only=True),
                "-device",
                USB_STORAGE_DEVICE,
            ]
        self._process = subprocess.Popen(command, stdin=subprocess.DEVNULL)
        self._monitor, self._qtest = (self._connect(name).makefile("rw") for name in "mt")
        self._serial = self._connect("s")
        self._monitor.readline()
        self.send_qmp("qmp_capabilities")
        if machine_type == "virt":
            self.set_button(is_down=False)
        else:
            self._send_qtest(PI_BUTTON_UP)
        if not is_paused:
            self.send_qmp("cont")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.cut_power()

    def cut_power(self):
        self._process.kill()
        self._process.wait()
        self._temp_directory.cleanup()

    def send_qmp(self, name, **arguments):
        print(json.dumps({"execute": name, "arguments": arguments}), file=self._monitor, flush=True)
        while "event" in (reply := json.loads(self._monitor.readline())):
            pass
        assert "return" in reply, reply
        return reply["return"]

    def run_shell(self, script):
        """Run `script` as root, assert exit status 0, and return its output."""
        if not self._is_shell_open:
            self._open_shell()
        self._serial.sendall(f"sh -ec {shlex.quote(script)} </dev/null; echo @$?@\n".encode())
        output, status = self._read_until(r"(?s)\A(.*)@(\d+)@\n").groups()
        assert status == "0", f"{script}\n{output}"
        return output.strip()

    def write_guest_file(self, data, path):
        """Write `data` to `path` in the guest."""
        with self._transfer_disk.open("r+b") as disk:
            disk.write(data)
        disk = "/dev/disk/by-id/virtio-transfer"
        self.run_shell(f"dd if={disk} of={path} iflag=direct bs=1M status=none")
        self.run_shell(f"truncate -s {len(data)} {path}")

    def capture_screen(self):
        self.send_qmp("screendump", filename=str(self._directory / "screen.ppm"))
        return Image.open(self._directory / "screen.ppm").copy()

    def set_button(self, *, is_down):
        devices = self.send_qmp("qom-list", path="/machine/unattached")
        name = next(device["name"] for device in devices if "pl061" in device["type"])
        line = f"/machine/unattached/{name} unnamed-gpio-in {BUTTON_LINE}"
        self._send_qtest(f"set_irq_in {line} {int(not is_down)}")

    def plug_volume(self, volume, is_read_only=False):
        assert self._send_hmp(f"drive_add 0 {_format_usb_drive(volume, is_read_only)}") == "OK"
        assert self._send_hmp(f"device_add {USB_STORAGE_DEVICE}") == ""

    def unplug_volume(self):
        self.send_qmp("device_del", id="usb")
        wait_until(
            lambda: "stick" not in self._get_drive_stats(),
            "the USB drive's removal",
            interval_s=0.2,
        )

    def get_card_write_count(self):
        return self._get_drive_stats()["card"]["wr_operations"]

    def limit_card_writes(self, writes_per_s):
        unlimited = dict.fromkeys(("bps", "bps_rd", "bps_wr", "iops", "iops_rd"), 0)
        self.send_qmp("block_set_io_throttle", device="card", iops_wr=writes_per_s, **unlimited)

    def save_snapshot(self, snapshot):
        assert self._send_hmp(f"savevm {snapshot}") == ""

    def _send_qtest(self, line):
        print(line, file=self._qtest, flush=True)
        assert self._qtest.readline() == "OK\n"

    def _send_hmp(self, line):
        return self.send_qmp("human-monitor-command", **{"command-line": line}).strip()

    def _get_drive_stats(self):
        return {drive["device"]: drive["stats"] for drive in self.send_qmp("query-blockstats")}

    def _build_virt_device_tree(self, memory_mb):
        """Return virt's device tree, with one GPIO line named as on a Pi."""
        device_tree = self._directory / "virt.dtb"
        machine = f"-M virt,dumpdtb={device_tree} -cpu cortex-a53 -m {memory_mb} {COMMON_OPTIONS}"
        run_command("qemu-system-aarch64", *machine.split())
        names = [""] * BUTTON_LINE + ["GPIO17"]
        run_command("fdtput", "-ts", device_tree, "/pl061@9030000", "gpio-line-names", *names)
        return device_tree

    def _build_pi_device_tree(self):
        """Return the card's device tree, with a framebuffer node like the Pi firmware's."""
        device_tree = shutil.copy(
            self.card.extract_boot_file("bcm2837-rpi-3-b.dtb"), self._directory
        )
        node = "/framebuffer"
        run_command("fdtput", "--create", device_tree, node)
        run_command("fdtput", "-ts", device_tree, node, "compatible", "simple-framebuffer")
        run_command("fdtput", "-ts", device_tree, node, "format", "r5g6b5")
        for name, cells in PI_LCD.items():
            run_command("fdtput", "-tu", device_tree, node, name, *map(str, cells))
        return device_tree

    def _connect(self, name):
        channel = socket.socket(socket.AF_UNIX)
        while channel.connect_ex(str(self._directory / name)):
            assert self._process.poll() is None, "QEMU did not start"
            time.sleep(0.1)
        return channel

    def _open_shell(self):
        self._read_until(r"signbox:/# ")
        self._serial.sendall(b"stty -echo; exec env PS1= PS2= SYSTEMD_PAGER= TERM=dumb sh\n")
        self._serial.sendall(b"echo @$((6 * 7))@\n")
        self._read_until(r"@42@\n")
        self._is_shell_open = True

    def _read_until(self, pattern):
        self._serial.settimeout(TIMEOUT_S)
        received = b""
        while not (match := re.search(pattern, received.decode(errors="replace"))):
            block = self._serial.recv(65536)
            assert block, "QEMU exited"
            received += block.replace(b"\r", b"")
        return match
