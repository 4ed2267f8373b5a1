"""Spoken language identification: a fusion of pooled encoder frames, phones, tokens and Whisper."""
