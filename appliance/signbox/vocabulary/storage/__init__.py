"""The crash-safe store."""
