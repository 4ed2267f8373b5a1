"""Combination of the systems' hypotheses."""
