"""Keeps a sense's id from one update to the next, and records what changed."""

import logging
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from polyspark.clustering.overlap import match_clusters
from polyspark.store.contents import Contents
from polyspark.store.fingerprint import fingerprint
from polyspark.store.folder import RunFolder, to_parquet, unique_name
from polyspark.store.records import InductionRecord, Inventory, Lineage, Lineages, Shard, Update
from polyspark.store.senses import CHANGES, sense_id
from polyspark.store.shards import read_shards, to_matrix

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
    return match_clusters(old.senses[in_old].tolist(), new.senses[in_new].tolist())


def number_senses(
    contents: Contents, inventories: Sequence[Inventory], published: str | None, key: str
) -> tuple[str, list[Update]]:
    """Fill in the inventories' numbers, and return the name of the lineages and the updates up to this one.

    `published` names the induction that these senses go on from, and `key` is the new induction's.
    """
    folder, before = contents.folder, contents.read(published, InductionRecord)
    lineages = read_lineages(contents, before) if published else Lineages({})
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


def number_edited_senses(folder: RunFolder, lineages: Lineages, inventory: Inventory, lemmas: list[str]) -> str:
    """Fill in the numbers of the verbs that edits have changed, and return the name of the new lineages."""
    known = lineages.root[_variant(inventory)]
    for start in range(0, len(lemmas), _VERBS_AT_ONCE):
        _follow_verbs(folder, inventory, known, (), lemmas[start : start + _VERBS_AT_ONCE])
    inventory.numbers = {lemma: known[lemma].numbers for lemma in inventory.verbs}
    name = unique_name("lineages", ".json")
    folder.write_record(name, lineages)
    return name


def lineages_of(lineages: Lineages, model: str, layer: int | None, pos: str) -> dict[str, Lineage]:
    """Return the lineages of one model's verbs."""
    return lineages.root.get(_variant(Inventory(model=model, layer=layer, pos=pos, verbs={})), {})


def _variant(inventory: Inventory) -> str:
    return f"{inventory.model} {inventory.layer} {inventory.pos}"


def read_lineages(contents: Contents, before: InductionRecord | None) -> Lineages:
    """Return the published lineages, naming only files that are there. Either of two records can give the ids."""
    stored = contents.read(before.lineages, Lineages) if before else None
    if stored is None:
        stored = contents.read(contents.newest("lineages/"), Lineages) or Lineages({})
    lineages = {variant: dict(known) for variant, known in stored.root.items()}
    published = {_variant(inventory): inventory for inventory in before.inventories} if before else {}
    for variant, inventory in published.items():
        _take_ids_from(inventory, lineages.setdefault(variant, {}))
    for variant, known in lineages.items():
        published_verbs = published[variant].verbs if variant in published else {}
        for lemma, lineage in known.items():
            known[lemma] = _without_lost_files(lineage, contents, is_published=lemma in published_verbs)
    return Lineages(lineages)


def _take_ids_from(published: Inventory, known: dict[str, Lineage]) -> None:
    """Bring the lineages that lag behind a published inventory, or are missing, into line with it."""
    for lemma, shard in published.verbs.items():
        lineage = known.get(lemma, Lineage(shard, numbers=[], issued=0))
        if lineage.shard != shard or not lineage.numbers:
            numbers = published.numbers[lemma]
            known[lemma] = Lineage(shard, numbers, max(lineage.issued, *numbers))


def _without_lost_files(lineage: Lineage, contents: Contents, *, is_published: bool) -> Lineage:
    """Return a lineage that rests on its copy or else on its senses. With neither, it keeps only what was issued."""
    if lineage.members and lineage.members.file in contents.files:
        return lineage
    # `gc` empties the shard of a verb that has left the run, as long as there is a copy.
    may_be_emptied = lineage.members is not None and not is_published
    has_senses = lineage.shard.file in contents.files and not may_be_emptied
    return lineage._replace(members=None, numbers=lineage.numbers if has_senses else [])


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

    unsettled = []
    for lemma in sorted({*inventory.verbs, *published}):
        lineage = known.get(lemma)
        has_same_senses = lineage is not None and lineage.shard == inventory.verbs.get(lemma)
        has_copy = lineage is not None and lineage.members is not None
        if not (lemma in published and has_same_senses and has_copy):
            unsettled.append(lemma)
    batches = [unsettled[start : start + _VERBS_AT_ONCE] for start in range(0, len(unsettled), _VERBS_AT_ONCE)]
    found = folder.map(partial(_follow_verbs, folder, inventory, known, published), batches)
    return [changes for batch in found for changes in batch]


def _follow_verbs(
    folder: RunFolder, inventory: Inventory, known: dict[str, Lineage], published: Collection[str], lemmas: list[str]
) -> list[pa.Table]:
    """Number the senses of some verbs that are new, changed or gone, and return each one's changes."""
    earlier = {lemma: known[lemma] for lemma in lemmas if lemma in known}
    old_shards = {lemma: lineage.members or lineage.shard for lemma, lineage in earlier.items() if lineage.numbers}
    new_shards = {lemma: inventory.verbs[lemma] for lemma in lemmas if lemma in inventory.verbs}
    old, new = _read_members(folder, old_shards), _read_members(folder, new_shards)

    file_of_copies = folder.write_table("lineages", *new.values()) if new else ""
    for row_group, (lemma, members) in enumerate(new.items()):
        copy = Shard(file_of_copies, row_group, len(members))
        if "number" in members.column_names:  # the model keeps its senses, and has numbered them itself
            numbers, issued = members["number"].to_pylist(), earlier[lemma].issued if lemma in earlier else 0
            known[lemma] = Lineage(new_shards[lemma], numbers, max(issued, *numbers), copy)
        else:
            matches = match_senses(Members.of(old[lemma]), Members.of(members)) if lemma in old else {}
            known[lemma] = _continued(earlier.get(lemma), new_shards[lemma], copy, matches)

    if not published:  # a model that is new to the run has no changes
        return []
    changes = []
    for lemma in lemmas:
        had_senses = lemma in published and lemma in old
        before = _shares(earlier[lemma], old[lemma]) if had_senses else {}
        after = _shares(known[lemma], new[lemma]) if lemma in new else {}
        changes.append(_changes(inventory, lemma, before, after))
    return changes


def _continued(earlier: Lineage | None, shard: Shard, members: Shard, matches: dict[int, int]) -> Lineage:
    """Return the lineage in which matched senses keep their numbers, and the others get unused ones."""
    old_numbers, issued = (earlier.numbers, earlier.issued) if earlier else ([], 0)
    fresh = iter(range(issued + 1, issued + 1 + shard.rows))
    numbers = [old_numbers[matches[row]] if row in matches else next(fresh) for row in range(shard.rows)]
    return Lineage(shard, numbers, max(issued, *numbers), members)


def _read_members(folder: RunFolder, shards: dict[str, Shard]) -> dict[str, pa.Table]:
    """Return what each verb's next senses go on from, out of its senses or out of the copy of those columns."""
    members = {}
    tables = read_shards(folder, shards.values(), ["share", "context_ids", "vector", "vector_key", "number", "memory"])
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
