"""Readers that stream corpus files as blocks of sentences, with no Python for each token."""
