"""The capture block size. It has no imports, so that the capture process stays small."""

BLOCK_DURATION_S = 0.03
