"""Selection of a sign, a clip or a spelling for each word."""
