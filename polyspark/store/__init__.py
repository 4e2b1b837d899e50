"""A run's folder: outputs keyed by fingerprint, written once, published by a manifest written last."""
