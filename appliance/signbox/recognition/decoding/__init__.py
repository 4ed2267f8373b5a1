"""Searches that produce word hypotheses."""
