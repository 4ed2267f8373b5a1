"""Decoding of untrusted files in a confined process."""
