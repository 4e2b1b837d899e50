"""What a worker does to turn a group of verbs into stored senses, whatever the model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from polyspark.clustering.kmeans import Labels
from polyspark.models.base import DROPPED, Earlier, Model, Senses, Verb
from polyspark.store.edits import Edit
from polyspark.store.fingerprint import fingerprint
from polyspark.store.folder import RunFolder
from polyspark.store.records import EncoderUse, Lineage, SampleRecord, Shard
from polyspark.store.shards import Shelf, in_first_row, read_ids, read_shards, to_column

CONTEXTS_PER_TASK = 50_000
_VERSION = 2
_EARLIER_COLUMNS = ["context_ids", "memory", "lemmas"]


class VerbInput(NamedTuple):
    """What one verb's senses are made from."""

    key: str  # of all the rest; the senses are filed under it
    contexts: Shard
    features: Shard | None
    # Only for a model that keeps its senses:
    lineage: Lineage | None = None
    goes_on: bool = False  # see `Earlier`
    edits: Sequence[Edit] = ()


def shelf_of(model: Model, sample: SampleRecord) -> Shelf:
    """Return the shelf for a model's senses, whose name changes with its settings."""
    key = fingerprint(_VERSION, model.settings(), model.training_key(sample), model.encoder_identity())
    return Shelf(model.folder, f"senses/{model.name}-{key}")


def read_verbs(folder: RunFolder, inputs: dict[str, VerbInput]) -> list[Verb]:
    """Return some verbs as a model gets them."""
    shards = {lemma: verb.features for lemma, verb in inputs.items() if verb.features}
    features = dict(zip(shards, read_shards(folder, shards.values()), strict=True))
    lineages = {lemma: verb.lineage for lemma, verb in inputs.items() if verb.lineage and verb.lineage.numbers}
    tables = read_shards(folder, [each.members or each.shard for each in lineages.values()], _EARLIER_COLUMNS)
    earlier = {
        lemma: Earlier(table, lineage.numbers, inputs[lemma].goes_on)
        for (lemma, lineage), table in zip(lineages.items(), tables, strict=True)
    }
    issued = {lemma: verb.lineage.issued for lemma, verb in inputs.items() if verb.lineage}
    return [
        Verb(lemma, verb.contexts, features.get(lemma), earlier.get(lemma), issued.get(lemma, 0), verb.edits)
        for lemma, verb in inputs.items()
    ]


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
        self.shelf.folder.check_from_worker()
        tables, encoded_with = self.induce()
        if encoded_with:
            self.shelf.note_encoder(encoded_with)
        self.shelf.put(tables)
        return encoded_with

    def induce(self) -> tuple[dict[str, pa.Table], EncoderUse | None]:
        """Return each verb's senses under its key, and how the encoder ran. Nothing is written."""
        folder = self.shelf.folder
        verbs = read_verbs(folder, self.verbs)
        stored = {verb.lemma: verb.features for verb in verbs if verb.features is not None}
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
            if self.model.keeps_senses:
                dropped = in_first_row(ids[labels == DROPPED], pa.list_(pa.int64()), len(table))
                table = table.append_column("dropped_ids", dropped)
            tables[verb.key] = table
        return tables, like.encoded_with


def _senses_table(lemma: str, senses: Senses, ids: NDArray[np.int64], labels: Labels) -> pa.Table:
    """Return a verb's senses as they are stored, given the id and the sense of each of its contexts."""
    members = [ids[labels == sense] for sense in range(len(senses.vectors))]
    shares = [len(contexts) / np.count_nonzero(labels != DROPPED) for contexts in members]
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
