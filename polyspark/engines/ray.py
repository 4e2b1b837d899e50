"""Runs units on a pool of Ray actors. An actor lives for the whole stage, so it loads its model once."""

import logging
import secrets
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import ray
from ray._private import ray_constants
from ray.exceptions import RayError, RayTaskError

from polyspark.config import Ray
from polyspark.engines.base import Result, Unit
from polyspark.engines.environment import environment
from polyspark.errors import PolysparkError

_OBJECT_STORE_BYTES = 256 << 20  # only small descriptions of work pass through it
_TOKEN = secrets.token_hex(32)  # one for the process, because Ray keeps the first that it sees


class _Worker:
    def call(self, function: Callable[[Unit], Result], unit: Unit) -> Result | PolysparkError:
        try:
            return function(unit)
        except PolysparkError as error:
            return error


class RayEngine:
    in_process = False

    def __init__(self, settings: Ray, *, use_gpus: bool) -> None:
        self._settings, self._use_gpus = settings, use_gpus
        self._cleanup = ExitStack()

    @property
    def workers(self) -> int:
        return self._plan[0]

    @property
    def threads(self) -> int:
        return self._plan[1]

    def map(self, function: Callable[[Unit], Result], units: Sequence[Unit]) -> Iterator[tuple[Unit, Result]]:
        if not units:
            return
        waiting = deque(units)
        running: dict[Any, tuple[Any, Unit]] = {}
        # An actor gets work only once it is up: on a shared cluster some may never find room.
        starting = {actor.__ray_ready__.remote(): actor for actor in self._actors}
        while waiting or running:
            [done], _ = ray.wait([*running, *starting])
            if done in starting:
                actor = starting.pop(done)
            else:
                actor, unit = running.pop(done)
                yield unit, _result(done, unit)
            if waiting:
                unit = waiting.popleft()
                running[actor.call.remote(function, unit)] = (actor, unit)

    def close(self) -> None:
        self._cleanup.close()

    @cached_property
    def _plan(self) -> tuple[int, int, int]:
        if not ray.is_initialized():
            self._connect()
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        return plan_actors(nodes, self._settings.cpus_per_actor, use_gpus=self._use_gpus)

    @cached_property
    def _actors(self) -> list[Any]:
        count, cpus, gpus = self._plan
        # A few retries can run out before Ray declares a node dead, so only the restarts are limited.
        worker = ray.remote(num_cpus=cpus, num_gpus=gpus, max_restarts=3, max_task_retries=-1)(_Worker)
        actors: list[Any] = [worker.remote() for _ in range(count)]
        for actor in actors:
            self._cleanup.callback(ray.kill, actor)
        return actors

    def _connect(self) -> None:
        address = self._settings.address
        try:
            if address == "local":
                self._start_private_ray()
            else:
                ray.init(address, logging_level=logging.ERROR)
        except (ConnectionError, ValueError, RayError) as error:
            raise PolysparkError(f"ray.address: cannot reach Ray at {address}: {error}") from error
        self._cleanup.callback(ray.shutdown)

    def _start_private_ray(self) -> None:
        """A Ray that listens on loopback only, takes no stranger's job, and contacts nothing."""
        ray_constants.ENABLE_RAY_CLUSTER = False  # the first variable below, which Ray read on import
        variables = {
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
            "RAY_AUTH_TOKEN": _TOKEN,
        }
        self._cleanup.enter_context(environment(variables))
        # Even with statistics off, Ray probes cloud metadata addresses unless HOME holds this file.
        scratch = self._cleanup.enter_context(TemporaryDirectory(prefix="polyspark-"))
        Path(scratch, "ray_bootstrap_config.yaml").write_text("{}")
        for_workers = {"env_vars": {"HOME": str(Path.home())}}
        with environment({"HOME": scratch}):
            ray.init(
                "local",
                include_dashboard=False,
                object_store_memory=_OBJECT_STORE_BYTES,
                runtime_env=for_workers,
                logging_level=logging.ERROR,
            )


def plan_actors(nodes: list[dict[str, float]], most_cpus: int, *, use_gpus: bool) -> tuple[int, int, int]:
    """The number of actors, and the CPUs and GPUs of each: one a GPU if there are any, else fill the CPUs."""
    sizes = [(int(node.get("CPU", 0)), int(node.get("GPU", 0)) if use_gpus else 0) for node in nodes]
    if with_gpus := [(cpus, gpus) for cpus, gpus in sizes if cpus >= gpus > 0]:
        each = min(most_cpus, *(cpus // gpus for cpus, gpus in with_gpus))
        return sum(gpus for _, gpus in with_gpus), each, 1
    counts = [cpus for cpus, _ in sizes if cpus]
    if not counts:  # an autoscaler adds nodes only on demand
        return 1, 1, 0
    each = max(range(1, most_cpus + 1), key=lambda n: (sum(cpus // n * n for cpus in counts), n))
    return sum(cpus // each for cpus in counts), each, 0


def _result(done: Any, unit: object) -> Any:
    try:
        outcome = ray.get(done)
    except RayError as error:
        cause = repr(error.cause) if isinstance(error, RayTaskError) else str(error).splitlines()[0]
        raise PolysparkError(f"Ray could not finish {unit}: {cause}") from error
    if isinstance(outcome, PolysparkError):
        raise outcome
    return outcome
