"""Power loss (QEMU is killed) throughout the first boot and a sync, on a 512 MB appliance.

An emulated boot takes minutes, so after each power cut the VM resumes from a recent snapshot. The
card is checked after every cut, and is booted from the state after one cut of each series.
"""

import shutil
import time
from types import SimpleNamespace

import pytest
from appliance_driver import CONNECTOR_STATUS, SITE_KEY, ApplianceDriver
from disk_images import CARD_BYTES, make_vocabulary_volume, run_command
from qemu import wait_until

from signbox.vocabulary.storage import store

MIN_CUT_COUNT = 20
MEMORY_MB = 448  # a Zero 2 W's RAM minus the GPU's reservation
WRITES_PER_S = 10  # slow enough to cut power between two writes
MAX_REPLAY_S = 4
OLD_WORDS, NEW_WORDS = {"Abernethy"}, {"Abernethy", "Bexley", "Cholmondeley"}
SETTINGS = "# Saved by Notepad\r\nrotation = 45\r\n".encode("utf-8-sig")


def cut_power_until(is_done, card, volume=None):
    """Cut power after successive writes until `is_done`, and return the cut count.

    `card` is left in its state after the last cut for which `is_done` was false.
    """
    previous_card, write_count, cut_count = card.directory / "unfinished.qcow2", 0, 0
    while True:
        cut_count += 1
        with ApplianceDriver(
            card, memory_mb=MEMORY_MB, snapshot="live", volume=volume, is_paused=True
        ) as appliance:
            appliance.limit_card_writes(WRITES_PER_S)
            appliance.send_qmp("cont")
            start_s = time.monotonic()
            wait_until(
                lambda previous=write_count: appliance.get_card_write_count() > previous,
                "a write",
                interval_s=0.05,
            )
            write_count = appliance.get_card_write_count()
            if time.monotonic() - start_s > MAX_REPLAY_S:
                appliance.save_snapshot("live")
                write_count = 0
        assert card.is_system_unmodified()
        if is_done(card.extract_data_partition()):
            previous_card.replace(card.path)
            print(f"The power was cut {cut_count} times.")
            return cut_count
        shutil.copy(card.path, previous_card)


def is_grown(card, partition):
    header = run_command("dumpe2fs", "-h", partition)
    block_count = int(header.split("Block count:")[1].split()[0])
    print("blocks in the data partition:", block_count)
    return block_count * 4096 == CARD_BYTES - card.data_offset


def read_stored_words(partition, directory):
    """Return the site's words from `partition`, asserting that the store has no corruption."""
    shutil.rmtree(directory / "state", ignore_errors=True)
    run_command("debugfs", "-R", f"rdump /state {directory}", partition)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SIGNBOX_STATE", str(directory / "state"))
        vocabulary = store.load_installed_vocabulary()
    assert not vocabulary.integrity_errors
    return {entry.word for entry in vocabulary.entries if not entry.factory}


@pytest.fixture(scope="module")
def card(flash_card):
    return flash_card({"signbox.toml": SETTINGS})


@pytest.fixture(scope="module")
def first_boot_cut_count(card):
    with ApplianceDriver(card, memory_mb=MEMORY_MB) as appliance:
        appliance.limit_card_writes(WRITES_PER_S)
        wait_until(appliance.get_card_write_count, "the first write", interval_s=0.1)
        appliance.save_snapshot("live")
    return cut_power_until(lambda partition: is_grown(card, partition), card)


def try_wait(wait, *arguments, **options):
    try:
        wait(*arguments, **options)
    except AssertionError as error:
        print(error)
        return False
    return True


@pytest.fixture(scope="module")
def restart(card, first_boot_cut_count, tmp_path_factory):
    """Observations of one restart with a USB volume attached and no screen.

    It ends with a power cut, and a snapshot in which `new_volume` has just been plugged in.
    """
    volume = make_vocabulary_volume(tmp_path_factory.mktemp("stick"), OLD_WORDS, SITE_KEY)
    new_volume = make_vocabulary_volume(
        tmp_path_factory.mktemp("stick"), sorted(NEW_WORDS - OLD_WORDS), SITE_KEY
    )
    observed = SimpleNamespace(new_volume=new_volume)
    with ApplianceDriver(card, memory_mb=MEMORY_MB, volume=volume, has_screen=False) as appliance:
        appliance.wait_until_ready()
        observed.is_grown = appliance.is_data_partition_grown()
        observed.failed_units = appliance.list_failed_units()
        observed.missed_screen = try_wait(appliance.wait_for_status, "No screen")
        appliance.run_shell(f"echo on >{CONNECTOR_STATUS}")
        observed.found_screen = try_wait(appliance.wait_for_status, "A setting is being ignored")
        observed.synced = try_wait(appliance.wait_for_text, "vocabulary updated", timeout_s=300)
        appliance.remove_volume()
        observed.named_line = try_wait(appliance.wait_for_text, "line 2 rotation must be")
        observed.restart_count = appliance.get_service_property("NRestarts")
        observed.vmstat = appliance.run_shell("cat /proc/vmstat")
        print(appliance.run_shell("grep -E 'Mem|Swap' /proc/meminfo"))
        print(appliance.get_service_property("MemoryPeak"))
        appliance.run_shell("sync")
        appliance.plug_volume(new_volume, is_read_only=True)  # snapshots reject writable raw drives
        appliance.save_snapshot("live")
        appliance.cut_power()
    return observed


def test_first_boot_completes_after_power_loss(restart):
    assert (restart.is_grown, restart.failed_units) == (True, "")


def test_screen_connected_after_boot_is_detected(restart):
    assert (restart.missed_screen, restart.found_screen) == (True, True)


def test_volume_present_at_boot_is_synced(restart):
    assert restart.synced


def test_invalid_setting_is_shown_with_line_number(restart):
    assert restart.named_line


def test_service_fits_in_memory(restart):
    assert restart.restart_count == "0"
    assert "oom_kill 0" in restart.vmstat


def test_sync_is_atomic_on_power_loss(card, first_boot_cut_count, restart, tmp_path):
    def is_synced(partition):
        words = read_stored_words(partition, tmp_path)
        print("words:", *sorted(words))
        assert words in (OLD_WORDS, NEW_WORDS)
        return words == NEW_WORDS

    volume = restart.new_volume
    original_card, cut_count = shutil.copy(card.path, tmp_path), first_boot_cut_count
    while cut_count < MIN_CUT_COUNT:
        shutil.copy(original_card, card.path)
        cut_count += cut_power_until(is_synced, card, volume)

    with ApplianceDriver(card, memory_mb=MEMORY_MB, volume=volume) as appliance:
        appliance.wait_until_ready()
        appliance.wait_for_text("vocabulary updated", timeout_s=300)
        assert appliance.list_failed_units() == ""
    assert is_synced(card.extract_data_partition())
