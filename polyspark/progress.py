"""How stages tell of their progress. Only the command line shows it."""

from collections.abc import Callable

# Called with the amount of work that has been done since the last call.
Advance = Callable[[int], None]
# Called with what is being done, how much of it there is, and the unit of that.
Progress = Callable[[str, int, str], Advance]


def silent(description: str, total: int, unit: str) -> Advance:
    """Show no progress. This is the `Progress` of every caller but the command line."""
    return lambda amount: None
