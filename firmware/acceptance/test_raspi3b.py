"""The card in QEMU's Pi 3, which has the real SD controller, GPIO lines and device tree."""

import numpy as np
from appliance_driver import ApplianceDriver
from qemu import PI_LCD

from signbox.screen import theme


def test_pi_3_boots_and_renders_to_16_bit_framebuffer(flash_card):
    with ApplianceDriver(flash_card({"signbox.toml": b'display = "framebuffer"'}), "raspi3b") as pi:
        pi.wait_until_ready()
        assert pi.run_shell("findmnt --noheadings --output SOURCE /").startswith("/dev/mmcblk")
        assert pi.list_failed_units() == ""
        assert pi.is_data_partition_grown()
        assert "signbox" in pi.run_shell("grep GPIO17 /sys/kernel/debug/gpio")
        pixels = np.asarray(pi.wait_for_text("no microphone"), int)  # raspi3b has no audio
        visible, padding = np.hsplit(pixels, PI_LCD["width"])
        assert np.abs(visible[0, -1] - theme.AVATAR_BACKGROUND).max() < 8
        assert not padding.any()
        assert pi.list_compiled_files() == ""
    assert pi.card.is_system_unmodified()
