"""Gives any use of a target one of its stored senses, by the rule that the model's own assignments follow."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import pyarrow as pa

from polyspark.clustering.kmeans import Labels
from polyspark.config.settings import Config
from polyspark.encoding.checkpoint import Checkpoint, find_checkpoint
from polyspark.errors import PolysparkError
from polyspark.languages.tagsets import WordClasses
from polyspark.models.base import Model, Needs
from polyspark.models.table import model_named, needs_encoder
from polyspark.store.folder import RunFolder
from polyspark.store.records import EncoderUse, InductionRecord, Inventory, Shard
from polyspark.store.senses import sense_id
from polyspark.store.shards import read_shards
from polyspark.store.skipgram_records import IndexRecord


@dataclass(frozen=True)
class Picker:
    """One inventory of senses, with the model that chooses among them. It is sent to workers."""

    folder: RunFolder
    inventory: Inventory
    model: Model | None  # None if every verb has one sense, so that no encoder or word vectors are needed

    @property
    def encodes(self) -> bool:
        """Whether picking runs the encoder, and so is worth a cluster."""
        return self.model is not None and self.model.reader is not None

    @property
    def index(self) -> IndexRecord | None:
        """The index, if the model reads a use's lemmas and tags."""
        return self.model.index if self.model else None

    def reading(self, classes: dict[str, WordClasses]) -> Picker:
        """Return a picker that also takes uses from other corpora, given the tags of each."""
        if self.model is None or self.index is None:
            return self
        index = self.index.model_copy(update={"word_classes": self.index.word_classes | classes})
        return replace(self, model=replace(self.model, index=index))

    def encoder_use(self) -> EncoderUse | None:
        """Return how the encoder runs in this process; None for a model that picks without one."""
        return self.model.reader.use() if self.model and self.model.reader else None

    def sense_ids(self, uses: pa.Table, rows: Labels) -> list[str]:
        """Return the ids of the senses that `pick` has given some uses."""
        numbers, lemmas = self.inventory.numbers, uses["lemma"].to_pylist()
        return [sense_id(lemma, numbers[lemma][row]) for lemma, row in zip(lemmas, rows, strict=True)]

    def pick(self, uses: pa.Table, threads: int) -> Labels:
        """Return the row of each use's sense among its verb's. `Model.read_uses` lists the columns of `uses`."""
        rows, shards, lemmas = np.zeros(len(uses), np.int64), self.inventory.verbs, uses["lemma"].to_pylist()
        undecided = np.flatnonzero([shards[lemma].rows > 1 for lemma in lemmas])
        if self.model is None or not len(undecided):
            return rows
        has_features, features = self.model.read_uses(uses.take(undecided), threads)
        undecided = undecided[has_features]
        positions_by_verb = defaultdict(list)
        for position, use in enumerate(undecided.tolist()):
            positions_by_verb[lemmas[use]].append(position)
        for lemma, positions in positions_by_verb.items():
            senses = _stored_senses(self.folder, shards[lemma], self.model.choice_columns)
            rows[undecided[positions]] = self.model.choose(lemma, features.take(positions), senses)
        return rows


@dataclass(frozen=True)
class PickTask:
    """A worker's job of picking the senses of some uses."""

    picker: Picker
    uses: pa.Table
    start: int  # among all the uses
    threads: int

    def __str__(self) -> str:
        return f"choosing senses of {', '.join(self.uses['lemma'].unique().to_pylist())}"

    def run(self) -> tuple[Labels, EncoderUse | None]:
        """Return the row of each use's sense, and how the encoder ran."""
        return self.picker.pick(self.uses, self.threads), self.picker.encoder_use()


def picker_of(config: Config, induction: InductionRecord, inventory: Inventory) -> Picker:
    """Return the picker for a stored inventory, with the very encoder or training that made it."""
    folder = RunFolder(config.output)
    if inventory.size == len(inventory.verbs):
        return Picker(folder, inventory, None)
    model = replace(model_named(inventory.model, config), layer=inventory.layer, trainings=induction.trainings)
    if induction.index and model.needs is Needs.INDEX:
        model = replace(model, index=folder.require_record(induction.index, IndexRecord))
    if induction.encoder and needs_encoder(model):
        model = replace(model, checkpoint=_checkpoint_known_as(induction.encoder, config))
    return Picker(folder, inventory, model)


def _checkpoint_known_as(identity: str, config: Config) -> Checkpoint:
    checkpoint = find_checkpoint(config, revision=identity.partition("@")[2])
    if checkpoint.identity != identity:
        raise PolysparkError(f"encoder.model: {checkpoint.model} is no longer the encoder that made this run's senses")
    return checkpoint


@lru_cache(maxsize=2048)
def _stored_senses(folder: RunFolder, shard: Shard, columns: tuple[str, ...]) -> pa.Table:
    [table] = read_shards(folder, [shard], list(columns))
    return table
