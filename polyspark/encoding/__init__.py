"""Token vectors from a Hugging Face encoder. Nothing here imports Spark or Ray."""
