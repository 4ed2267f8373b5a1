"""Lip reading, and rescoring of speech by it."""
