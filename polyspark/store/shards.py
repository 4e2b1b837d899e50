"""Per-verb tables, and how a rerun finds the ones that it need not make again."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby
from typing import TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from polyspark.store.fingerprint import fingerprint
from polyspark.store.folder import RunFolder, unique_name
from polyspark.store.records import EncoderUse, Shard, ShelfMarker

Name = TypeVar("Name")


@dataclass(frozen=True)
class Shelf:
    """The shards that one stage made under one set of settings, each filed under a key of its input."""

    folder: RunFolder
    name: str

    def stock(self) -> dict[str, Shard]:
        """The oldest first."""
        markers = self.folder.markers(self.name, ShelfMarker)
        return {key: shard for marker in markers for key, shard in marker.root.items()}

    def put(self, tables: Mapping[str, pa.Table]) -> None:
        file = self.folder.write_table(self.name, *tables.values())
        shards = {key: Shard(file, group, len(table)) for group, (key, table) in enumerate(tables.items())}
        self.folder.write_record(unique_name(self.name, ".json"), ShelfMarker(shards))

    def clear(self) -> None:
        """Forget all that is on the shelf. The files stay, as a published record may name them."""
        self.folder.map(self.folder.delete, self.folder.records_in(self.name))

    def note_encoder(self, use: EncoderUse) -> None:
        """Record how the shards that are about to be put were encoded."""
        self.folder.write_record(f"{self.name}/encoders/{fingerprint(use.model_dump())}.json", use)

    def encoder_notes(self) -> list[str]:
        """Return the names of the records that `note_encoder` has written."""
        return self.folder.records_in(f"{self.name}/encoders")


def lacking_from(stocks: Mapping[Name, Container[str]], keys: Mapping[str, str]) -> dict[tuple[Name, ...], list[str]]:
    """The lemmas whose key some stocks lack, grouped by which those are."""
    groups = defaultdict(list)
    for lemma, key in keys.items():
        if names := tuple(name for name, stock in stocks.items() if key not in stock):
            groups[names].append(lemma)
    return groups


def read_shards(folder: RunFolder, shards: Iterable[Shard], columns: list[str] | None = None) -> Iterator[pa.Table]:
    for file, neighbours in groupby(shards, lambda shard: shard.file):
        with folder.open_parquet(file) as parquet:
            for shard in neighbours:
                yield parquet.read_row_group(shard.row_group, columns, use_threads=False)


def read_ids(folder: RunFolder, shard: Shard) -> NDArray[np.int64]:
    [table] = read_shards(folder, [shard], ["context_id"])
    return table["context_id"].to_numpy()


def to_column(vectors: NDArray[np.floating]) -> pa.FixedSizeListArray:
    values = pa.array(vectors.astype(np.float32, copy=False).ravel())
    return pa.FixedSizeListArray.from_arrays(values, vectors.shape[1])


def to_matrix(column: pa.ChunkedArray) -> NDArray[np.float32]:
    return np.asarray(column.combine_chunks().flatten()).reshape(-1, column.type.list_size)
