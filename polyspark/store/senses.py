"""Reads senses with their ids. These are kept apart from the shards, which do not depend on a run's history."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pyarrow as pa

from polyspark.store.folder import RunFolder
from polyspark.store.records import Inventory
from polyspark.store.shards import read_shards

CHANGES = pa.schema(
    {"model": pa.string(), "layer": pa.int64()}
    | dict.fromkeys(["lemma", "sense_id", "change"], pa.string())
    | dict.fromkeys(["share_before", "share"], pa.float64())
)


class Sense(NamedTuple):
    lemma: str
    sense_id: str
    share: float


def sense_id(lemma: str, number: int) -> str:
    return f"{lemma}#{number}"


def read_senses(
    folder: RunFolder, inventory: Inventory, lemmas: Sequence[str], columns: list[str]
) -> Iterator[pa.Table]:
    """For each of the verbs: `lemma`, `sense_id` and the given columns."""
    stored = list(dict.fromkeys(["lemma", *columns, *(["share"] if "weight" in columns else [])]))
    tables = read_shards(folder, (inventory.verbs[lemma] for lemma in lemmas), stored)
    for lemma, table in zip(lemmas, tables, strict=True):
        if "weight" in columns and "weight" not in table.column_names:  # the first release stored it as the share
            table = table.append_column("weight", table["share"])
        ids = [sense_id(lemma, number) for number in inventory.numbers[lemma]]
        yield table.select(["lemma", *columns]).add_column(1, "sense_id", [ids])
