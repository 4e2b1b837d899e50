"""The error that users are meant to read."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

# A secret may hold a slash, but `host:9000/a@b` has a port and no secret.
LOGIN = r'([^/\s:@"]*):(?!\d{1,5}/)([^\s@"]*)@'


class PolysparkError(Exception):
    """Bad input or set-up. The message names the file and the cause, and is shown without a traceback."""

    def __init__(self, message: str) -> None:
        super().__init__(without_credentials(message))


def without_credentials(text: str) -> str:
    return re.sub(rf"(?<=://){LOGIN}", "", text)


def did_you_mean(wrong: str, choices: Iterable[str]) -> str:
    nearest = get_close_matches(wrong.lower(), list(choices), n=1, cutoff=0)
    return f"; did you mean {nearest[0]!r}?" if nearest else ""
