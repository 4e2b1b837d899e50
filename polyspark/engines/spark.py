"""Runs units as Spark tasks. Tasks read and write files themselves, so no text passes through the JVM."""

import os
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cached_property
from pathlib import Path
from typing import Any

from py4j.protocol import Py4JError
from pyspark import AccumulatorParam, SparkConf, SparkContext
from pyspark.errors import PySparkException

from polyspark.config import Spark
from polyspark.engines.base import Result, Unit
from polyspark.engines.environment import environment
from polyspark.errors import PolysparkError

_Outcomes = dict[int, Any]


class _Union(AccumulatorParam[_Outcomes]):
    def zero(self, value: _Outcomes) -> _Outcomes:
        return {}

    def addInPlace(self, value1: _Outcomes, value2: _Outcomes) -> _Outcomes:  # noqa: N802
        value1.update(value2)
        return value1


class SparkEngine:
    in_process = False
    threads = 1

    def __init__(self, settings: Spark, *, submitted: bool) -> None:
        self._settings, self._submitted = settings, submitted
        self._started = False

    @property
    def workers(self) -> int:
        return self._context.defaultParallelism

    def map(self, function: Callable[[Unit], Result], units: Sequence[Unit]) -> Iterator[tuple[Unit, Result]]:
        if not units:
            return
        context = self._context
        # An accumulator, unlike collect(), hands over each result as its task ends.
        outcomes = context.accumulator({}, _Union())
        group = f"polyspark-{outcomes.aid}"

        def task(numbered: tuple[int, Unit]) -> None:
            try:
                outcomes.add({numbered[0]: function(numbered[1])})
            except PolysparkError as error:  # bad input: retrying would not help
                outcomes.add({numbered[0]: error})

        def submit() -> None:
            context.setJobGroup(group, "polyspark", interruptOnCancel=True)
            context.parallelize(list(enumerate(units)), len(units)).foreach(task)

        with ThreadPoolExecutor(1) as executor:
            job, seen = executor.submit(submit), 0
            try:
                while seen < len(units):
                    if wait([job], timeout=0.1).done:
                        job.result()
                    for number, outcome in list(outcomes.value.items())[seen:]:
                        if isinstance(outcome, PolysparkError):
                            raise outcome
                        seen += 1
                        yield units[number], outcome
            except (Py4JError, PySparkException) as error:
                raise PolysparkError(f"the Spark job failed: {_cause(error)}") from error
            finally:
                if seen < len(units) and not job.done():
                    context.cancelJobGroup(group)

    def close(self) -> None:
        if not self._started:
            return
        self._context.stop()
        # Left alone, the JVM would keep its memory for as long as this process runs.
        gateway: Any = SparkContext._gateway
        if gateway.proc is not None:
            gateway.shutdown()
            gateway.proc.stdin.close()
            gateway.proc.wait()
            SparkContext._gateway = SparkContext._jvm = None

    @cached_property
    def _context(self) -> SparkContext:
        if SparkContext._active_spark_context is not None:
            return SparkContext._active_spark_context
        options = {"spark.app.name": "polyspark", "spark.ui.showConsoleProgress": "false"}
        variables = {}
        if self._submitted:
            SparkContext._ensure_initialized()  # so that SparkConf shows what the launcher set
        else:
            _require_java()
            options["spark.master"] = self._settings.master
            if self._settings.master.startswith("local"):
                options |= {"spark.driver.host": "127.0.0.1", "spark.ui.enabled": "false", "spark.log.level": "OFF"}
                variables["SPARK_LOCAL_IP"] = "127.0.0.1"
        options |= {key: str(value) for key, value in self._settings.conf.items()}
        conf = SparkConf()
        for key, value in options.items():
            conf.setIfMissing(key, value)
        if conf.get("spark.master", "local").startswith("local"):
            variables["PYSPARK_PYTHON"] = sys.executable  # not whichever python3 is on the PATH
        try:
            with environment(variables):
                context = SparkContext(conf=conf)
        except (Py4JError, PySparkException) as error:
            raise PolysparkError(f"Spark did not start (it needs Java 17 or later): {_cause(error)}") from error
        self._started = True
        return context


def _require_java() -> None:
    home = os.environ.get("JAVA_HOME")
    if not shutil.which(Path(home, "bin", "java") if home else "java"):
        place = f"under JAVA_HOME ({home})" if home else "on the PATH"
        raise PolysparkError(
            f"Spark needs Java 17 or later, and there is no java {place}; "
            "install it, or leave `spark` out of the config to sample without Spark"
        )


def _cause(error: Exception) -> str:
    """The last line that names an error, out of a Java and a Python stack trace."""
    lines = [line for line in str(error).splitlines() if line[:1].strip()]
    return next((line for line in reversed(lines) if "Error" in line or "Exception" in line), lines[0])
