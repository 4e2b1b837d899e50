"""What is done with a finished run."""

import shutil
from collections.abc import Callable, Iterator
from os import cpu_count
from pathlib import Path

import numpy as np

from inputs import Inputs
from measure import Row, command, function


def rows(inputs: Inputs) -> Iterator[Row]:
    run, out = inputs.whole_run, inputs.scratch / "out"
    settings = inputs.settings("whole", models=["mpro", "aggr"])

    def clear() -> None:
        shutil.rmtree(out, ignore_errors=True)

    yield Row("`--help`", command("polyspark", "--help"))
    yield Row("`run` with nothing to do", command("polyspark", "run", inputs.config(settings)))
    again = settings | {"output": f"{run}-again", "classes": {"k": 16}}
    yield Row("`evaluate`: `mpro` and `aggr`, with the report", inputs.stage("evaluate", again, after=run))
    yield Row("The report alone, API", function(_reporting, run))
    yield Row("`show`", command("polyspark", "show", run, "break"))
    yield Row("`export`", command("polyspark", "export", run, "--output", out, before=clear))
    for count in (1, 2000):
        cost = function(_disambiguating, run, count)
        yield Row(f"`disambiguate`, {count:,} at once", cost, note=f"{cost.result:.1%} as stored")

    corpus = inputs.data / "en/other/semcor.conllu.gz" if inputs.large else inputs.texts
    corpus = _beginning(corpus, inputs.scratch / "to-tag.conllu", 5000 if inputs.large else 500)
    yield Row("`tag`, CLI", command("polyspark", "tag", run, corpus, "-o", out / "uses.parquet", before=clear))
    ours, alone = (function(_tagging, run, corpus, out, only_encoder) for only_encoder in (False, True))
    yield Row("`tag`, API", ours, "the encoder alone", alone, f"{ours.result:,} uses")


def _beginning(corpus: Path, path: Path, sentences: int) -> Path:
    from isal import igzip

    path.write_bytes(
        b"".join(each + b"\n\n" for each in igzip.decompress(corpus.read_bytes()).split(b"\n\n")[:sentences])
    )
    return path


def _reporting(location: str) -> Callable[[], int]:
    from polyspark import open_run
    from polyspark.report.page import render_report

    return lambda: len(render_report(open_run(location)))


def _disambiguating(location: str, count: int) -> Callable[[], float]:
    from polyspark import open_run

    run = open_run(location)
    rows = np.random.default_rng(2027).permutation(len(run.assignments("mpro")))[:count]
    uses, stored = run.contexts().take(rows).to_pydict(), run.assignments("mpro")["sense_id"].take(rows).to_pylist()
    run.disambiguate("They break it.", 5, 10, lemma="break")

    def work() -> float:
        senses = run.disambiguate(uses["text"], uses["start"], uses["end"], lemma=uses["lemma"])
        return np.mean([sense.sense_id == expected for sense, expected in zip(senses, stored, strict=True)])

    return work


def _tagging(location: str, corpus: Path, out: Path, only_encoder: bool) -> Callable[[], int]:
    import pyarrow.parquet as pq

    from polyspark import open_run
    from polyspark.pipeline.tagging.stage import tag_corpus
    from polyspark.senses.picking import picker_of

    run = open_run(location)
    run.disambiguate("They break it.", 5, 10, lemma="break")

    def tag() -> int:
        shutil.rmtree(out)
        return tag_corpus(run, str(corpus), f"{out}/uses.parquet").uses

    if not only_encoder:
        return tag
    inventory, uses = run.inventory(), pq.read_table(out / "uses.parquet")
    uses = uses.filter([inventory.verbs[lemma].rows > 1 for lemma in uses["lemma"].to_pylist()])  # as `tag` does
    encoder = picker_of(run.config(), run.sample, run.induction, inventory).model.reader
    return lambda: len(encoder.read(uses, [inventory.layer], cpu_count())[0])
