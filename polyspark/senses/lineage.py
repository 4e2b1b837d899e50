"""Keeps a sense's id from one update to the next, and records what changed."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pydantic import RootModel

from polyspark.store.folder import RunFolder, unique_name
from polyspark.store.records import InductionRecord, Inventory, Update
from polyspark.store.senses import CHANGES, sense_id
from polyspark.store.shards import Shard, read_shards

_LEAST_OVERLAP = 0.5  # Dice's, of two senses' contexts
_LEAST_SHIFT = 0.01 - 1e-9


class Lineage(NamedTuple):
    """A verb's latest senses. It is kept when the verb or its model leaves the run, in case they return."""

    shard: Shard
    numbers: list[int]
    issued: int  # the highest number ever given


class _Lineages(RootModel[dict[str, dict[str, Lineage]]]):
    """By model and layer, and by lemma."""


class Members(NamedTuple):
    contexts: NDArray[np.int64]
    senses: NDArray[np.int64]  # of each context
    shares: list[float]  # of each sense


def match_senses(old: Members, new: Members) -> dict[int, int]:
    """The old sense that a new one goes on from, judged on the contexts that are in both samples."""
    if len(old.shares) == len(new.shares) == 1:
        return {0: 0}
    _, in_old, in_new = np.intersect1d(old.contexts, new.contexts, assume_unique=True, return_indices=True)
    shared = np.zeros((len(new.shares), len(old.shares)))
    np.add.at(shared, (new.senses[in_new], old.senses[in_old]), 1)
    overlap = 2 * shared / np.maximum(shared.sum(axis=0) + shared.sum(axis=1, keepdims=True), 1)
    matches: dict[int, int] = {}
    for row, column in sorted(np.argwhere(overlap >= _LEAST_OVERLAP).tolist(), key=lambda pair: -overlap[*pair]):
        if row not in matches and column not in matches.values():
            matches[row] = column
    return matches


def number_senses(
    folder: RunFolder, inventories: Sequence[Inventory], before: InductionRecord | None
) -> tuple[str, list[Update]]:
    """Fills in the inventories' numbers. Returns the name of the lineages, and the updates up to this one."""
    lineages = folder.require_record(before.lineages, _Lineages) if before else _Lineages({})
    published = {(each.model, each.layer, each.pos): each.verbs for each in before.inventories} if before else {}
    changes = []
    for inventory in inventories:
        known = lineages.root.setdefault(f"{inventory.model} {inventory.layer} {inventory.pos}", {})
        changes += _follow_model(
            folder, inventory, known, published.get((inventory.model, inventory.layer, inventory.pos))
        )
    name = unique_name("lineages", ".json")
    folder.write_record(name, lineages)
    if before is None:
        return name, []
    table = pa.concat_tables([CHANGES.empty_table(), *changes]).combine_chunks()
    kinds = {kind: len(table.filter(pc.field("change") == kind)) for kind in ("appeared", "vanished", "shifted")}
    made = datetime.now(UTC).isoformat(timespec="seconds")
    return name, [*before.updates, Update(made=made, changes=folder.write_table("changes", table), **kinds)]


def _follow_model(
    folder: RunFolder, inventory: Inventory, known: dict[str, Lineage], published: dict[str, Shard] | None
) -> list[pa.Table]:
    """The changes; none for a model that is new to the run."""

    def follow(lemma: str) -> pa.Table | None:
        shard, earlier, was_there = inventory.verbs.get(lemma), known.get(lemma), lemma in (published or ())
        if shard and not earlier:
            known[lemma] = Lineage(shard, list(range(1, shard.rows + 1)), shard.rows)
        if (earlier and earlier.shard == shard and was_there) or (published is None and not earlier):
            return None
        old, new = (_read_members(folder, each) if each else None for each in (earlier and earlier.shard, shard))
        if shard and new and earlier and old and earlier.shard != shard:
            known[lemma] = _continued(earlier, shard, match_senses(old, new))
        before = dict(zip(earlier.numbers, old.shares, strict=True)) if earlier and old and was_there else {}
        after = dict(zip(known[lemma].numbers, new.shares, strict=True)) if new else {}
        return None if published is None else _changes(inventory, lemma, before, after)

    tables = folder.map(follow, sorted({*inventory.verbs, *(published or ())}))
    inventory.numbers = {lemma: known[lemma].numbers for lemma in inventory.verbs}
    return [table for table in tables if table is not None]


def _continued(earlier: Lineage, shard: Shard, matches: dict[int, int]) -> Lineage:
    fresh = iter(range(earlier.issued + 1, earlier.issued + 1 + shard.rows))
    numbers = [earlier.numbers[matches[row]] if row in matches else next(fresh) for row in range(shard.rows)]
    return Lineage(shard, numbers, max(earlier.issued, *numbers))


def _read_members(folder: RunFolder, shard: Shard) -> Members:
    [table] = read_shards(folder, [shard], ["share", "context_ids"])
    contexts = table["context_ids"].combine_chunks()
    return Members(
        contexts.flatten().to_numpy(), pc.list_parent_indices(contexts).to_numpy(), table["share"].to_pylist()
    )


def _changes(inventory: Inventory, lemma: str, before: dict[int, float], after: dict[int, float]) -> pa.Table:
    """From the shares of the verb's senses, by their numbers."""
    rows = []
    for number in sorted(before.keys() | after.keys()):
        old, new = before.get(number), after.get(number)
        if old is None or new is None or abs(new - old) >= _LEAST_SHIFT:
            change = "appeared" if old is None else "vanished" if new is None else "shifted"
            values = inventory.model, inventory.layer, lemma, sense_id(lemma, number), change, old, new
            rows.append(dict(zip(CHANGES.names, values, strict=True)))
    return pa.Table.from_pylist(rows, CHANGES)
