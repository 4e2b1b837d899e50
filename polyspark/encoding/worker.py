"""What a worker does to turn a group of verbs' contexts into stored token vectors."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyspark.encoding.readers import Flags, Reader
from polyspark.store.folder import RunFolder
from polyspark.store.records import EncoderUse, Shard
from polyspark.store.shards import Shelf, read_ids, read_shards

_CONTEXT_COLUMNS = ["context_id", "lemma", "text", "start", "end", "particle_start", "particle_end"]


class VerbWork(NamedTuple):
    """One verb whose present sample has no stored features."""

    key: str  # under which they are to be filed
    contexts: Shard
    earlier: dict[int, list[Shard]]  # by layer: vectors of the verb's earlier samples


def lacking_vectors(folder: RunFolder, verb: VerbWork) -> Flags:
    """Return for each of a verb's contexts whether some layer has no earlier vector for it."""
    if not all(verb.earlier.values()):
        return np.ones(verb.contexts.rows, bool)
    ids = read_ids(folder, verb.contexts)
    stored = (np.concatenate([read_ids(folder, shard) for shard in shards]) for shards in verb.earlier.values())
    return ~np.logical_and.reduce([np.isin(ids, each) for each in stored])


@dataclass(frozen=True)
class EncodeTask:
    """A worker's job of encoding some verbs' new contexts, and storing them with those that are known."""

    folder: RunFolder
    reader: Reader
    verbs: dict[str, VerbWork]
    shelves: dict[int, Shelf]  # for the layers that these verbs lack
    new_contexts: int
    threads: int

    def __str__(self) -> str:
        return f"encoding {', '.join(self.verbs)}"

    def run(self) -> EncoderUse | None:
        """Store the verbs' vectors, and return how the encoder ran, if any context needed it."""
        folder, verbs = self.folder, self.verbs.values()
        folder.check_from_worker()
        samples = list(read_shards(folder, [verb.contexts for verb in verbs], _CONTEXT_COLUMNS))
        new = [sample.filter(lacking_vectors(folder, verb)) for sample, verb in zip(samples, verbs, strict=True)]
        encoded = self._encode(new) if any(map(len, new)) else {}
        use = self.reader.use() if encoded else None
        for layer, shelf in self.shelves.items():
            if use:
                shelf.note_encoder(use)
            tables = {}
            for number, (verb, sample) in enumerate(zip(verbs, samples, strict=True)):
                fresh = [encoded[layer][number]] if encoded else []
                known = pa.concat_tables([*read_shards(folder, verb.earlier[layer]), *fresh])
                tables[verb.key] = known.take(pc.index_in(sample["context_id"], known["context_id"]).drop_null())
            shelf.put(tables)
        return use

    def _encode(self, groups: list[pa.Table]) -> dict[int, list[pa.Table]]:
        """Return, by layer, the features of each group of contexts."""
        contexts = pa.concat_tables(groups)
        encoded, tables = self.reader.read(contexts, list(self.shelves), self.threads)
        ids = contexts["context_id"].filter(encoded)
        bounds = np.append(0, np.cumsum(encoded))[np.cumsum([0, *map(len, groups)])]
        return {
            layer: [table.add_column(0, "context_id", ids)[start:end] for start, end in pairwise(bounds)]
            for layer, table in tables.items()
        }
