"""Removes the files, and the shards within files, that polyspark wrote and that nothing needs any more.

Records name the files and records that they need, so all that is needed is found by following names.
"""

from collections import defaultdict
from typing import NamedTuple

from polyspark.errors import PolysparkError
from polyspark.store.contents import Contents, file_of
from polyspark.store.folder import REPAIR_ADVICE, RunFolder, to_parquet
from polyspark.store.lock import Writer, sole_writer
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
    if dry_run:
        return _Collection(folder).garbage()
    with sole_writer(folder) as writer:
        collection = _Collection(folder)
        garbage = collection.garbage()
        collection.remove(writer)
    return garbage


class _Collection:
    """One collection of garbage. Making it only reads the run, and finds what `remove` then takes away."""

    def __init__(self, folder: RunFolder) -> None:
        self._folder = folder
        self._contents = Contents(folder)
        self._needed = _find_needed(self._contents)
        self._unneeded = _unneeded_files(self._contents, self._needed)
        self._live_groups = _partly_needed(self._needed)
        self._waste = _files_to_shrink(self._contents, self._live_groups)

    def garbage(self) -> Garbage:
        """Return what is to be removed. Ask before `remove`, which forgets the files' sizes."""
        files, drafts = self._contents.files, self._contents.drafts
        size = sum(files[name].size for name in self._unneeded)
        size += sum(draft.size for draft in drafts.values())
        size += sum(self._waste.values())
        return Garbage(files=[*self._unneeded, *drafts], shrunk=list(self._waste), size=size)

    def remove(self, writer: Writer) -> None:
        """Delete the unneeded files and shrink the wasteful ones."""
        records = [name for name in self._unneeded if name.endswith(".json")]
        tables = [name for name in self._unneeded if name.endswith(".parquet")]
        # Records go first, so that an interruption leaves none that names what is gone.
        writer.confirm()
        self._contents.delete(records)
        writer.confirm()
        self._contents.delete([*tables, *self._contents.drafts])
        _prune_markers(self._contents, self._needed, set(self._waste))
        for name in self._waste:
            writer.confirm()
            _shrink(self._folder, name, self._live_groups[name])


def _find_needed(contents: Contents) -> set[str | Shard]:
    """Return the files and shards that the published result and any interrupted command need."""
    unpublished = _unpublished_records(contents)
    _require_readable(contents, [*contents.markers, *unpublished])
    return {need for need in contents.needed_by([MANIFEST, *unpublished]) if file_of(need) in contents.files}


def _unpublished_records(contents: Contents) -> list[str]:
    """Return the records written after the last publication, or since any unfinished command began."""
    after_publication = contents.modified(MANIFEST) + 1
    since = min([after_publication, *map(contents.modified, contents.unfinished)])
    return [name for name in contents.records if contents.modified(name) >= since]


def _require_readable(contents: Contents, records: list[str]) -> None:
    """Refuse to go on if the published result or one of the records cannot be read, since it might need any file."""
    contents.read_all(records)
    is_first_command = MANIFEST not in contents.files and contents.unfinished
    faults = {} if is_first_command else contents.faults([MANIFEST])
    faults |= {name: "damaged" for name in records if not contents.is_readable(name)}
    if faults:
        name, state = next(iter(faults.items()))
        raise PolysparkError(
            f"{contents.folder.location}/{name}: the file is {state}, so gc cannot tell what is needed and has "
            f"removed nothing; {REPAIR_ADVICE}"
        )


def _unneeded_files(contents: Contents, needed: set[str | Shard]) -> list[str]:
    """Return the files of which no part is needed, and which are no marker of needed work."""
    kept = set(map(file_of, needed))
    kept |= {marker for marker in contents.markers if _is_useful(contents, marker, needed)}
    return [name for name in contents.files if name not in kept]


def _is_useful(contents: Contents, marker: str, needed: set[str | Shard]) -> bool:
    """Return whether a rerun would find needed work by this marker."""
    needs = contents.needs_of(marker)
    shards = [need for need in needs if isinstance(need, Shard)]
    if shards:  # each of them can be used without the others
        return not needed.isdisjoint(shards)
    return bool(needs) and needed.issuperset(needs)


def _partly_needed(needed: set[str | Shard]) -> dict[str, set[int]]:
    """Return the needed row groups of each file that is not needed whole."""
    groups = defaultdict(set)
    for need in needed:
        if isinstance(need, Shard) and need.file not in needed:
            groups[need.file].add(need.row_group)
    return dict(sorted(groups.items()))


def _files_to_shrink(contents: Contents, live_groups: dict[str, set[int]]) -> dict[str, int]:
    """Return the wasted bytes of each partly needed file that wastes enough to be worth writing again."""
    folder = contents.folder
    wasted = folder.map(lambda name: _wasted_bytes(folder, name, live_groups[name]), live_groups)
    return {
        name: waste
        for name, waste in zip(live_groups, wasted, strict=True)
        if waste > _TOLERATED_WASTE * contents.files[name].size
    }


def _wasted_bytes(folder: RunFolder, name: str, live: set[int]) -> int:
    """Return the bytes in those of a table's row groups that are not live."""
    with folder.open_parquet(name) as parquet:
        dead = [parquet.metadata.row_group(group) for group in range(parquet.num_row_groups) if group not in live]
    dead = [group for group in dead if group.num_rows]  # an earlier shrinking has emptied the others
    return sum(group.column(column).total_compressed_size for group in dead for column in range(group.num_columns))


def _prune_markers(contents: Contents, needed: set[str | Shard], shrunk: set[str]) -> None:
    """Take the shards that are about to go off their shelves."""
    for name in contents.markers:
        loses_a_shard = any(file_of(need) in shrunk and need not in needed for need in contents.needs_of(name))
        if loses_a_shard:
            shards = contents.folder.require_record(name, ShelfMarker).root
            live = {key: shard for key, shard in shards.items() if shard in needed}
            contents.folder.write_record(name, ShelfMarker(live))


def _shrink(folder: RunFolder, name: str, live: set[int]) -> None:
    """Write a table again with all but its live row groups empty, so that every needed shard keeps its address."""
    with folder.open_parquet(name) as parquet:
        empty = parquet.schema_arrow.empty_table()
        groups = [parquet.read_row_group(group) if group in live else empty for group in range(max(live) + 1)]
    folder.write(name, to_parquet(*groups))
