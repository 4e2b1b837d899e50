"""Spreads one task's work over its cores."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from threadpoolctl import threadpool_limits

Item = TypeVar("Item")
Result = TypeVar("Result")

_ITEMS_AHEAD = 4  # for each thread, so that one slow item does not leave the others idle


def map_threads(function: Callable[[Item], Result], items: Iterable[Item], threads: int) -> Iterator[Result]:
    """Yield the function's result for each item, in order, computing them on several threads.

    Items are taken only as they are needed. BLAS gets one thread in each, so that the cores are not oversubscribed.
    """
    with threadpool_limits(1), ThreadPoolExecutor(threads) as executor:
        running: deque[Future[Result]] = deque()
        try:
            for item in items:
                running.append(executor.submit(function, item))
                if len(running) > _ITEMS_AHEAD * threads:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        finally:
            executor.shutdown(cancel_futures=True)
