"""Conversion of text to a plan of signs, numbers, fingerspelling and caption-only words."""
