"""The ways to score a model against gold data: one interface, one table, and a file for each task."""
