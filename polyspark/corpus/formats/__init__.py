"""Corpus formats: the `Format` interface, the table of formats, and a file for each."""
