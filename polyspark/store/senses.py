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
    tables = read_shards(folder, (inventory.verbs[lemma] for lemma in lemmas), ["lemma", *columns])
    for lemma, table in zip(lemmas, tables, strict=True):
        yield table.add_column(1, "sense_id", [[sense_id(lemma, number) for number in inventory.numbers[lemma]]])
