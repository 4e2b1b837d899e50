"""Removes the files, and the shards within files, that polyspark wrote and that nothing needs any more.

Records name the files and records that they need, so all that is needed is found by following names.
"""

from collections import defaultdict
from contextlib import nullcontext
from typing import NamedTuple

from polyspark.errors import PolysparkError
from polyspark.store.contents import Contents, file_of
from polyspark.store.folder import REPAIR_ADVICE, RunFolder, to_parquet
from polyspark.store.lock import sole_writer
from polyspark.store.records import MANIFEST, Shard, ShelfMarker

_TOLERATED_WASTE = 0.05  # of a file's bytes; for less it is not written again


class Garbage(NamedTuple):
    """What `gc` removes. `size` is in bytes, and includes the shards that are taken out of the `shrunk` files."""

    files: list[str]
    shrunk: list[str]
    size: int


def collect_garbage(folder: RunFolder, *, dry_run: bool = False) -> Garbage:
    """Remove what the run no longer needs. A dry run only reads, and so takes no lock."""
    folder.check()
    with nullcontext() if dry_run else sole_writer(folder) as writer:
        contents = Contents(folder)
        needed = _needed(contents)
        kept = set(map(file_of, needed))
        kept |= {marker for marker in contents.markers if _is_useful(contents, marker, needed)}
        unneeded = [name for name in contents.files if name not in kept]
        live_groups = _partly_needed(needed)
        waste = dict(
            zip(live_groups, folder.map(lambda name: _waste(folder, name, live_groups[name]), live_groups), strict=True)
        )
        shrunk = [name for name in live_groups if waste[name] > _TOLERATED_WASTE * contents.files[name].size]
        size = sum(contents.files[name].size for name in unneeded) + sum(waste[name] for name in shrunk)
        size += sum(draft.size for draft in contents.drafts.values())
        if writer:
            # Records go first, so that an interruption leaves none that names what is gone.
            writer.confirm()
            contents.delete([name for name in unneeded if name.endswith(".json")])
            writer.confirm()
            contents.delete([*(name for name in unneeded if name.endswith(".parquet")), *contents.drafts])
            _prune_markers(contents, needed, set(shrunk))
            for name in shrunk:
                writer.confirm()
                _shrink(folder, name, live_groups[name])
    return Garbage([*unneeded, *contents.drafts], shrunk, size)


def _needed(contents: Contents) -> set[str | Shard]:
    """Return all that the published result and any interrupted command need. Stop at what cannot be read."""
    since = min([contents.modified(MANIFEST) + 1, *map(contents.modified, contents.unfinished)])
    interrupted = [name for name in contents.records if contents.modified(name) >= since]
    is_first_command = MANIFEST not in contents.files and contents.unfinished
    contents.read_all([*contents.markers, *interrupted])
    faults = {} if is_first_command else contents.faults([MANIFEST])
    faults |= {name: "damaged" for name in [*contents.markers, *interrupted] if not contents.is_readable(name)}
    for name, state in faults.items():
        raise PolysparkError(
            f"{contents.folder.location}/{name}: the file is {state}, so gc cannot tell what is needed and has "
            f"removed nothing; {REPAIR_ADVICE}"
        )
    return {need for need in contents.needed_by([MANIFEST, *interrupted]) if file_of(need) in contents.files}


def _is_useful(contents: Contents, marker: str, needed: set[str | Shard]) -> bool:
    """Return whether a rerun would find needed work by this marker."""
    needs = contents.needs_of(marker)
    shards = [need for need in needs if isinstance(need, Shard)]
    return not needed.isdisjoint(shards) if shards else bool(needs) and needed.issuperset(needs)


def _partly_needed(needed: set[str | Shard]) -> dict[str, set[int]]:
    """Return the needed row groups of each file that is not needed whole."""
    groups = defaultdict(set)
    for need in needed:
        if isinstance(need, Shard) and need.file not in needed:
            groups[need.file].add(need.row_group)
    return dict(sorted(groups.items()))


def _waste(folder: RunFolder, name: str, live: set[int]) -> int:
    """Return the bytes in a table's other row groups."""
    with folder.open_parquet(name) as parquet:
        dead = [parquet.metadata.row_group(group) for group in range(parquet.num_row_groups) if group not in live]
    dead = [group for group in dead if group.num_rows]
    return sum(group.column(column).total_compressed_size for group in dead for column in range(group.num_columns))


def _prune_markers(contents: Contents, needed: set[str | Shard], shrunk: set[str]) -> None:
    """Take the shards that are about to go off their shelves."""
    for name in contents.markers:
        if any(file_of(need) in shrunk and need not in needed for need in contents.needs_of(name)):
            shards = contents.folder.require_record(name, ShelfMarker).root
            live = {key: shard for key, shard in shards.items() if shard in needed}
            contents.folder.write_record(name, ShelfMarker(live))


def _shrink(folder: RunFolder, name: str, live: set[int]) -> None:
    """Write a table again with its other row groups empty, so that every needed shard keeps its address."""
    with folder.open_parquet(name) as parquet:
        empty = parquet.schema_arrow.empty_table()
        groups = [parquet.read_row_group(group) if group in live else empty for group in range(max(live) + 1)]
    folder.write(name, to_parquet(*groups))
