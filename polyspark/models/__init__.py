"""The ways to find a verb's senses, all behind one interface."""
