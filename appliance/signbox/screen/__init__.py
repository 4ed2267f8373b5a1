"""Rendering of the display for the visitor and the clerk."""
