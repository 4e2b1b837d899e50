"""Downloads the open corpora and gold sets that the configs in conf/ name."""
