"""Keeps a sense's id from one update to the next, and records what changed."""

import logging
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from polyspark.store.contents import Contents
from polyspark.store.fingerprint import fingerprint
from polyspark.store.folder import RunFolder, to_parquet, unique_name
from polyspark.store.records import InductionRecord, Inventory, Lineage, Lineages, Shard, Update
from polyspark.store.senses import CHANGES, sense_id
from polyspark.store.shards import read_shards, to_matrix

_LEAST_OVERLAP = 0.5  # Dice's, of two senses' contexts
_LEAST_SHIFT = 0.01 - 1e-9
_VERBS_AT_ONCE = 256


class Members(NamedTuple):
    """What is known of a verb's senses when they are matched with those of another time."""

    contexts: NDArray[np.int64]
    senses: NDArray[np.int64]  # of each context
    shares: list[float]  # of each sense
    vector_keys: Sequence[str] = ()  # the fingerprint of each sense's vector

    @classmethod
    def of(cls, table: pa.Table) -> "Members":
        """Return the members in a table that `_read_members` gave."""
        contexts = table["context_ids"].combine_chunks()
        ids, senses = contexts.flatten().to_numpy(), pc.list_parent_indices(contexts).to_numpy()
        return cls(ids, senses, table["share"].to_pylist(), table["vector_key"].to_pylist())


def match_senses(old: Members, new: Members) -> dict[int, int]:
    """Map each new sense to the old one that it goes on from, judged on the contexts that are in both samples."""
    if len(old.shares) == len(new.shares) == 1:
        return {0: 0}
    if new.vector_keys and sorted(set(old.vector_keys)) == sorted(new.vector_keys):  # only the contexts have moved
        return {row: old.vector_keys.index(key) for row, key in enumerate(new.vector_keys)}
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
    contents: Contents, inventories: Sequence[Inventory], published: str | None, key: str
) -> tuple[str, list[Update]]:
    """Fill in the inventories' numbers, and return the name of the lineages and the updates up to this one.

    `published` names the induction that these senses go on from, and `key` is the new induction's.
    """
    folder, before = contents.folder, contents.read(published, InductionRecord)
    lineages = _read_lineages(contents, before) if published else Lineages({})
    published_verbs = {_variant(inventory): inventory.verbs for inventory in (before.inventories if before else [])}
    if before and before.key == key:
        _adopt_remade_senses(lineages, before.inventories, inventories)
    changes = [CHANGES.empty_table()]
    for inventory in inventories:
        known = lineages.root.setdefault(_variant(inventory), {})
        changes += _follow_model(folder, inventory, known, published_verbs.get(_variant(inventory), {}))
        inventory.numbers = {lemma: known[lemma].numbers for lemma in inventory.verbs}
    name = unique_name("lineages", ".json")
    folder.write_record(name, lineages)
    if before is None:
        return name, []
    _replace_lost_changes(contents, before.updates)
    table = pa.concat_tables(changes).combine_chunks()
    if before.key == key and not len(table):  # a repair
        return name, before.updates
    kinds = {kind: len(table.filter(pc.field("change") == kind)) for kind in ("appeared", "vanished", "shifted")}
    made = datetime.now(UTC).isoformat(timespec="seconds")
    return name, [*before.updates, Update(made=made, changes=folder.write_table("changes", table), **kinds)]


def _variant(inventory: Inventory) -> str:
    return f"{inventory.model} {inventory.layer} {inventory.pos}"


def _read_lineages(contents: Contents, before: InductionRecord | None) -> Lineages:
    """Return the published lineages, naming only files that are there. Either of two records can give the ids."""
    lineages = contents.read(before.lineages, Lineages) if before else None
    if lineages is None:
        lineages = contents.read(contents.newest("lineages/"), Lineages) or Lineages({})
    verbs = {variant: dict(known) for variant, known in lineages.root.items()}
    published = set()
    for inventory in before.inventories if before else []:
        known = verbs.setdefault(_variant(inventory), {})
        for lemma, shard in inventory.verbs.items():
            published.add((_variant(inventory), lemma))
            earlier, numbers = known.get(lemma, Lineage(shard, [], 0)), inventory.numbers[lemma]
            if earlier.shard != shard or not earlier.numbers:
                known[lemma] = Lineage(shard, numbers, max(earlier.issued, *numbers))
    for variant, known in verbs.items():
        for lemma, lineage in known.items():
            if lineage.members and lineage.members.file in contents.files:
                continue
            # `gc` empties the shard of a verb that has left the run, as long as there is a copy.
            has_shard = lineage.shard.file in contents.files and ((variant, lemma) in published or not lineage.members)
            known[lemma] = lineage._replace(members=None, numbers=lineage.numbers if has_shard else [])
    return Lineages(verbs)


