"""Audio from files, microphones and synthesis, at the two sample rates used for recognition."""
