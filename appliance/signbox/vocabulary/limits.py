"""Vocabulary size limits, each well above realistic use."""

MB = 1_000_000

MAX_WORDS = 5_000
MAX_WORD_CHARACTERS = 120
MAX_FILES = 30_000
MAX_TOTAL_BYTES = 4_000 * MB
MAX_TABLE_BYTES = 2 * MB
MAX_TABLE_ROWS = 20_000
MAX_TABLE_COLUMNS = 50
MAX_UNPACKED_SHEET_BYTES = 30 * MB
MAX_TEXT_BYTES = 64_000
"""For settings.toml, request.toml and signbox.key."""
MAX_RECORDING_BYTES = 25 * MB
MAX_RECORDING_S = 30
MAX_CLIP_BYTES = 300 * MB

DECODE_TIMEOUT_S = 60
DECODE_TIMEOUT_S_PER_MB = 5
"""The CPU timeout for one file is the base plus this rate, sized for the slowest board."""
MAX_DECODE_MEMORY_BYTES = {"base": 330 * MB, "tiny": 180 * MB}
"""The sandbox worker's memory limit, keyed by the speech model size that fits the board."""
