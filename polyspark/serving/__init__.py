"""The explorer as a page that can edit, served on this machine only."""
