"""The sign notation: its parser, its dictionary and its timing."""
