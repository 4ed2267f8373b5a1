"""Faults and notices shown to staff, other than those in `signbox.hardware.faults`."""

from collections.abc import Sequence

from signbox.interface.view_model import Fault, Notice

AUDIO_LOST = Fault("Some of that was not heard", "Hold the button and say it again.")
MICROPHONE_MUTED = Fault(
    "The microphone gives no sound", "Check its mute switch, then say it again."
)
RECOGNITION_FAILED = Fault("The box could not work that out", "Hold the button and say it again.")
STUCK_BUTTON = Fault("The button is stuck down", "Free it, or check its two wires.")
READ_ONLY_STORE = Fault(
    "The box cannot save new words", "Its SD card may be worn out. Tell your technician."
)
FULL_STORE = Fault("The box's disk is full", "It cannot save new words. Forget some clips.")


def make_startup_notice(progress: float | None) -> Notice:
    """Return the notice shown while the pipeline first loads."""
    lines = ("Clerk: you can speak already. The caption will follow.",)
    return Notice("Starting", lines, progress=progress)


def describe_load_failure(cause: str) -> Fault:
    """Return the fault for a failed pipeline load, at startup or after a vocabulary change."""
    return Fault("The vocabulary could not be loaded", cause)


def describe_ignored_setting(problem: str) -> Fault:
    """Return the fault for an invalid line in a settings file. The other lines still apply."""
    return Fault("A setting is being ignored", problem)


def describe_bad_model(problem: str, repair_failure: str | None) -> Fault:
    """Return the fault for a missing or corrupt model. `repair_failure` is None during repair."""
    state = f"Repair failed: {repair_failure}" if repair_failure else "It is being repaired"
    return Fault("A speech model is missing or damaged", f"{problem}. {state}.")


def describe_unwritable_cache(cause: str) -> Fault:
    """Return the fault for an unwritable cache, whose contents are rebuilt at each start."""
    return Fault("The cache cannot be written", f"{cause}. The box works, but may be slower.")


def describe_lipreading_failure(cause: str) -> Fault:
    """Return the fault for an enabled camera with a missing extra or an unusable video."""
    return Fault("Lip reading needs attention", cause)


def describe_corrupt_file(problem: str) -> Fault:
    """Return the fault for an unreadable stored file, sign or clip."""
    return Fault("A file cannot be used", problem)


def make_fault_notice(faults: Sequence[Fault]) -> Notice:
    """Return the notice that lists `faults` after loading, until the button is next used."""
    lines = tuple(map(str, faults))
    return Notice("Something needs fixing", lines, "problem", prompt="Tap the button to go on.")
