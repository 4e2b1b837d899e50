"""Signals to a driver that has started its own Spark or Ray."""

import os
from contextlib import suppress
from signal import SIGINT, SIGKILL, SIGTERM

import psutil
import pytest
from engines.faults import eventually

PRIVATE = {"spark": ["spark.master=local[1]"], "ray": ["ray.address=local", "ray.cpus_per_actor=1"]}
FIRST_PROCESS = {"spark": "java", "ray": "raylet"}


def only_agents_remain(command):
    """Ray's two agents try for a minute to report the death to the head, and then exit."""
    with suppress(psutil.NoSuchProcess):
        return all("agent" in " ".join(process.cmdline()[:3]).lower() for process in command.members())


def check_ends_cleanly(command, send, signal):
    send(command.process.pid, signal)
    if signal == SIGKILL:
        eventually(lambda: only_agents_remain(command), "the orphans to exit")
        return
    assert command.status() == 130, command.output
    assert not command.members()
    assert "Traceback" not in command.output
    assert command.output.splitlines()[-1].startswith("polyspark: interrupted")


@pytest.mark.slow
@pytest.mark.parametrize("engine", PRIVATE)
@pytest.mark.parametrize(("send", "signal"), [(os.kill, SIGINT), (os.kill, SIGTERM), (os.kill, SIGKILL)])
def test_while_starting(trial, engine, send, signal):
    command = trial.start_job(trial.hold(engine, 0), *PRIVATE[engine])
    command.until(lambda: command.has_started(FIRST_PROCESS[engine]), "the start")
    check_ends_cleanly(command, send, signal)
    trial.check_earlier_result_opens()


@pytest.mark.parametrize("engine", ["spark", pytest.param("ray", marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    ("send", "signal"), [(os.killpg, SIGINT), pytest.param(os.kill, SIGTERM, marks=pytest.mark.slow)]
)
def test_interrupted_at_work(trial, engine, send, signal):
    command = trial.start_job(trial.hold(engine, 0), *PRIVATE[engine])
    trial.held(command, 0)
    check_ends_cleanly(command, send, signal)
    trial.check_earlier_result_opens()
    trial.finish()


@pytest.mark.parametrize(
    ("engine", "counter"), [("spark", "files_scanned"), pytest.param("ray", "contexts_encoded", marks=pytest.mark.slow)]
)
def test_killed_at_work(trial, clean, engine, counter):
    command = trial.start_job(trial.hold(engine, 4), *PRIVATE[engine])
    trial.held(command, 4)
    check_ends_cleanly(command, os.kill, SIGKILL)
    trial.check_earlier_result_opens()
    assert 0 < getattr(trial.finish(*PRIVATE[engine]), counter) < getattr(clean.manifest.counters, counter)
