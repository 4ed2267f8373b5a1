"""The exception type for user-facing errors."""


class UserError(Exception):
    """An error that the user can fix. The message is one line that states the cause."""
