"""Signals to a driver that has started its own Spark or Ray."""

import os
from signal import SIGINT, SIGKILL, SIGTERM

import pytest
from engines.faults import eventually

PRIVATE = {"spark": ["spark.master=local[1]"], "ray": ["ray.address=local", "ray.cpus_per_actor=1"]}
FIRST_PROCESS = {"spark": "java", "ray": "raylet"}


def check_ends_cleanly(command, send, signal):
    send(command.process.pid, signal)
    if signal == SIGKILL:
        eventually(lambda: not command.members(), "the orphans to exit")
        return
    assert command.status() == 130, command.output
    assert not command.members()
    assert "Traceback" not in command.output
    assert command.output.splitlines()[-1].startswith("polyspark: interrupted")


@pytest.mark.parametrize("engine", PRIVATE)
@pytest.mark.parametrize(("send", "signal"), [(os.kill, SIGINT), (os.kill, SIGTERM), (os.kill, SIGKILL)])
def test_while_starting(trial, engine, send, signal):
    command = trial.start_job(trial.hold(engine, 0), *PRIVATE[engine])
    command.until(lambda: command.has_started(FIRST_PROCESS[engine]), "the start")
    check_ends_cleanly(command, send, signal)
    trial.check_earlier_result_opens()


@pytest.mark.parametrize("engine", PRIVATE)
@pytest.mark.parametrize(("send", "signal"), [(os.killpg, SIGINT), (os.kill, SIGTERM), (os.kill, SIGKILL)])
def test_while_working(trial, clean, engine, send, signal):
    command = trial.start_job(trial.hold(engine, 4), *PRIVATE[engine])
    trial.held(command, 4)
    check_ends_cleanly(command, send, signal)
    trial.check_earlier_result_opens()
    counter = "files_scanned" if engine == "spark" else "contexts_encoded"
    assert 0 < getattr(trial.finish(), counter) < getattr(clean.manifest.counters, counter)
