"""The arguments and options that several commands share."""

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
