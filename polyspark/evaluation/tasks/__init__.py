"""The ways to score a model against gold data, a file for each."""
