"""Spark and Ray on this machine's cores, beside the embedded default. Both stay on loopback."""

import os
import secrets
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import Any

from huggingface_hub.constants import HF_HOME

from polyspark.engines.environment import environment

from features.reading import looping, sampling, warm_up
from inputs import Inputs
from measure import Row, function
from peers import loops

_ROOT = Path(__file__).parents[2]
_TOKEN = secrets.token_hex(32)  # one for the process, because Ray keeps the first that it sees


def rows(inputs: Inputs) -> Iterator[Row]:
    for format, loop in [("vertical", loops.vertical_loop), ("conllu", loops.conllu_loop)]:
        settings = inputs.settings("sampled", format, path := inputs.corpus(format))
        embedded, spark = (function(each, settings, warm_up(inputs, format)) for each in (sampling, _in_spark))
        feature, by_loop = f"Sampling `{format}` in a started Spark", function(looping, loop, path, inputs.verbs)
        yield Row(feature, spark, "embedded", embedded)
        yield Row(feature, spark, "line loop", by_loop, clock="cpu")
    submitted = inputs.stage("sample", settings, "spark-submit", _ROOT / "jobs/sample_contexts.py")
    yield Row("`spark-submit`, with its start", submitted, "`polyspark sample`", inputs.stage("sample", settings))

    targets = {"words": inputs.some_verbs}
    sampled, settings = inputs.run("some", "sample", targets=targets), inputs.settings("induced", targets=targets)
    embedded = inputs.stage("induce", settings, after=sampled)
    with _ray_head() as address:
        on_ray = inputs.stage("induce", settings | {"ray": {"address": address}}, after=sampled)
        yield Row("`induce` on a started Ray", on_ray, "embedded", embedded)
        job = inputs.stage("induce", settings, _ROOT / "deploy/ray-submit.sh", "induce_senses", after=sampled)
        yield Row("`ray job submit`", job, "`polyspark induce`", embedded)


def _in_spark(settings: dict[str, Any], first: dict[str, Any]) -> Callable[[], int]:
    from pyspark import SparkConf, SparkContext

    os.environ["PYSPARK_PYTHON"] = sys.executable
    options = {"spark.driver.host": "127.0.0.1", "spark.ui.enabled": "false", "spark.log.level": "OFF"}
    SparkContext("local[*]", conf=SparkConf().setAll([*options.items(), ("spark.ui.showConsoleProgress", "false")]))
    return sampling(settings | {"spark": {}}, first | {"spark": {}})


@contextmanager
def _ray_head() -> Iterator[str]:
    with TemporaryDirectory(ignore_cleanup_errors=True) as home:
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")  # or Ray probes cloud metadata addresses
        with environment({"HOME": home, "HF_HOME": HF_HOME, "RAY_AUTH_TOKEN": _TOKEN}):
            from ray.cluster_utils import Cluster

            Path(gettempdir(), "ray").mkdir(exist_ok=True)  # Ray notes its address there, whatever its temp_dir
            cluster = Cluster()
            ports = {"dashboard_host": "127.0.0.1", "dashboard_port": 0, "dashboard_agent_listen_port": 0}
            try:
                cluster.add_node(num_cpus=os.cpu_count(), temp_dir=home, include_dashboard=True, **ports)
                with environment({"RAY_API_SERVER_ADDRESS": f"http://{cluster.webui_url}"}):
                    yield cluster.address
            finally:
                cluster.shutdown()
