"""Times rivals in turns, so that a busy moment on the machine hits them alike."""

import statistics
import time
from collections.abc import Callable


def median_seconds(
    rivals: dict[str, Callable[[], object]], rounds: int, clock: Callable[[], float] = time.perf_counter
) -> dict[str, float]:
    seconds: dict[str, list[float]] = {name: [] for name in rivals}
    for _ in range(rounds):
        for name, work in rivals.items():
            started = clock()
            work()
            seconds[name].append(clock() - started)
    return {name: statistics.median(times) for name, times in seconds.items()}
