"""The progress callback of a long operation."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""A callback that receives the stage name, the completed count and the total count."""
