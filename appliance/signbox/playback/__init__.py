"""Playback of a plan: the avatar and a site's clips on one timeline."""
