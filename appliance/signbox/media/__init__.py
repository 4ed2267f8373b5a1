"""Video decoding, the clip cache and video output."""
