"""This machine's cores, for work that holds the GIL."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from joblib import Parallel, delayed
from joblib.externals.loky import get_reusable_executor

from polyspark.engines.base import Result, Unit


@dataclass(frozen=True)
class ProcessEngine:
    """An engine that runs units in worker processes on this machine."""

    in_process = False
    threads = 1
    workers: int

    def map(self, function: Callable[[Unit], Result], units: Sequence[Unit]) -> Iterator[tuple[Unit, Result]]:
        """Yield each unit with its result as it finishes."""

        def call(number: int, unit: Unit) -> tuple[int, Result]:
            return number, function(unit)

        # A single unit runs in this process, which saves starting others.
        parallel = Parallel(self.workers if len(units) > 1 else 1, return_as="generator_unordered", batch_size=1)
        for number, result in parallel(delayed(call)(*numbered) for numbered in enumerate(units)):
            yield units[number], result

    def close(self) -> None:
        """End the worker processes."""
        get_reusable_executor(reuse=True).shutdown(kill_workers=True)
