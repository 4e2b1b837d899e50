"""Keeps corpus text from acting as markup or control codes in a terminal."""

from rich.text import Text


def plain(text: str, style: str = "") -> Text:
    """Return a text that is shown as it stands, with a space for each character that cannot be printed."""
    return Text("".join(character if character.isprintable() else " " for character in text), style)
