"""Prints what `polyspark.report` builds for the terminal."""

import sys
from collections.abc import Iterable

from rich.console import Console, RenderableType

_LOG_WIDTH = 130


def standard_output() -> Console:
    """Return the console on stdout. In a pipe or a log it is wide enough for the tables of scores."""
    return Console(width=None if sys.stdout.isatty() else _LOG_WIDTH)


def print_blocks(blocks: Iterable[RenderableType], console: Console | None = None) -> None:
    """Print tables and texts under one another, by default on `standard_output()`."""
    console = console or standard_output()
    for block in blocks:
        console.print(block)
