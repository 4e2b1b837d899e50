"""Whole commands with an encoder, from the start of the process."""

import sys
from collections.abc import Iterator
from pathlib import Path

import pyarrow.parquet as pq

from polyspark import open_run

from features.encoding import BFLOAT16, FLOAT32, matrix_limit
from inputs import Inputs
from measure import Row, command

_SCRIPT = "env", f"PYTHONPATH={Path(__file__).parents[1]}", sys.executable, "-m", "peers.paper1"


def rows(inputs: Inputs) -> Iterator[Row]:
    targets = {"words": inputs.some_verbs}
    sampled, settings = inputs.run("some", "sample", targets=targets), inputs.settings("induced", targets=targets)
    contexts = open_run(sampled).contexts()
    pq.write_table(contexts, table := inputs.scratch / "contexts.parquet")

    inputs.stage("run", settings | {"sample": {"per_target": 5}})  # compiles
    ours = inputs.stage("induce", settings, after=sampled)
    note = f"{len(contexts):,} contexts, {matrix_limit(sampled) / ours.wall:.0%} of the limit"
    for peer in (BFLOAT16, f"{BFLOAT16}, uncut", "ctranslate2 float32", FLOAT32):
        theirs = command(*_SCRIPT, "induce", table, peer, inputs.scratch.with_name("models"))
        yield Row("`induce`: `mpro`, layer 8", ours, f"{peer}; scikit-learn", theirs, note)
        note = ""

    encoded = inputs.run("encoded", "induce", targets=targets, models=["aggr"])
    for name in ("random", "decont", "adaptive"):
        yield Row(f"`induce`: `{name}`", inputs.stage("induce", settings | {"models": [name]}, after=sampled))
    for method in ("kmeans", "xmeans", "birch"):
        cost = inputs.stage("induce", settings | {"mpro": {"method": method}}, after=encoded)
        yield Row(f"`induce`: `mpro` by {method} and `aggr`, from stored vectors", cost)

    theirs = command(*_SCRIPT, "whole", inputs.texts, inputs.gold, *inputs.some_verbs)
    yield Row("`run`: paper 1, corpus to table", inputs.stage("run", settings), "a plain script", theirs)
