"""What a worker does to turn a group of verbs' contexts into stored token vectors."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from polyspark.encoding.checkpoint import Checkpoint
from polyspark.store.folder import RunFolder
from polyspark.store.records import VerbSample
from polyspark.store.shards import Shelf, read_shards, to_column

if TYPE_CHECKING:
    from polyspark.encoding.encoder import Encoder

_VERSION = 1


@dataclass(frozen=True)
class EncoderSpec:
    """Stands for an encoder on the driver, which never loads one for a cluster."""

    checkpoint: Checkpoint
    depth: int
    device: str
    precision: str

    def load(self) -> Encoder:
        return _load(self)

    def identity(self, layer: int | None) -> object:
        """All that a layer's vectors depend on, beyond rounding."""
        return _VERSION, self.checkpoint.identity, self.precision, layer


@lru_cache(maxsize=1)
def _load(spec: EncoderSpec) -> Encoder:
    from polyspark.encoding.encoder import Encoder  # torch takes seconds to import

    model, revision = spec.checkpoint.model, spec.checkpoint.revision
    return Encoder(model, depth=spec.depth, revision=revision, device=spec.device, precision=spec.precision)


@dataclass(frozen=True)
class EncodeTask:
    folder: RunFolder
    encoder: EncoderSpec
    verbs: dict[str, VerbSample]
    shelves: dict[int, Shelf]  # for the layers that these verbs lack
    threads: int

    def __str__(self) -> str:
        return f"encoding {', '.join(self.verbs)}"

    def run(self) -> None:
        self.folder.check_from_worker()
        shards = [verb.shard for verb in self.verbs.values()]
        contexts = pa.concat_tables(read_shards(self.folder, shards, ["context_id", "text", "start", "end"]))
        spans = list(zip(contexts["start"].to_pylist(), contexts["end"].to_pylist(), strict=True))
        found = self.encoder.load().encode(
            contexts["text"].to_pylist(), spans, list(self.shelves), threads=self.threads
        )
        ids, windowed = contexts["context_id"].filter(found.encoded), found.windowed[found.encoded]
        ends = np.cumsum(found.encoded)[np.cumsum([shard.rows for shard in shards]) - 1]
        for layer, shelf in self.shelves.items():
            table = pa.table({"context_id": ids, "vector": to_column(found.layers[layer]), "windowed": windowed})
            bounds = zip(self.verbs.values(), [0, *ends], ends, strict=False)
            shelf.put({verb.key: table[start:end] for verb, start, end in bounds})
