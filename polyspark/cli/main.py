"""`polyspark` itself: its `--version`, and what is done before every command."""

import io
import sys
from typing import Annotated

import typer

from polyspark import __version__


def _print_version(asked: bool) -> None:
    if asked:
        print(f"polyspark {__version__}")
        raise typer.Exit


def main(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Find the senses of verbs in corpora and group them into semantic classes."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # corpora hold letters that a terminal's encoding may lack
