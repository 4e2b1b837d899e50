"""What differs between languages: tag sets, default encoders, spaCy pipelines and the rules for complex verbs."""
