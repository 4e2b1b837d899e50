"""Gives users their own rows back, each with its sense."""
