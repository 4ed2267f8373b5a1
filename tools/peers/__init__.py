"""Third-party recognizers for comparison, run from their own packages (see requirements.txt).

Each module has `create_recognizer(entries)`, which returns a function from 16 kHz float32 samples
to text, and `INPUT_KIND`: whether it uses the entries' "text" or their "recordings".
"""
