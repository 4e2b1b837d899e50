"""The evaluate stage: classes over all targets, and scores on each gold set's own verbs."""

import math
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from polyspark.errors import PolysparkError
from polyspark.evaluation.classes import SenseSpace, evaluate_classes, sweep_range
from polyspark.evaluation.gold import VerbClasses, read_classes
from polyspark.job import Job
from polyspark.store.fingerprint import fingerprint
from polyspark.store.folder import to_parquet, unique_name
from polyspark.store.records import Classing, Coverage, EvaluationRecord, InductionRecord, Inventory
from polyspark.store.shards import read_shards, to_matrix

_VERSION = 1
_METRICS = pa.schema(
    {
        "model": pa.string(),
        "layer": pa.int64(),
        "task": pa.string(),
        "gold": pa.string(),
        "subset": pa.string(),
        "metric": pa.string(),
        "k": pa.int64(),
        "mean": pa.float64(),
        "sd": pa.float64(),
        "chance": pa.float64(),
        "k_choice": pa.string(),
    }
)


def read_gold_sets(locations: Sequence[str]) -> list[VerbClasses]:
    """Each is named by the shortest end of its path that tells it from the others."""
    paths = [location.split("/") for location in locations]
    length = 1
    while len({tuple(path[-length:]) for path in paths}) < len(paths):
        length += 1
    return [read_classes("/".join(path), "/".join(path[-length:])) for path in paths]


def check_coverage(golds: Sequence[VerbClasses], lemmas: Sequence[str], lacking: str) -> None:
    for gold in golds:
        if set(lemmas).isdisjoint(gold.verbs):
            raise PolysparkError(f"{gold.name}: none of its verbs ({', '.join(gold.verbs[:5])}, …) {lacking}")


def evaluate(
    job: Job, induction_name: str, induction: InductionRecord, golds: Sequence[VerbClasses]
) -> tuple[str, EvaluationRecord]:
    """The name of the stage's record, and the record."""
    config = job.config
    settings = config.seed, config.classes.k, config.evaluate.model_dump(exclude={"classes"})
    key = fingerprint(_VERSION, induction_name, settings, [(gold.name, gold.classes) for gold in golds])
    name = f"stages/evaluate-{key}.json"
    return name, job.folder.once(name, EvaluationRecord, lambda: _make(job, induction.inventories, golds))


def _make(job: Job, inventories: list[Inventory], golds: Sequence[VerbClasses]) -> EvaluationRecord:
    config = job.config
    steps = len(inventories) * (1 + len(golds) * len(sweep_range(config.evaluate)))
    advance = job.progress("Forming classes", steps, "values of k")
    classings, coverage, rows = [], [], []
    for inventory in inventories:
        model, layer, verbs = inventory.model, inventory.layer, list(inventory.verbs)
        check_coverage(golds, verbs, f"has a vector in the model {model}")
        senses, everything = _load(job, inventory, verbs)
        k = config.classes.k or (len(golds[0].classes) if golds else max(2, round(math.sqrt(len(verbs) / 2))))
        file = _write(job, "classes", senses.append_column("class_id", pa.array(everything.labels(k) + 1)))
        classings.append(Classing(model=model, layer=layer, file=file))
        advance(1)

        for gold in golds:
            covered = [verb for verb in gold.verbs if verb in inventory.verbs]
            missing = [verb for verb in gold.verbs if verb not in inventory.verbs]
            coverage.append(Coverage(model=model, layer=layer, gold=gold.name, verbs=len(covered), missing=missing))
            space = everything if covered == verbs else _load(job, inventory, covered)[1]
            common = {"model": model, "layer": layer, "task": "classes", "gold": gold.name, "subset": "all"}
            rows += [common | result._asdict() for result in evaluate_classes(space, gold, config.evaluate, advance)]

    chosen = pa.Table.from_pylist([row for row in rows if row["k_choice"]], _METRICS)
    sweep = pa.Table.from_pylist([row for row in rows if not row["k_choice"]], _METRICS)
    return EvaluationRecord(
        classings=classings,
        coverage=coverage,
        metrics=_write(job, "metrics", chosen),
        sweep=_write(job, "metrics", sweep.drop_columns(["chance", "k_choice"])),
    )


def _load(job: Job, inventory: Inventory, verbs: list[str]) -> tuple[pa.Table, SenseSpace]:
    """The senses' names and vectors. The vectors go straight into one matrix, as they can be gigabytes."""
    shards = [inventory.verbs[verb] for verb in verbs]
    names: list[pa.Table] = []
    vectors, row = np.empty((0, 0), np.float32), 0
    for table in read_shards(job.folder, shards, ["lemma", "sense_id", "vector"]):
        matrix = to_matrix(table["vector"])
        if not names:
            vectors = np.empty((sum(shard.rows for shard in shards), matrix.shape[1]), np.float32)
        vectors[row : row + len(matrix)] = matrix
        row += len(matrix)
        names.append(table.drop_columns("vector"))
    senses = pa.concat_tables(names).combine_chunks()
    return senses, SenseSpace(senses["lemma"].to_pylist(), vectors, job.config.seed)


def _write(job: Job, folder: str, table: pa.Table) -> str:
    name = unique_name(folder, ".parquet")
    job.folder.write(name, to_parquet(table.schema, [table]))
    return name
