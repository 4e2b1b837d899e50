"""What a stage may ask of an engine."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Protocol, TypeVar

Unit = TypeVar("Unit")
Result = TypeVar("Result")


class Engine(Protocol):
    """Something that runs a function on each of many units of work.

    It starts on first use, so a run with nothing to do starts nothing.
    """

    @property
    def in_process(self) -> bool:
        """Whether units run in this process, and so can report their own progress."""

    @property
    def workers(self) -> int:
        """How many units run at once."""

    @property
    def threads(self) -> int:
        """How many cores a unit may use."""

    def map(self, function: Callable[[Unit], Result], units: Sequence[Unit]) -> Iterator[tuple[Unit, Result]]:
        """Yield each unit with its result as it finishes. A unit may run more than once."""

    def close(self) -> None:
        """End whatever the engine has started."""


def pack(items: Iterable[Unit], weight: Callable[[Unit], int], capacity: float) -> list[list[Unit]]:
    """Group neighbours, closing each group once it weighs `capacity`."""
    groups: list[list[Unit]] = []
    load = capacity
    for item in items:
        if load >= capacity:
            groups.append([])
            load = 0
        groups[-1].append(item)
        load += weight(item)
    return groups
