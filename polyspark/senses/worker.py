"""What a worker does to turn a group of verbs into stored senses, whatever the model."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from polyspark.senses.models import SenseModel, Senses, Verb
from polyspark.store.shards import Shard, Shelf, read_shards, to_column, to_matrix


class VerbInput(NamedTuple):
    key: str
    contexts: Shard
    vectors: Shard | None


@dataclass(frozen=True)
class InduceTask:
    shelf: Shelf
    model: SenseModel
    verbs: dict[str, VerbInput]
    threads: int

    def __str__(self) -> str:
        return f"the senses of {', '.join(self.verbs)}"

    def run(self) -> None:
        folder, inputs = self.shelf.folder, self.verbs.values()
        folder.check_from_worker()
        contexts = read_shards(folder, [verb.contexts for verb in inputs], ["context_id"])
        stored = list(read_shards(folder, [verb.vectors for verb in inputs if verb.vectors], ["context_id", "vector"]))
        matrices = [to_matrix(table["vector"]) for table in stored] or [None] * len(inputs)
        induced = list(self.model.induce(list(map(Verb, self.verbs, matrices)), self.threads))

        width = next((senses.vectors.shape[1] for senses in induced if senses), 1)
        tables = {}
        for i, (lemma, senses, table) in enumerate(zip(self.verbs, induced, contexts, strict=True)):
            ids = table["context_id"].to_numpy()
            # A context without a token vector goes to the commonest sense.
            labels = np.zeros(len(ids), np.int64)
            if senses and senses.labels is not None:
                labels[np.searchsorted(ids, stored[i]["context_id"].to_numpy())] = senses.labels
            senses = senses or Senses(np.empty((0, width), np.float32))
            tables[self.verbs[lemma].key] = _senses_table(
                lemma, senses, [ids[labels == n] for n in range(len(senses.vectors))]
            )
        self.shelf.put(tables)


def _senses_table(lemma: str, senses: Senses, members: list[NDArray[np.int64]]) -> pa.Table:
    sizes = np.array([len(ids) for ids in members], np.float64)
    return pa.table(
        {
            "lemma": pa.array([lemma] * len(members), pa.string()),
            "sense_id": pa.array([f"{lemma}#{n + 1}" for n in range(len(members))], pa.string()),
            "share": sizes / sizes.sum(),
            "vector": to_column(senses.vectors),
            "context_ids": pa.array(members, pa.list_(pa.int64())),
        }
    )
