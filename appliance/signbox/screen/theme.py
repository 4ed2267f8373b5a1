"""Colours. Every pair of text and background has a contrast ratio of at least 7:1."""

Colour = tuple[int, int, int]

BACKGROUND = (13, 24, 41)
PANEL = (27, 43, 67)
TRACK = (66, 86, 116)
"""The colour of a meter's unfilled track, and divider lines."""
WHITE = (255, 255, 255)
SECONDARY_TEXT = (196, 209, 226)
UNCERTAIN = (160, 178, 204)
"""Words that may be misrecognized."""
HIGHLIGHT = (255, 214, 74)
"""The word that is being signed."""
LISTENING = (110, 231, 183)
CLERK_BACKGROUND = (255, 244, 224)
"""Background of a request to the clerk. It is the only light panel, so it is conspicuous."""
ALERT = (255, 163, 148)
AVATAR_BACKGROUND = (186, 208, 226)
CLIP_BACKGROUND = (5, 10, 19)
