"""Classes over senses, each sense's nearest senses, and the map of them all."""
