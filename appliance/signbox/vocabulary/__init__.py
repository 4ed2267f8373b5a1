"""The data model of a vocabulary, its file formats and its store."""
