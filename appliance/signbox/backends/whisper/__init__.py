"""Whisper tiny, for language identification only."""
