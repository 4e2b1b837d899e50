"""From contexts to senses. Nothing here imports Spark or Ray."""
