"""The model `adaptive`: a sense is a group of uses that lie close together in a trained metric."""
