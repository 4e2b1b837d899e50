"""What differs between languages: tag sets, default encoders, and the rules for German verbs."""
