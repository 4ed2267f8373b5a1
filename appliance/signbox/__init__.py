"""Signbox: a clerk's speech, captioned and signed for a Deaf visitor."""

import os

# By default onnxruntime stores a device ID and sends telemetry. It reads this variable once,
# at import.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
# The matrices are small. More threads would only busy-wait on cores that rendering needs.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
