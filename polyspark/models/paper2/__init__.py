"""Paper 2: the index, one skip-gram kernel, and the multi-sense models built on it."""
