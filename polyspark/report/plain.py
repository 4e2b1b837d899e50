"""Keeps corpus text from acting as markup or control codes in a terminal."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.text import Text


def plain(text: str, style: str = "") -> Text:
    """Return a text that is shown as it stands."""
    from rich.text import Text  # an edit has no time for it

    return Text(printable(text), style)


def printable(text: str) -> str:
    """Return a text with a space for each character that cannot be printed."""
    return "".join(character if character.isprintable() else " " for character in text)
