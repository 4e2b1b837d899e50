"""Corpus text in a terminal is text, never markup or control codes."""

import sys

from rich.console import Console
from rich.text import Text

_LOG_WIDTH = 130


def standard_output() -> Console:
    return Console(width=None if sys.stdout.isatty() else _LOG_WIDTH)


def plain(text: str, style: str = "") -> Text:
    return Text("".join(character if character.isprintable() else " " for character in text), style)
