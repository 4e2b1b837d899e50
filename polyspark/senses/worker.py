"""What a worker does to turn a group of verbs into stored senses, whatever the model."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from polyspark.clustering.kmeans import Labels
from polyspark.models.base import Model, Senses, Verb
from polyspark.store.records import EncoderUse, Shard
from polyspark.store.shards import Shelf, read_ids, read_shards, to_column


class VerbInput(NamedTuple):
    """Where one verb's contexts and features are stored."""

    key: str  # of both; the senses are filed under it
    contexts: Shard
    features: Shard | None
    earlier: Shard | None = None  # the published senses, if the model goes on from them


@dataclass(frozen=True)
class InduceTask:
    """A worker's job of inducing some verbs' senses with one model."""

    shelf: Shelf
    model: Model
    verbs: dict[str, VerbInput]
    threads: int

    def __str__(self) -> str:
        return f"the senses of {', '.join(self.verbs)}"

    def run(self) -> EncoderUse | None:
        """Store the verbs' senses, and return how the encoder ran, if the model ran one."""
        folder = self.shelf.folder
        folder.check_from_worker()
        shards = {lemma: verb.features for lemma, verb in self.verbs.items() if verb.features}
        stored = dict(zip(shards, read_shards(folder, shards.values()), strict=True))
        shards = {lemma: verb.earlier for lemma, verb in self.verbs.items() if verb.earlier}
        earlier = dict(zip(shards, read_shards(folder, shards.values(), list(self.model.earlier_columns)), strict=True))
        verbs = [
            Verb(lemma, verb.contexts, stored.get(lemma), earlier.get(lemma)) for lemma, verb in self.verbs.items()
        ]
        induced = list(self.model.induce(verbs, self.threads))

        like = next(filter(None, induced), Senses(np.empty((0, 1), np.float32)))  # one file has one schema
        no_senses = Senses(like.vectors[:0], columns={name: column[:0] for name, column in like.columns.items()})
        tables = {}
        for (lemma, verb), senses in zip(self.verbs.items(), induced, strict=True):
            ids = read_ids(folder, verb.contexts)
            labels = np.zeros(len(ids), np.int64)  # a context without a token vector goes to the commonest sense
            confidences = np.zeros(len(ids), np.float32)
            if senses and senses.labels is not None:
                labelled = np.searchsorted(ids, stored[lemma]["context_id"].to_numpy() if stored else ids)
                labels[labelled] = senses.labels
                if senses.confidences is not None:
                    confidences[labelled] = senses.confidences
            table = _senses_table(lemma, senses or no_senses, ids, labels)
            if self.model.rates_picks:
                by_sense = [confidences[labels == sense] for sense in range(len(table))]
                table = table.append_column("confidences", pa.array(by_sense, pa.list_(pa.float32())))
            tables[verb.key] = table
        if like.encoded_with:
            self.shelf.note_encoder(like.encoded_with)
        self.shelf.put(tables)
        return like.encoded_with


def _senses_table(lemma: str, senses: Senses, ids: NDArray[np.int64], labels: Labels) -> pa.Table:
    """Return a verb's senses as they are stored, given the id and the sense of each of its contexts."""
    members = [ids[labels == sense] for sense in range(len(senses.vectors))]
    shares = [len(contexts) / len(ids) for contexts in members]
    return pa.table(
        {
            "lemma": pa.array([lemma] * len(members), pa.string()),
            "share": pa.array(shares, pa.float64()),
            "weight": pa.array(shares if senses.weights is None else senses.weights, pa.float64()),
            "vector": to_column(senses.vectors),
            "context_ids": pa.array(members, pa.list_(pa.int64())),
            **senses.columns,
        }
    )
