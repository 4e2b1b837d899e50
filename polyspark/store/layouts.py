"""Each sense's neighbours and its place on the map: a row a sense, in the order of the inventory."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from polyspark.store.folder import RunFolder
from polyspark.store.records import Inventory, Shard
from polyspark.store.senses import sense_id
from polyspark.store.shards import read_shards, to_column, to_matrix

_VERBS_PER_GROUP = 256  # in a row group of the file, so that one verb's rows are quick to read


def write_layout(
    folder: RunFolder,
    inventory: Inventory,
    places: NDArray[np.float32],
    neighbours: NDArray[np.int32],
    cosines: NDArray[np.float32],
) -> str:
    """Store each sense's place, the rows of its neighbours and their cosines. Return the file's name."""
    neighbour_lists = pa.FixedSizeListArray.from_arrays(neighbours.ravel(), neighbours.shape[1])
    table = pa.table({"place": to_column(places), "neighbours": neighbour_lists, "cosines": to_column(cosines)})
    group_starts = _verb_starts(inventory)[:-1:_VERBS_PER_GROUP].tolist()
    groups = [table[start:stop] for start, stop in pairwise([*group_starts, len(table)])]
    return folder.write_table("layouts", *groups)


def carry_layout(
    folder: RunFolder, file: str, inventory: Inventory, old_ids: list[str], new_ids: list[str], origins: dict[str, str]
) -> str:
    """Store a layout again for an inventory whose senses have changed. A new sense takes the row of its origin."""
    old_rows, new_rows = ({sense: row for row, sense in enumerate(ids)} for ids in (old_ids, new_ids))
    table = folder.read_table(file).take([old_rows[origins.get(sense, sense)] for sense in new_ids])
    moved_to = np.array([*(new_rows.get(sense, -1) for sense in old_ids), -1], np.int32)  # the last keeps -1 as it is
    neighbours = moved_to[to_matrix(table["neighbours"]).astype(np.intp)]
    return write_layout(folder, inventory, to_matrix(table["place"]), neighbours, to_matrix(table["cosines"]))


def _verb_starts(inventory: Inventory) -> NDArray[np.int64]:
    """Return the row of each verb's first sense, and then the number of rows."""
    return np.cumsum([0, *(shard.rows for shard in inventory.verbs.values())])


class _RowGroup(NamedTuple):
    """The neighbours of the senses in one row group of a layout."""

    number: int
    neighbours: NDArray[np.int64]  # as rows of the whole layout; negative where a sense has too few
    cosines: NDArray[np.float32]


class Layout:
    """A reader of the file that `write_layout` has stored for an inventory."""

    def __init__(self, folder: RunFolder, inventory: Inventory, file: str) -> None:
        self._folder = folder
        self._file = file
        self._numbers = inventory.numbers
        self._lemmas = list(inventory.verbs)
        self._positions = {lemma: position for position, lemma in enumerate(self._lemmas)}
        self._starts = _verb_starts(inventory)
        self._last_read: _RowGroup | None = None

    def rows(self, lemma: str) -> NDArray[np.int64]:
        """Return the rows of a verb's senses."""
        position = self._positions[lemma]
        return np.arange(self._starts[position], self._starts[position + 1])

    def places(self) -> NDArray[np.float32]:
        """Return each sense's x and y."""
        return to_matrix(self._folder.read_table(self._file, ["place"])["place"])

    def nearest(self, lemma: str, most: int | None) -> list[dict[str, float]]:
        """Return, for each of a verb's senses, the cosines of its neighbours by their ids, the nearest first."""
        group = self._row_group(self._positions[lemma] // _VERBS_PER_GROUP)
        rows_in_group = self.rows(lemma) - self._starts[group.number * _VERBS_PER_GROUP]
        neighbours = group.neighbours[rows_in_group, :most]
        cosines = group.cosines[rows_in_group, :most].astype(float).round(3)
        verbs = np.searchsorted(self._starts, neighbours, side="right") - 1
        ranks = neighbours - self._starts[verbs]  # among their own verbs' senses
        return list(map(self._cosines_by_id, verbs.tolist(), ranks.tolist(), cosines.tolist()))

    def _cosines_by_id(self, verbs: list[int], ranks: list[int], cosines: list[float]) -> dict[str, float]:
        """Name one sense's neighbours, each of which is given as its verb's position and its rank in that verb."""
        named = {}
        for verb, rank, cosine in zip(verbs, ranks, cosines, strict=True):
            if verb >= 0:
                lemma = self._lemmas[verb]
                named[sense_id(lemma, self._numbers[lemma][rank])] = cosine
        return named

    def _row_group(self, number: int) -> _RowGroup:
        """Return a row group. The last is kept, as verbs are mostly asked for in their order."""
        if self._last_read is None or self._last_read.number != number:
            [table] = read_shards(self._folder, [Shard(self._file, number, rows=0)], ["neighbours", "cosines"])
            neighbours = to_matrix(table["neighbours"]).astype(np.int64)
            self._last_read = _RowGroup(number, neighbours, to_matrix(table["cosines"]))
        return self._last_read
