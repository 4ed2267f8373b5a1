"""Worker that runs upstream Moonshine base in the peers' Python environment.

It prints one JSON line for each .npy path on standard input.
"""

import json
import sys
import time

import numpy as np

from peers.moonshine_base import create_recognizer

transcribe = create_recognizer([])
transcribe(np.zeros(16_000, np.float32))
for line in sys.stdin:
    samples = np.load(line.strip())
    start_s, cpu_s = time.monotonic(), time.process_time()
    text = transcribe(samples)
    costs = {"wall_s": time.monotonic() - start_s, "cpu_s": time.process_time() - cpu_s}
    print(json.dumps({"text": text, **costs}), flush=True)
