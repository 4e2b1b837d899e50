"""`polyspark demo`: a whole run that needs no corpus and no config."""

from typing import Annotated

import typer

from polyspark.cli.failures import errors_as_messages
from polyspark.cli.options import Overrides
from polyspark.cli.run import run_and_summarise


def demo(
    overrides: Overrides = None, output: Annotated[str, typer.Option(help="The run's folder.")] = "runs/demo"
) -> None:
    """Run the whole job on the small model-written corpus inside the package."""
    from polyspark.demo import demo_config

    with errors_as_messages():
        run_and_summarise(demo_config(output, overrides or ()), "evaluate")
