"""Scores each model's senses against gold data."""
