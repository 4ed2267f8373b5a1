"""The composition root, the main loop and the background threads."""
