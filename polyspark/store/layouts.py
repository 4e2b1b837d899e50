"""Each sense's neighbours and its place on the map: a row a sense, in the order of the inventory."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from polyspark.store.folder import RunFolder
from polyspark.store.records import Classing, Inventory, Shard
from polyspark.store.senses import sense_id
from polyspark.store.shards import read_shards, to_column, to_matrix

_VERBS_PER_GROUP = 256  # so that one verb's rows are quick to read


def write_layout(
    folder: RunFolder,
    inventory: Inventory,
    places: NDArray[np.float32],
    neighbours: NDArray[np.int32],
    cosines: NDArray[np.float32],
) -> str:
    rows = pa.FixedSizeListArray.from_arrays(neighbours.ravel(), neighbours.shape[1])
    table = pa.table({"place": to_column(places), "neighbours": rows, "cosines": to_column(cosines)})
    starts = _starts(inventory)[:-1:_VERBS_PER_GROUP].tolist()
    groups = (table[start:stop] for start, stop in zip(starts, [*starts[1:], len(table)], strict=True))
    return folder.write_table("layouts", *groups)


def _starts(inventory: Inventory) -> NDArray[np.int64]:
    return np.cumsum([0, *(shard.rows for shard in inventory.verbs.values())])


class Layout:
    """Reads what the evaluate stage stored about one inventory's senses. It reads no sense vectors."""

    def __init__(self, folder: RunFolder, inventory: Inventory, classing: Classing) -> None:
        self._folder, self._inventory, self.classing = folder, inventory, classing
        self._lemmas, self._starts = list(inventory.verbs), _starts(inventory)
        self._positions = {lemma: position for position, lemma in enumerate(self._lemmas)}
        memberships = folder.read_table(classing.file, ["class_id", "strongest"])
        self.class_ids: NDArray[np.int64] = memberships["class_id"].filter(memberships["strongest"]).to_numpy()
        self._group = -1

    def places(self) -> NDArray[np.float32]:
        return to_matrix(self._folder.read_table(self.classing.layout, ["place"])["place"])

    def classes_of(self, lemma: str) -> list[int]:
        return self.class_ids[self._rows(lemma)].tolist()

    def nearest(self, lemma: str, most: int | None) -> list[dict[str, float]]:
        """For each of the verb's senses, the cosines of its neighbours by their ids, the nearest first."""
        group = self._positions[lemma] // _VERBS_PER_GROUP
        if group != self._group:
            [table] = read_shards(self._folder, [Shard(self.classing.layout, group, 0)], ["neighbours", "cosines"])
            self._group, self._neighbours, self._cosines = group, *map(to_matrix, table.columns)
        rows = self._rows(lemma) - self._starts[group * _VERBS_PER_GROUP]
        neighbours = self._neighbours[rows, :most].astype(np.int64)
        verbs = np.searchsorted(self._starts, neighbours, side="right") - 1
        ranks, cosines = neighbours - self._starts[verbs], self._cosines[rows, :most].astype(float).round(3)
        lemmas, numbers = self._lemmas, self._inventory.numbers
        return [
            {
                sense_id(lemmas[verb], numbers[lemmas[verb]][rank]): cosine
                for verb, rank, cosine in zip(*sense, strict=True)
                if verb >= 0
            }
            for sense in zip(verbs.tolist(), ranks.tolist(), cosines.tolist(), strict=True)
        ]

    def _rows(self, lemma: str) -> NDArray[np.int64]:
        position = self._positions[lemma]
        return np.arange(self._starts[position], self._starts[position + 1])
