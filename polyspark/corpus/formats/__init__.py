"""The corpus formats, a file for each."""
