"""The arguments and options that several commands share."""

import json
from typing import Annotated

import typer

from polyspark.config.defaults import DEFAULT_MODEL

RunLocation = Annotated[str, typer.Argument(metavar="RUN", help="The run's folder.")]
Overrides = Annotated[
    list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", help="Settings that replace the file's.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Only say what would be done.")]
Model = Annotated[str | None, typer.Option(help=f"By default {DEFAULT_MODEL}, or else the one with the most senses.")]
Layer = Annotated[int | None, typer.Option(help="By default the run's first.")]
Lines = Annotated[int, typer.Option(min=0, help="Concordance lines for each sense.")]
Language = Annotated[str | None, typer.Option(help="An ISO 639 code; by default en.")]
PartOfSpeech = Annotated[str | None, typer.Option(help="Of the words; by default verb.")]
WordsAndOverrides = Annotated[
    list[str] | None, typer.Argument(metavar="WORD... [KEY=VALUE]...", help="Lemmas, and any settings of a config.")
]


def split_arguments(
    arguments: list[str] | None, language: str | None, pos: str | None, output: str | None
) -> tuple[list[str], list[str]]:
    """Return the words among a command's arguments, and the overrides that the others and its options stand for."""
    options = {"language": language, "targets.pos": pos, "output": output}
    overrides = [f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in options.items() if value]
    words = [argument for argument in arguments or () if "=" not in argument]
    return words, [*(argument for argument in arguments or () if "=" in argument), *overrides]
