"""A run's senses: inducing them, their ids, picking one for a use, and the one view of them."""
