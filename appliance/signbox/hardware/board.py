"""Board information from sysfs."""

import contextlib
import platform
from pathlib import Path

BOARD_MODEL_PATH = Path("/sys/firmware/devicetree/base/model")
HWMON_DIRECTORY = Path("/sys/class/hwmon")


def read_board_name() -> str:
    """Return the board model, such as "Raspberry Pi 4 Model B Rev 1.4"."""
    return (
        BOARD_MODEL_PATH.read_text().rstrip("\0")
        if BOARD_MODEL_PATH.exists()
        else platform.machine()
    )


def read_under_voltage() -> bool | None:
    """Return whether the supply voltage was recently too low, or None if there is no sensor."""
    for name_path in HWMON_DIRECTORY.glob("*/name"):
        with contextlib.suppress(OSError):
            if name_path.read_text().strip() == "rpi_volt":
                return name_path.with_name("in0_lcrit_alarm").read_text().strip() != "0"
    return None
