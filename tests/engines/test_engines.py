import ipaddress
import os
import shutil
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import psutil
import pytest

from polyspark import PolysparkError, open_run
from polyspark.config import Ray, Spark
from polyspark.engines.ray import RayEngine, plan_actors
from polyspark.engines.spark import SparkEngine
from polyspark.store.shards import to_matrix

from corpora import WRITERS, generate
from running import DEMO, ROOT, run, sample, settings_for, write_config

CLUSTER = {"spark": {"master": "local[2]"}, "ray": {"address": "local", "cpus_per_actor": 1}}


@pytest.fixture(scope="module")
def corpora(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpora")
    for format, write in WRITERS.items():
        (folder / format).write_text(write(generate(len(format))))
    generated = [{"name": format, "path": str(folder / format), "format": format} for format in WRITERS]
    return [*generated, {"name": "demo", "path": str(DEMO / "corpus.conllu"), "format": "conllu"}]


@pytest.fixture(scope="module")
def embedded(tmp_path_factory, corpora):
    return run(tmp_path_factory.mktemp("embedded"), corpora=corpora)


def listening_addresses():
    addresses = set()
    for process in [psutil.Process(), *psutil.Process().children(recursive=True)]:
        with suppress(psutil.Error):
            addresses |= {c.laddr.ip for c in process.net_connections() if c.status == psutil.CONN_LISTEN}
    return {ipaddress.ip_address(address.removeprefix("::ffff:")) for address in addresses}


def without_loopback_switches(monkeypatch):
    """The engines must set these themselves."""
    for name in ["SPARK_LOCAL_IP", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"]:
        monkeypatch.delenv(name)


def test_spark_and_ray_give_the_embedded_results(tmp_path, monkeypatch, corpora, embedded):
    monkeypatch.setattr("polyspark.corpus.splits.SPLIT_BYTES", 20_000)
    monkeypatch.setattr("polyspark.corpus.splits._TASK_BYTES", (1, 80_000))
    stored = run(tmp_path / "run", corpora=corpora, **CLUSTER)
    assert stored.contexts().equals(embedded.contexts())
    assert stored.counts().equals(embedded.counts())
    assert stored.vectors(2)["context_id"].equals(embedded.vectors(2)["context_id"])
    ours, theirs = (to_matrix(each.vectors(2)["vector"]) for each in (stored, embedded))
    assert ((ours * theirs).sum(1) / np.linalg.norm(ours, axis=1) / np.linalg.norm(theirs, axis=1)).min() >= 0.999
    assert not [p for p in psutil.Process().children(recursive=True) if p.name() in ("java", "raylet", "gcs_server")]


def test_ray_gives_equal_senses_from_equal_vectors(tmp_path, corpora, embedded):
    shutil.copytree(embedded.folder.location, tmp_path / "run", ignore=shutil.ignore_patterns("senses", "stages"))
    stored = run(tmp_path / "run", corpora=corpora, ray=CLUSTER["ray"])
    assert stored.manifest.counters.contexts_encoded == 0 < stored.manifest.counters.verbs_clustered
    assert stored.senses("mpro").equals(embedded.senses("mpro"))
    assert stored.assignments("mpro").equals(embedded.assignments("mpro"))
    assert stored.classes("mpro").equals(embedded.classes("mpro"))


def test_spark_submit_uses_the_launchers_cluster(tmp_path, corpora, embedded):
    settings = settings_for(tmp_path / "run", corpora=corpora, spark={"master": "nonsense"})
    programs = Path(sys.executable).parent
    command = [programs / "spark-submit", "--master", "local[2]", "--conf", "spark.ui.enabled=false"]
    command += ["--conf", "spark.eventLog.enabled=true", "--conf", f"spark.eventLog.dir={tmp_path}"]
    command += [ROOT / "jobs/sample_contexts.py", write_config(tmp_path / "c.yaml", settings), "seed=0"]
    environment = os.environ | {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300, cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    assert list(tmp_path.glob("*local-*")), "Spark logged no application"
    assert open_run(tmp_path / "run").contexts().equals(embedded.contexts())


@pytest.mark.parametrize(
    "make",
    [lambda: SparkEngine(Spark(master="local[2]"), submitted=False), lambda: RayEngine(Ray(), use_gpus=False)],
    ids=["spark", "ray"],
)
def test_engine_stays_on_loopback_and_reports_failures_plainly(monkeypatch, make):
    def work(unit):
        if unit == "bad input":
            raise PolysparkError("a.xml: cut off")
        return 12 // unit, os.getpid(), os.environ["HOME"]

    without_loopback_switches(monkeypatch)
    with closing(make()) as engine:
        results = dict(engine.map(work, [1, 2, 3]))
        assert {unit: result[0] for unit, result in results.items()} == {1: 12, 2: 6, 3: 4}
        assert all(pid != os.getpid() and home == os.environ["HOME"] for _, pid, home in results.values())
        addresses = listening_addresses()
        assert addresses and all(address.is_loopback for address in addresses)
        with pytest.raises(PolysparkError, match=r"^a\.xml: cut off$"):
            list(engine.map(work, [1, "bad input"]))
        with pytest.raises(PolysparkError, match="ZeroDivisionError") as failure:
            list(engine.map(work, [0]))
        assert "\n" not in str(failure.value)


def test_work_survives_a_dead_actor_but_not_a_task_that_always_kills_it(tmp_path):
    def work(unit):
        if unit == "fatal" or not (tmp_path / unit).exists():
            (tmp_path / unit).touch()
            os._exit(1)
        return unit.upper()

    with closing(RayEngine(Ray(), use_gpus=False)) as engine:
        assert list(engine.map(work, ["once"])) == [("once", "ONCE")]
        with pytest.raises(PolysparkError, match="could not finish fatal"):
            list(engine.map(work, ["fatal"]))


def test_no_java(tmp_path, monkeypatch):
    monkeypatch.delenv("JAVA_HOME", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(PolysparkError, match="Spark needs Java"):
        sample(tmp_path / "run", spark={"master": "local[1]"})


@pytest.mark.parametrize(
    ("nodes", "use_gpus", "plan"),
    [
        ([{"CPU": 2}], True, (1, 2, 0)),
        ([{"CPU": 6}, {"CPU": 6}, {}], True, (4, 3, 0)),
        ([{"CPU": 4}, {"CPU": 16, "GPU": 8}, {"CPU": 8, "GPU": 1}], True, (9, 2, 1)),
        ([{"CPU": 16, "GPU": 8}], False, (4, 4, 0)),
    ],
)
def test_actors_fit_the_cluster(nodes, use_gpus, plan):
    assert plan_actors(nodes, 4, use_gpus=use_gpus) == plan
