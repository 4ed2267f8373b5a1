"""Faults shown when a device is missing or has failed."""

from signbox.interface.view_model import Fault

NO_MICROPHONE = Fault("No microphone", "Plug in the USB microphone. The box will find it.")
NO_PYAUDIO = Fault(
    "The microphone needs PyAudio",
    "Install python3-pyaudio, or portaudio19-dev and then this package's [microphone] extra.",
)
NO_GPIO_LIBRARY = Fault(
    "The button needs gpiod",
    "Install python3-libgpiod or this package's [gpio] extra, or use --window and the space bar.",
)
NO_SCREEN = Fault("No screen", "Plug in the screen and switch it on. The box will find it.")


def describe_button_failure(pin: int, cause: str) -> Fault:
    """Return the fault for an unreadable GPIO `pin`."""
    return Fault(
        f"Cannot read the button on GPIO{pin}", f"{cause}. Check button_pin in signbox.toml."
    )


def describe_screen_failure(cause: str) -> Fault:
    """Return the fault for a screen that is connected but cannot be drawn on."""
    return Fault("Cannot draw on the screen", f"{cause}. Check display in signbox.toml.")
