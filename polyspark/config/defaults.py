"""The defaults that reading a run needs too, kept apart so that it need not load all the settings."""

DEFAULT_MODEL = "adaptive"
