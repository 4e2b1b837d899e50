"""Runs the stages that are out of date, in order; also tags corpora and finds senses in a list of sentences."""
