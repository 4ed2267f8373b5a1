"""Boot with an unrecoverable data partition, the button held and a framebuffer display."""

import pytest
from appliance_driver import (
    IDLE_TEXT,
    MICROPHONE_SETTING,
    ApplianceDriver,
    has_avatar_background,
    load_demo_wav,
)


@pytest.fixture(scope="module")
def corrupt_appliance(flash_card):
    card = flash_card({"signbox.toml": MICROPHONE_SETTING + b'display = "framebuffer"'})
    card.overwrite_data_partition()
    with ApplianceDriver(card, is_paused=True) as appliance:
        appliance.set_button(is_down=True)
        appliance.send_qmp("cont")
        appliance.wait_until_ready()
        yield appliance


def test_button_held_at_boot_starts_self_test(corrupt_appliance):
    corrupt_appliance.wait_for_text("through libgpiod", timeout_s=120)
    corrupt_appliance.set_button(is_down=False)
    for expected in ("cannot save new words", "32 bits", "release to caption"):
        corrupt_appliance.wait_for_text(expected)
    corrupt_appliance.tap_button()
    corrupt_appliance.wait_for_text(IDLE_TEXT)


def test_missing_data_partition_is_reported(corrupt_appliance):
    assert corrupt_appliance.run_shell("findmnt /var/lib/signbox || true") == ""
    corrupt_appliance.wait_for_status("The box cannot save new words")


def test_captioning_and_signing_work_without_data_partition(corrupt_appliance):
    corrupt_appliance.play_utterance(load_demo_wav("2-name.opus"))
    assert has_avatar_background(corrupt_appliance.wait_for_text("your name"))
    assert corrupt_appliance.get_service_property("NRestarts") == "0"
