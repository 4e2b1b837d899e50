"""Readers of gold data, a file for each kind."""
