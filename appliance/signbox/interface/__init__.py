"""Immutable input events and view models."""
