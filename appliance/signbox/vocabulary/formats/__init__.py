"""Readers for a vocabulary directory and its word list."""
