"""The steps from raw text to CoNLL-U, which the format in `text.py` takes."""
