"""What a worker does to turn a group of verbs' contexts into stored token vectors."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from polyspark.config.settings import EncoderSettings
from polyspark.encoding.checkpoint import Checkpoint
from polyspark.errors import PolysparkError
from polyspark.store.folder import RunFolder
from polyspark.store.records import EncoderUse, Shard
from polyspark.store.shards import Shelf, read_ids, read_shards, to_column

if TYPE_CHECKING:
    from polyspark.encoding.encoder import Encoder

_VERSION = 1

Flags = NDArray[np.bool_]


class Reader(Protocol):
    """What stands for a model on the driver, and makes a row of features for each context on a worker."""

    def read(self, contexts: pa.Table, layers: list[int], threads: int) -> tuple[Flags, dict[int, pa.Table]]:
        """Which contexts have a row, and the rows for each layer."""

    def use(self) -> EncoderUse:
        """Return how the encoder runs in this process. It is loaded if it has not been."""


@dataclass(frozen=True)
class EncoderSpec:
    """Stands for an encoder on the driver, which never loads one for a cluster."""

    checkpoint: Checkpoint
    depth: int
    device: str
    precision: str

    @classmethod
    def of(cls, settings: EncoderSettings, checkpoint: Checkpoint) -> EncoderSpec:
        for layer in settings.layers:
            if not 0 <= layer <= checkpoint.depth:
                raise PolysparkError(
                    f"encoder.layers: {checkpoint.model} has the layers 0 to {checkpoint.depth}, not {layer}"
                )
        return cls(checkpoint, max(settings.layers), settings.device, settings.precision)

    def load(self) -> Encoder:
        return _load(self)

    def use(self) -> EncoderUse:
        return self.load().use

    def read(self, contexts: pa.Table, layers: list[int], threads: int) -> tuple[Flags, dict[int, pa.Table]]:
        spans = list(zip(contexts["start"].to_pylist(), contexts["end"].to_pylist(), strict=True))
        found = self.load().encode(contexts["text"].to_pylist(), spans, layers, threads=threads)
        windowed = found.windowed[found.encoded]
        tables = {n: pa.table({"vector": to_column(each), "windowed": windowed}) for n, each in found.layers.items()}
        return found.encoded, tables

    def identity(self, layer: int | None) -> object:
        """All that a layer's vectors depend on, beyond rounding."""
        return _VERSION, self.checkpoint.identity, self.precision, layer


@lru_cache(maxsize=1)
def _load(spec: EncoderSpec) -> Encoder:
    from polyspark.encoding.encoder import Encoder  # torch takes seconds to import

    model, revision = spec.checkpoint.model, spec.checkpoint.revision
    return Encoder(model, depth=spec.depth, revision=revision, device=spec.device, precision=spec.precision)


class VerbWork(NamedTuple):
    key: str
    contexts: Shard
    earlier: dict[int, list[Shard]]  # by layer: vectors of the verb's earlier samples


def lacking_vectors(folder: RunFolder, verb: VerbWork) -> Flags:
    """For each context, whether some layer has no earlier vector for it."""
    if not all(verb.earlier.values()):
        return np.ones(verb.contexts.rows, bool)
    ids = read_ids(folder, verb.contexts)
    stored = (np.concatenate([read_ids(folder, shard) for shard in shards]) for shards in verb.earlier.values())
    return ~np.logical_and.reduce([np.isin(ids, each) for each in stored])


@dataclass(frozen=True)
class EncodeTask:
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
        samples = list(read_shards(folder, [verb.contexts for verb in verbs], ["context_id", "text", "start", "end"]))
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
        """By layer, the vectors of each group of contexts."""
        contexts = pa.concat_tables(groups)
        encoded, tables = self.reader.read(contexts, list(self.shelves), self.threads)
        ids = contexts["context_id"].filter(encoded)
        bounds = np.append(0, np.cumsum(encoded))[np.cumsum([0, *map(len, groups)])]
        return {
            layer: [table.add_column(0, "context_id", ids)[start:end] for start, end in pairwise(bounds)]
            for layer, table in tables.items()
        }
