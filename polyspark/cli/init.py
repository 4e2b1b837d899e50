"""`polyspark init`: a commented config to start from."""

from typing import Annotated

import typer

from polyspark.cli.failures import errors_as_messages
from polyspark.cli.options import Language, PartOfSpeech, WordsAndOverrides, split_arguments


def init(
    file: Annotated[str | None, typer.Argument(help="A corpus, whose format is then filled in.")] = None,
    arguments: WordsAndOverrides = None,
    language: Language = None,
    pos: PartOfSpeech = None,
    config: Annotated[str, typer.Option(help="The file to write, which must not exist.")] = "polyspark.yaml",
) -> None:
    """Write a commented config, for a corpus and some words if they are given."""
    with errors_as_messages():
        from polyspark.pipeline.first_config import write_first_config

        corpus = file
        if file and file.lower().endswith((".yaml", ".yml")):  # no corpus is named so
            corpus, config = None, file
        words, overrides = split_arguments(arguments, language, pos, None)
        write_first_config(config, corpus, words, overrides)
    to_do = "Check it" if corpus and words else "Put in your corpus and words"
    print(f"Wrote {config}. {to_do}, and then run: polyspark run {config}")
