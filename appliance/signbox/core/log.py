"""Logging to standard error. No message may quote what was said or typed at the counter."""

import logging
import sys
import traceback


class _StandardErrorHandler(logging.Handler):
    """Looks up `sys.stderr` for each record, so that it follows a redirection."""

    def emit(self, record: logging.LogRecord) -> None:
        print(f"signbox: {record.getMessage()}", file=sys.stderr, flush=True)


def configure_logging() -> None:
    """Send the package's messages to standard error, prefixed with the program's name."""
    logger = logging.getLogger("signbox")
    logger.handlers = [_StandardErrorHandler()]
    logger.setLevel(logging.INFO)


def log_failure(error: BaseException) -> None:
    """Log the traceback and type of `error`, but not its message, which may quote a caption."""
    frames = "".join(traceback.format_tb(error.__traceback__))
    logging.getLogger(__name__).error("failed at\n%s%s", frames, type(error).__name__)
