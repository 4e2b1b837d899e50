"""`polyspark score`: the scores of a clustering from any source."""

import json
from typing import Annotated

import typer

from polyspark.cli.failures import errors_as_messages
from polyspark.cli.options import AsJson


def score(
    clusters: Annotated[str, typer.Argument(help="A cluster a line: its id, then its verbs.")],
    gold: Annotated[str, typer.Argument(help="The gold classes, in the same form.")],
    as_json: AsJson = False,
) -> None:
    """Score any clustering of verbs against gold classes."""
    from rich.console import Console

    from polyspark.cli.console import print_blocks
    from polyspark.evaluation.score import score_files
    from polyspark.report.terminal import file_score_blocks

    with errors_as_messages():
        result = score_files(clusters, gold)
    if as_json:
        other_fields = {name: value for name, value in vars(result).items() if name != "scores"}
        print(json.dumps(result.scores | other_fields, indent=2))
    else:
        print_blocks(file_score_blocks(result), Console())  # this table is narrow, also in a log
