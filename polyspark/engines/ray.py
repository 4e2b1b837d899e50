"""Runs units on a pool of Ray actors. An actor lives for the whole stage, so it loads its model once."""

import logging
import secrets
import socket
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlsplit

import ray
from ray._private import ray_constants
from ray.exceptions import OutOfMemoryError, RayActorError, RayError, RayTaskError

from polyspark.config.settings import Ray
from polyspark.engines.actors import Plan, plan_actors
from polyspark.engines.base import Result, Unit
from polyspark.engines.environment import environment
from polyspark.engines.processes import Offspring, keeping_signal_handlers
from polyspark.engines.traces import cause_in
from polyspark.engines.waiting import Wait
from polyspark.errors import PolysparkError

_ATTEMPTS = 4  # of a unit whose actor dies; as many as Spark makes
_OBJECT_STORE_BYTES = 256 << 20  # only small descriptions of work pass through it
_SECONDS_TO_CONNECT = 30
_TOKEN = secrets.token_hex(32)  # one for the process, because Ray keeps the first that it sees


class _Worker:
    def answer(self) -> None:
        pass

    def call(self, function: Callable[[Unit], Result], unit: Unit) -> Result | PolysparkError:
        try:
            return function(unit)
        except PolysparkError as error:
            return error


class RayEngine:
    in_process = False

    def __init__(self, settings: Ray, *, device: str) -> None:
        self._settings, self._device = settings, device
        self._pool: list[Any] = []
        self._cleanup = ExitStack()

    @property
    def workers(self) -> int:
        return self._plan.actors

    @property
    def threads(self) -> int:
        return self._plan.cpus

    def map(self, function: Callable[[Unit], Result], units: Sequence[Unit]) -> Iterator[tuple[Unit, Result]]:
        if not units:
            return
        waiting, deaths = deque(range(len(units))), Counter[int]()
        # An actor gets work only once it has answered: some may never find room, at first or after a lost node.
        asked = _ask(self._actors(len(units)))
        idle: list[Any] = []
        running: dict[Any, tuple[Any, int]] = {}
        wait = Wait(str(self._plan), setting="ray.max_wait", limit=self._settings.max_wait)
        while waiting or running:
            while waiting and idle:
                actor, number = idle.pop(), waiting.popleft()
                running[actor.call.remote(function, units[number])] = actor, number
            finished, _ = ray.wait([*running, *asked], timeout=0.5)
            wait.check(working=bool(running or finished))
            for done in finished:
                outcome = _outcome(done)
                if done in asked:
                    _check(outcome, "start an actor")
                    idle.append(asked.pop(done))
                    continue
                actor, number = running.pop(done)
                idle.append(actor)
                if _is_death(outcome) and deaths[number] + 1 < _ATTEMPTS:
                    deaths[number] += 1
                    waiting.appendleft(number)
                    asked |= _ask(idle)  # the others may have been on the same node
                    idle = []
                else:
                    _check(outcome, f"finish {units[number]}")
                    yield units[number], outcome

    def close(self) -> None:
        self._cleanup.close()

    @cached_property
    def _plan(self) -> Plan:
        if not ray.is_initialized():
            self._connect()
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        return plan_actors(nodes, self._settings, device=self._device)

    def _actors(self, units: int) -> list[Any]:
        """No more than there is work for, since each may make an autoscaler rent a machine."""
        count, cpus, gpus = self._plan
        # Ray restarts actors, but must not retry their units: one would wait for an actor that has no room.
        worker = ray.remote(num_cpus=cpus, num_gpus=gpus, max_restarts=-1)(_Worker)
        while len(self._pool) < min(count, units):
            self._pool.append(worker.remote())
            self._cleanup.callback(ray.kill, self._pool[-1])
        return self._pool

    def _connect(self) -> None:
        address = self._settings.address
        try:
            with keeping_signal_handlers():
                if address == "local":
                    self._start_private_ray()
                else:
                    _knock(address)
                    self._cleanup.callback(ray.shutdown)
                    ray.init(address, logging_level=logging.ERROR)
        except (OSError, ValueError, RayError) as error:
            raise PolysparkError(f"ray.address: cannot reach Ray at {address}: {error}") from error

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
        offspring = Offspring()
        self._cleanup.callback(offspring.end)
        self._cleanup.callback(ray.shutdown)
        self._cleanup.callback(offspring.note_descendants)
        with environment({"HOME": scratch}), offspring.adopting():
            ray.init(
                "local",
                include_dashboard=False,
                object_store_memory=_OBJECT_STORE_BYTES,
                runtime_env=for_workers,
                logging_level=logging.ERROR,
            )


def _knock(address: str) -> None:
    """Ray itself would try a host:port that does not answer for a quarter of an hour."""
    if "://" not in address and (place := urlsplit(f"//{address}")).port:
        socket.create_connection((place.hostname, place.port), timeout=_SECONDS_TO_CONNECT).close()


def _ask(actors: list[Any]) -> dict[Any, Any]:
    return {actor.answer.options(max_task_retries=-1).remote(): actor for actor in actors}


def _outcome(done: Any) -> Any:
    try:
        return ray.get(done)
    except RayError as error:
        return error


def _is_death(outcome: object) -> bool:
    return isinstance(outcome, RayActorError | OutOfMemoryError)


def _check(outcome: object, aim: str) -> None:
    if isinstance(outcome, PolysparkError):
        raise outcome
    if isinstance(outcome, RayError):
        error = outcome.cause if isinstance(outcome, RayTaskError) else outcome
        cause = cause_in(str(error)) if isinstance(error, RayError) else repr(error)
        raise PolysparkError(f"Ray could not {aim}: {cause}") from outcome
