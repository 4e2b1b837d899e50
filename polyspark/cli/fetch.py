"""`polyspark fetch`: the open data that the configs in conf/ name."""

from typing import Annotated

import typer

from polyspark.cli.failures import errors_as_messages
from polyspark.cli.options import DryRun
from polyspark.fetch.catalogue import DATA_SETS, GITHUB


def fetch(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[SET]...", help=f"Of {', '.join(DATA_SETS)}; by default all.")
    ] = None,
    output: Annotated[str, typer.Option(help="The data folder.")] = "data",
    source: Annotated[str, typer.Option(metavar="URL", help="A mirror that serves OWNER/REPO/COMMIT/PATH.")] = GITHUB,
    dry_run: DryRun = False,
) -> None:
    """Download the open gold sets and treebanks from their makers, and print their licences."""
    from polyspark.fetch.download import fetch_data

    with errors_as_messages():
        for line in fetch_data(names or (), output, source=source, dry_run=dry_run):
            print(line, flush=True)
