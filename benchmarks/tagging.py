"""`polyspark tag` beside the encoder alone, and how often `disambiguate` gives the stored assignment.

python benchmarks/tagging.py RUN CONLLU_FILE MODEL
"""

import sys
import tempfile
import time

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from joblib import cpu_count

from polyspark import open_run
from polyspark.senses.picking import picker_of
from polyspark.tagging.stage import tag_corpus

_CONTEXTS = 2000


def main(location: str, corpus: str, model: str) -> None:
    run, inventory = open_run(location), open_run(location).inventory(model)
    rows = np.random.default_rng(0).permutation(len(run.assignments(model)))[:_CONTEXTS]
    contexts, assigned = run.contexts().take(rows).to_pydict(), run.assignments(model)["sense_id"].take(rows)
    senses = run.disambiguate(contexts["text"], contexts["start"], contexts["end"], model, contexts["lemma"])
    same = np.mean([sense.sense_id == stored for sense, stored in zip(senses, assigned.to_pylist(), strict=True)])
    print(f"disambiguate: the stored sense for {same:.2%} of {len(rows):,} random sampled contexts", flush=True)

    with tempfile.TemporaryDirectory() as scratch:
        wall, cpu = time.perf_counter(), time.process_time()
        tag_corpus(run, corpus, f"{scratch}/uses.parquet", model=model, overrides=["ray=null"])
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        uses = pq.read_table(f"{scratch}/uses.parquet").to_pylist()
    # A verb with one sense is not encoded, so its uses would flatter the rate.
    uses = [use for use in uses if inventory.verbs[use["lemma"]].rows > 1]
    picker, table = picker_of(run.config(), run.induction, inventory), pa.Table.from_pylist(uses)
    alone_wall, alone_cpu = time.perf_counter(), time.process_time()
    if picker.adaptive:
        picker.adaptive[0].beside_mask(table, cpu_count())
    else:
        picker.encoder.read(table, [inventory.layer], cpu_count())
    alone_wall, alone_cpu = time.perf_counter() - alone_wall, time.process_time() - alone_cpu
    print(f"tag: {len(uses):,} uses, {len(uses) / wall:.1f}/s; the encoder alone: {len(uses) / alone_wall:.1f}/s")
    print(f"  {alone_wall / wall:.0%} of its rate by the clock, {alone_cpu / cpu:.0%} by CPU time")


if __name__ == "__main__":
    main(*sys.argv[1:])
