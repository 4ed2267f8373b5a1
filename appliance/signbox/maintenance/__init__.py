"""Workflows that import, validate, enroll and back up a vocabulary."""
