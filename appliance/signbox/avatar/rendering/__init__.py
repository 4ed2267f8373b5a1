"""Rasterization of a pose."""
