"""Finds the very encoder that a run's senses were made with."""

from polyspark.config.settings import Config
from polyspark.encoding.checkpoint import Checkpoint, find_checkpoint
from polyspark.errors import PolysparkError


def checkpoint_known_as(identity: str, config: Config) -> Checkpoint:
    """Return the encoder that made a run's senses. Refuse one whose weights have changed since."""
    checkpoint = find_checkpoint(config, revision=identity.partition("@")[2])
    if checkpoint.identity != identity:
        raise PolysparkError(f"encoder.model: {checkpoint.model} is no longer the encoder that made this run's senses")
    return checkpoint
