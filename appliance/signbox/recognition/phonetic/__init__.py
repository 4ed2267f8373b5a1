"""Frame-level phone evidence, against which the decoder and a site's entries are verified."""
