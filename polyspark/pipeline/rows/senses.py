"""Finds the uses in each row of a user's table, and their senses."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from polyspark.corpus.formats.concordance import uses_in
from polyspark.corpus.formats.kwic.lines import ConcordanceTable
from polyspark.corpus.listing import CorpusFile
from polyspark.corpus.reader import SplitReader
from polyspark.corpus.splits import Split
from polyspark.corpus.streams import OpenFile
from polyspark.io.sheets import Sheet
from polyspark.run import Run
from polyspark.sampling.occurrences import OccurrenceFinder
from polyspark.store.skipped import Skipped


class RowUse(NamedTuple):
    """A use of a target, and the row that it stands in."""

    row: int
    lemma: str
    text: str
    start: int
    end: int


def concordance_uses(file: CorpusFile, skipped: Skipped) -> tuple[Sheet, list[RowUse]]:
    """Return a concordance's table, and the use in each of its rows that is about a target."""
    with OpenFile() as open_file:
        reader = SplitReader(Split(file, 0, None, file.size), open_file, skipped)
        table = ConcordanceTable(source := reader.source())
        found = [RowUse(line.row, use.lemma, line.text, *use.span) for line, use in uses_in(table, source)]
    return table.sheet, [use for use in found if use.lemma in file.targets]


def text_uses(run: Run, file: CorpusFile) -> list[RowUse]:
    """Return every use in a run's one file of raw text, whose documents are the numbers of rows."""
    tables = [run.contexts()]
    if len(tables[0]) < sum(run.sample.counts.values()):  # the sample lacks some, or has one for several copies
        finder, split, skipped = OccurrenceFinder(run.sample.verbs, 0), Split(file, 0, None, file.size), Skipped()
        with OpenFile() as open_file:
            blocks = SplitReader(split, open_file, skipped)
            tables = [uses for block in blocks for _, uses in finder.candidates(block, split, skipped)]
    uses = pa.concat_tables(tables).select(["document", "lemma", "text", "start", "end"]).to_pylist()
    return [RowUse(int(use.pop("document")), **use) for use in uses]


def senses_of(run: Run, uses: Sequence[RowUse], model: str | None = None, layer: int | None = None) -> pa.Table:
    """Return each use's `sense_id`, and its `label` and `confidence` where the run has those.

    A sampled use has its stored sense, and any other the one that `disambiguate` picks.
    """
    assignments = run.assignments(model, layer)
    by_id = {row["context_id"]: row for row in assignments.to_pylist()}
    found: dict[tuple[Any, ...], dict[str, Any]] = {
        (row["lemma"], row["text"], row["start"], row["end"]): by_id[row["context_id"]]
        for row in run.contexts().select(["context_id", "lemma", "text", "start", "end"]).to_pylist()
        if row["context_id"] in by_id
    }
    with_senses = run.inventory(model, layer).verbs
    others = list(dict.fromkeys(use[1:] for use in uses if use[1:] not in found and use.lemma in with_senses))
    if others:
        lemmas, texts, starts, ends = zip(*others, strict=True)
        picked = run.disambiguator(model, layer).pick(texts, starts, ends, lemmas)
        found |= {use: sense._asdict() for use, sense in zip(others, picked, strict=True)}

    rows = [found.get(use[1:], {}) for use in uses]
    senses = run.senses(model, layer)
    labels = dict(zip(senses["sense_id"].to_pylist(), senses["label"].to_pylist(), strict=True))
    table = pa.table(
        {
            "sense_id": pa.array([row.get("sense_id") for row in rows], pa.string()),
            "label": pa.array([labels.get(row.get("sense_id")) for row in rows], pa.string()),
            "confidence": pa.array([row.get("confidence") for row in rows], pa.float64()),
        }
    )
    of_model = {"label": senses["label"], "confidence": assignments["confidence"]}
    return table.drop_columns([name for name, column in of_model.items() if column.null_count == len(column)])
