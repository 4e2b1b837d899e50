"""Runs the pipeline in a process of its own, as a user's command would, and times each phase."""

import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import pairwise
from typing import Any, NamedTuple

from measure import peak_gb


class Timing(NamedTuple):
    wall: dict[str, float]
    cpu: dict[str, float]  # steadier than the wall on a shared machine
    peak_gb: float

    def __str__(self) -> str:
        phases = ", ".join(f"{name} {self.cpu[name]:.1f} ({wall:.1f})" for name, wall in self.wall.items())
        total = f"{sum(self.cpu.values()):.1f} ({sum(self.wall.values()):.1f})"
        return f"CPU (wall) seconds: {phases}; in all {total}; peak {self.peak_gb:.2f} GB"


def timed_run(settings: dict[str, Any], until: str = "evaluate") -> Timing:
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as executor:
        return executor.submit(_run, settings, until).result()


def _run(settings: dict[str, Any], until: str) -> Timing:
    marks = []

    def mark(phase: str, *_: object) -> Any:
        marks.append((phase, time.perf_counter(), time.process_time()))
        return lambda amount: None

    mark("Starting")
    from polyspark.config.file import build_config
    from polyspark.pipeline.stages import run_pipeline

    run_pipeline(build_config(settings), until, mark)
    mark("")
    wall, cpu = ({name: 0.0 for name, *_ in marks[:-1]} for _ in range(2))
    for start, end in pairwise(marks):
        wall[start[0]] += end[1] - start[1]
        cpu[start[0]] += end[2] - start[2]
    return Timing(wall, cpu, peak_gb())
