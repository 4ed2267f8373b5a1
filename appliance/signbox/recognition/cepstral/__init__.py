"""The cepstral systems, which always contribute to fusion and need no downloaded model."""
