"""Fonts, bidirectional ordering and line breaking."""
