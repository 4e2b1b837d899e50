"""Clustering methods: arrays in, labels out. They know nothing of verbs or runs."""
