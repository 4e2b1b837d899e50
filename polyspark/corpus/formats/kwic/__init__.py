"""The steps from a concordance table to sentences, which the format in `concordance.py` takes."""
