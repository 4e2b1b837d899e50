"""BERT's layers in 8 bits: oneDNN multiplies, and compiled loops do all that lies between two products in one pass."""
