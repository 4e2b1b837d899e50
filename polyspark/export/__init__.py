"""Writes a run's senses, classes and concordances in formats that other programs read."""
