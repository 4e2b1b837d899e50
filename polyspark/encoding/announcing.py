"""Tells the user which encoder a command runs, on which device and in which arithmetic."""

import logging

from polyspark.store.records import EncoderUse


def announce(use: EncoderUse | None) -> None:
    """Log a use. It is called where an encoder loads, and on the driver for each task; each line is shown once."""
    if use is not None:
        logging.getLogger(__name__).info("encoding with %s", use)
