"""Tokenization and tagging of English."""
