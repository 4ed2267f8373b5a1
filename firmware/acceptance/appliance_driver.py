"""A driver for clerk and technician actions on a running appliance."""

import io
import os
import re
import subprocess
import wave
from contextlib import contextmanager

import numpy as np
from disk_images import CARD_BYTES
from PIL import ImageOps
from qemu import VirtualMachine

from signbox.audio.files import read_samples
from signbox.diagnostics.demo import SPEECH_DIRECTORY
from signbox.screen import theme

SERVICE = "signbox.service"
SITE_KEY = b"the front desk"
IDLE_TEXT = "ask for an interpreter"
CONNECTOR_STATUS = "/sys/class/drm/card0-Virtual-1/status"
# Open the sound card directly, as on a Pi. ALSA's default device would share it through dsnoop.
MICROPHONE_SETTING = b'microphone = "hw:0,0"\n'


def load_demo_wav(name):
    """Return the demo sentence `name` as WAV data."""
    samples, rate_hz = read_samples(SPEECH_DIRECTORY / name)
    wav = io.BytesIO()
    with wave.open(wav, "wb") as file:
        file.setparams((1, 2, rate_hz, 0, "NONE", ""))
        file.writeframes((samples * 16000).astype("<i2").tobytes())
    return wav.getvalue()


def has_avatar_background(image):
    """Return whether `image` shows the avatar's background, within 16-bit colour rounding."""
    is_background = np.abs(np.asarray(image, int) - theme.AVATAR_BACKGROUND).max(axis=2) < 8
    return is_background.mean() > 0.05


def recognize_text(image):
    """Return the lowercase words in `image`, from OCR of the image and of its inverse."""
    gray = image.convert("HSV").getchannel("V")
    pages = io.BytesIO()
    gray.save(pages, "tiff", save_all=True, append_images=[ImageOps.invert(gray)])
    text = subprocess.check_output(
        ["tesseract", "-", "-", "--psm", "11"],
        input=pages.getvalue(),
        stderr=subprocess.DEVNULL,
        env={**os.environ, "OMP_THREAD_LIMIT": "1"},
    )
    return " ".join(re.findall(r"\w+", text.decode().lower()))


class ApplianceDriver(VirtualMachine):
    def get_service_property(self, name):
        return self.run_shell(f"systemctl show --value --property={name} {SERVICE}")

    def wait_until_ready(self):
        self.wait_in_guest(f"systemctl --quiet is-active {SERVICE}")

    def wait_in_guest(self, condition, timeout_s=300):
        """Poll shell `condition` on the guest's clock. On timeout, print the journal and fail."""
        self.run_shell(
            f"for second in $(seq {timeout_s}); do if {condition}; then exit; fi; sleep 1; done; "
            "journalctl --boot --lines=40; exit 1"
        )

    def wait_until_cpu_idle(self):
        """Wait for a second in which the processor is mostly idle."""
        idle = "$(head -1 /proc/stat | cut -d' ' -f6)"  # in hundredths of a second
        self.wait_in_guest(f"before={idle}; sleep 1; [ $(({idle} - before)) -gt 60 ]")

    def wait_for_status(self, prefix):
        status = f"systemctl show --value --property=StatusText {SERVICE}"
        self.wait_in_guest(f"{status} | grep -q '^{prefix}'", timeout_s=60)

    def wait_for_text(self, expected, timeout_s=60):
        """Wait until OCR finds `expected` on screen. Save the screenshot next to the card image."""
        image, texts = None, []
        for _ in range(timeout_s):
            if image != (image := self.capture_screen()):
                image.save(self.card.directory / f"{expected}.png")
                texts.append(recognize_text(image))
                if expected in texts[-1]:
                    return image
            self.run_shell("sleep 1")
        journal = self.run_shell(f"journalctl --unit={SERVICE} --lines=30")
        raise AssertionError(f"no {expected!r} in {texts}\n{journal}")

    def play_utterance(self, wav, background_command="true"):
        """Hold the button while playing `wav` into the loopback card used as the microphone."""
        self.write_guest_file(wav, "/run/speech.wav")
        play_command = "aplay --quiet --device=plughw:Loopback,1 /run/speech.wav"
        with self._keep_cpu_busy():
            self.set_button(is_down=True)
            self.run_shell(f"sleep 0.3; ({background_command}) & {play_command}; sleep 0.3")
            self.set_button(is_down=False)

    def tap_button(self):
        with self._keep_cpu_busy():
            self.set_button(is_down=True)
            self.run_shell("sleep 0.05")
            self.set_button(is_down=False)

    def list_compiled_files(self):
        """List the kernels and models in the writable cache, where the package installs none."""
        return self.run_shell("find /var/lib/signbox -path '*/kernels/*' -o -path '*/models/*'")

    def list_failed_units(self):
        return self.run_shell("systemctl is-system-running --wait --quiet || systemctl --failed")

    def is_data_partition_grown(self):
        size = int(self.run_shell("findmnt --bytes --noheadings --output SIZE /var/lib/signbox"))
        return size > 0.95 * (CARD_BYTES - self.card.data_offset)

    def run_as_service(self, script):
        """Run `script` as the service's user, in the service's mount namespace."""
        self.write_guest_file(script.encode(), "/run/script")
        enter = f"nsenter --mount --target {self.get_service_property('MainPID')}"
        user = "setpriv --reuid=signbox --regid=signbox --init-groups"
        return self.run_shell(f"{enter} {user} sh -e /run/script")

    def insert_volume(self, volume, is_read_only=False):
        """Plug in `volume`, and return its mount point once it is mounted or rejected."""
        self.plug_volume(volume, is_read_only)
        self.wait_in_guest("systemctl --quiet is-active 'signbox-stick@*'", timeout_s=60)
        return self.run_shell("echo /run/signbox-sticks/*")

    def remove_volume(self):
        self.unplug_volume()
        self.wait_in_guest('[ -z "$(find /run/signbox-sticks -mindepth 1 -maxdepth 1)" ]', 30)

    @contextmanager
    def _keep_cpu_busy(self):
        """Load the guest CPU: an idle guest uses the host's clock, whose stalls break a press."""
        self.wait_until_cpu_idle()
        load_pid = self.run_shell("chrt --idle 0 md5sum /dev/zero >/dev/null & echo $!; sleep 0.6")
        yield
        self.run_shell(f"sleep 0.6; kill {load_pid}")
