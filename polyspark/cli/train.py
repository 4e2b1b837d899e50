"""`polyspark train`: weights for the default model, from sense-tagged corpora."""

import re
from typing import Annotated

import typer

from polyspark.cli.failures import errors_as_messages
from polyspark.config.defaults import DEFAULT_MODEL

_OVERRIDE = re.compile(r"[\w.]+=")


def train(
    arguments: Annotated[
        list[str],
        typer.Argument(metavar="CORPUS... [KEY=VALUE]...", help="CoNLL-U corpora, and settings such as language=de."),
    ],
    output: Annotated[str, typer.Option("--output", "-o", help="The .safetensors file to write.")],
    attribute: Annotated[str, typer.Option(help="What holds the sense in the last column.")] = "Sense",
) -> None:
    """Train the default model's weights on sense-tagged uses."""
    with errors_as_messages():
        from polyspark.cli.progress_bars import progress_bars
        from polyspark.pipeline.training import train_weights

        overrides = [each for each in arguments if _OVERRIDE.match(each)]
        corpora = [each for each in arguments if each not in overrides]
        with progress_bars() as progress:
            trained = train_weights(corpora, output, attribute, overrides, progress)
    print(f"Trained on {trained.uses:,} uses of {trained.words:,} words.")
    print(f"ARI on words that were left out in turn: {trained.ari:.3f}; without training: {trained.untrained_ari:.3f}")
    print(f"To use the weights, set {DEFAULT_MODEL}.weights={output}")
