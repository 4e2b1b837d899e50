"""The exported tables, read a few verbs at a time."""

from collections.abc import Iterator, Mapping
from itertools import accumulate, groupby
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyspark.models.base import ClassEvidence
from polyspark.models.table import model_class
from polyspark.run import Run
from polyspark.senses.concordance import cut_texts
from polyspark.store.records import Inventory, Shard
from polyspark.store.senses import read_senses
from polyspark.store.shards import read_shards

# Enough rows to hide the fixed cost of Arrow's calls, and few enough for their text to stay in the cache.
_SENSES_AT_ONCE, _CONTEXTS_AT_ONCE = 256, 4096
_SOURCE = ["corpus", "file", "document"]
OFFSETS = ["start", "end", "particle_start", "particle_end"]


class Rows(NamedTuple):
    total: int
    parts: Iterator[pa.Table]


def senses(run: Run, inventory: Inventory) -> Rows:
    def parts() -> Iterator[pa.Table]:
        columns = ["share", "context_ids", "substitutes", "vector"]
        for lemmas in _groups(inventory.verbs, _SENSES_AT_ONCE):
            table = pa.concat_tables(read_senses(run.folder, inventory, lemmas, columns))
            if "substitutes" in table.column_names:
                table = table.set_column(4, "substitutes", pc.binary_join(table["substitutes"], " "))
            yield table.set_column(3, "contexts", pc.list_value_length(table["context_ids"])).combine_chunks()

    return Rows(sum(shard.rows for shard in inventory.verbs.values()), parts())


def classes(run: Run, inventory: Inventory) -> Rows:
    table = run.classes(inventory.model, inventory.layer).select(
        [
            "class_id",
            "lemma",
            "sense_id",
            *["membership"] * (model_class(inventory.model).class_evidence is ClassEvidence.SUBSTITUTES),
        ]
    )
    return Rows(len(table), iter([table.sort_by("class_id")]))


def concordances(run: Run, inventory: Inventory) -> Rows:
    shards = {lemma: verb.shard for lemma, verb in run.sample.verbs.items()}
    with_senses = {lemma for lemma, shard in inventory.verbs.items() if shard.rows}

    def parts() -> Iterator[pa.Table]:
        for lemmas in _groups(shards, _CONTEXTS_AT_ONCE):
            columns = ["lemma", "context_id", *_SOURCE, "text", *OFFSETS]
            verbs = read_shards(run.folder, [shards[lemma] for lemma in lemmas], columns)
            known = read_senses(
                run.folder, inventory, [each for each in lemmas if each in with_senses], ["context_ids"]
            )
            yield _concordance(
                pa.concat_tables(
                    _by_sense(contexts, next(known) if lemma in with_senses else None)
                    for lemma, contexts in zip(lemmas, verbs, strict=True)
                )
            )

    return Rows(sum(shard.rows for shard in shards.values()), parts())


def _groups(shards: Mapping[str, Shard], rows: int) -> Iterator[list[str]]:
    """The verbs that have rows, in groups of about so many."""
    lemmas = [lemma for lemma, shard in shards.items() if shard.rows]
    ends = dict(zip(lemmas, accumulate(shards[lemma].rows for lemma in lemmas), strict=True))
    return (list(group) for _, group in groupby(lemmas, lambda lemma: ends[lemma] // rows))


def _by_sense(contexts: pa.Table, senses: pa.Table | None) -> pa.Table:
    """One verb's contexts with their senses, the commonest sense first."""
    if senses is None:
        return contexts.append_column("sense_id", pa.nulls(len(contexts), pa.string()))
    members = senses["context_ids"]
    contexts = contexts.take(np.searchsorted(contexts["context_id"], pc.list_flatten(members)))
    return contexts.append_column("sense_id", senses["sense_id"].take(pc.list_parent_indices(members)))


def _concordance(contexts: pa.Table) -> pa.Table:
    contexts = contexts.combine_chunks()
    left, form, right = cut_texts(contexts["text"].chunk(0), contexts["start"], contexts["end"])
    columns = {
        "lemma": contexts["lemma"],
        "sense_id": contexts["sense_id"],
        "left": pc.utf8_rtrim_whitespace(left),
        "form": form,
        "right": pc.utf8_ltrim_whitespace(right),
        # As a number it would be rounded: spreadsheets and JavaScript keep 53 bits.
        "context_id": contexts["context_id"].cast(pa.string()),
    }
    return pa.table(columns | {name: contexts[name] for name in [*_SOURCE, "text", *OFFSETS]})
