"""Writes a corpus again, with a sense on every use of a target."""