def _adopt_remade_senses(lineages: Lineages, published: Sequence[Inventory], remade: Sequence[Inventory]) -> None:
    """Senses that were lost with no copy, and are made again from the same input, come in the same order."""
    for old, new in zip(published, remade, strict=True):
        known = lineages.root[_variant(new)]
        for lemma, shard in new.verbs.items():
            if len(old.numbers.get(lemma, [])) == shard.rows and not known[lemma].numbers:
                known[lemma] = Lineage(shard, old.numbers[lemma], known[lemma].issued)


def _follow_model(
    folder: RunFolder, inventory: Inventory, known: dict[str, Lineage], published: Collection[str]
) -> list[pa.Table]:
    """Bring one model's lineages up to date, and return the changes against its published verbs."""

    def is_settled(lemma: str) -> bool:
        lineage = known.get(lemma)
        has_same_senses = lineage is not None and lineage.shard == inventory.verbs.get(lemma)
        return lemma in published and has_same_senses and known[lemma].members is not None

    def follow(lemmas: list[str]) -> list[pa.Table]:
        earlier = {lemma: known[lemma] for lemma in lemmas if lemma in known}
        old = _read_members(
            folder, {name: each.members or each.shard for name, each in earlier.items() if each.numbers}
        )
        new = _read_members(folder, {lemma: inventory.verbs[lemma] for lemma in lemmas if lemma in inventory.verbs})
        copies = folder.write_table("lineages", *new.values()) if new else ""
        for group, (lemma, table) in enumerate(new.items()):
            matches = match_senses(Members.of(old[lemma]), Members.of(table)) if lemma in old else {}
            known[lemma] = _continued(
                earlier.get(lemma), inventory.verbs[lemma], Shard(copies, group, len(table)), matches
            )
        changes = []
        for lemma in lemmas if published else []:  # a model that is new to the run has no changes
            before = _shares(earlier[lemma], old[lemma]) if lemma in published and lemma in old else {}
            after = _shares(known[lemma], new[lemma]) if lemma in new else {}
            changes.append(_changes(inventory, lemma, before, after))
        return changes

    unsettled = [lemma for lemma in sorted({*inventory.verbs, *published}) if not is_settled(lemma)]
    batches = [unsettled[start : start + _VERBS_AT_ONCE] for start in range(0, len(unsettled), _VERBS_AT_ONCE)]
    return [table for tables in folder.map(follow, batches) for table in tables]


def _continued(earlier: Lineage | None, shard: Shard, members: Shard, matches: dict[int, int]) -> Lineage:
    """Return the lineage in which matched senses keep their numbers, and the others get unused ones."""
    old_numbers, issued = (earlier.numbers, earlier.issued) if earlier else ([], 0)
    fresh = iter(range(issued + 1, issued + 1 + shard.rows))
    numbers = [old_numbers[matches[row]] if row in matches else next(fresh) for row in range(shard.rows)]
    return Lineage(shard, numbers, max(issued, *numbers), members)


def _read_members(folder: RunFolder, shards: dict[str, Shard]) -> dict[str, pa.Table]:
    """Return each verb's `share`, `context_ids` and `vector_key`, from its senses or from the copy of those columns."""
    members = {}
    tables = read_shards(folder, shards.values(), ["share", "context_ids", "vector", "vector_key"])
    for lemma, table in zip(shards, tables, strict=True):
        if "vector" in table.column_names:
            keys = [fingerprint(vector.tobytes()) for vector in to_matrix(table["vector"])]
            table = table.drop_columns("vector").append_column("vector_key", [keys])
        members[lemma] = table
    return members


def _shares(lineage: Lineage, members: pa.Table) -> dict[int, float]:
    return dict(zip(lineage.numbers, members["share"].to_pylist(), strict=True))


def _replace_lost_changes(contents: Contents, updates: list[Update]) -> None:
    """An update's list of changes is history, so it cannot be made again. Its totals are in the record."""
    for update in updates:
        if update.changes not in contents.files:
            logging.getLogger(__name__).warning("the list of what changed on %s is lost, and is now empty", update.made)
            contents.folder.write(update.changes, to_parquet(CHANGES.empty_table()))


def _changes(inventory: Inventory, lemma: str, before: dict[int, float], after: dict[int, float]) -> pa.Table:
    """Return the changes of one verb, given its senses' shares by their numbers before and after."""
    rows = []
    for number in sorted(before.keys() | after.keys()):
        old, new = before.get(number), after.get(number)
        if old is None or new is None or abs(new - old) >= _LEAST_SHIFT:
            change = "appeared" if old is None else "vanished" if new is None else "shifted"
            values = inventory.model, inventory.layer, lemma, sense_id(lemma, number), change, old, new
            rows.append(dict(zip(CHANGES.names, values, strict=True)))
    return pa.Table.from_pylist(rows, CHANGES)
