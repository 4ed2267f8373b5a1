"""Errors, paths, caches, atomic I/O and other utilities that every layer uses."""
