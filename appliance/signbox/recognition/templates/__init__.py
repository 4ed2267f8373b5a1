"""Compilation, caching and comparison of vocabulary templates."""
