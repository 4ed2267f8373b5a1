"""Scoring of recognition output against reference transcripts."""
