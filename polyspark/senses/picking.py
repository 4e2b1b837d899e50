"""Gives any use of a target one of its stored senses, by the rule that the model's own assignments follow."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import pyarrow as pa

from polyspark.clustering.kmeans import Labels
from polyspark.config.settings import Config
from polyspark.languages.tagsets import WordClasses
from polyspark.models.base import DROPPED, Model, Needs, Picks, StoredVerb
from polyspark.models.table import model_named, needs_encoder
from polyspark.senses.encoders import checkpoint_known_as
from polyspark.store.folder import RunFolder
from polyspark.store.records import EncoderUse, InductionRecord, Inventory, SampleRecord, Shard
from polyspark.store.senses import sense_id
from polyspark.store.shards import read_shards
from polyspark.store.skipgram_records import IndexRecord

TAGS = pa.schema({"sense_id": pa.string(), "confidence": pa.float64(), "novel": pa.bool_()})


@dataclass(frozen=True)
class Picker:
    """One inventory of senses, with the model that chooses among them. It is sent to workers."""

    folder: RunFolder
    inventory: Inventory
    contexts: dict[str, Shard]  # each verb's sample
    model: Model | None  # None if there is nothing to decide, so that no encoder or word vectors are needed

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

    def pick(self, uses: pa.Table, threads: int) -> Picks:
        """Return each use's sense among its verb's. `Model.read_uses` lists the columns of `uses`."""
        model, shards, lemmas = self.model, self.inventory.verbs, uses["lemma"].to_pylist()
        picks = Picks(np.zeros(len(uses), np.int64))
        if model is None:
            return picks
        if model.rates_picks:  # a use without features keeps these
            picks = picks._replace(confidence=np.zeros(len(uses)), novel=np.ones(len(uses), bool))
        undecided = np.flatnonzero([model.rates_picks or shards[lemma].rows > 1 for lemma in lemmas])
        if not len(undecided):
            return picks
        has_features, features = model.read_uses(uses.take(undecided), threads)
        undecided = undecided[has_features]
        positions_by_verb = defaultdict(list)
        for position, use in enumerate(undecided.tolist()):
            positions_by_verb[lemmas[use]].append(position)
        for lemma, positions in positions_by_verb.items():
            senses = _stored_senses(self.folder, shards[lemma], model.choice_columns)
            verb = StoredVerb(lemma, senses, shards[lemma], self.contexts[lemma])
            for of_all, of_verb in zip(picks, model.pick(verb, features.take(positions), threads), strict=True):
                if of_all is not None and of_verb is not None:
                    np.put(of_all, undecided[positions], of_verb)
        return picks

    def tags(self, uses: pa.Table, threads: int) -> pa.Table:
        """Return each use's `sense_id`, and its `confidence` and whether it is `novel`. Each may be null."""
        rows, confidence, novel = self.pick(uses, threads)
        numbers, lemmas = self.inventory.numbers, uses["lemma"].to_pylist()
        pairs = zip(lemmas, rows, strict=True)
        ids = [None if row == DROPPED else sense_id(lemma, numbers[lemma][row]) for lemma, row in pairs]
        nulls = [None] * len(uses)
        # Further digits would only tell of the arithmetic.
        rounded = nulls if confidence is None else pa.array(confidence.round(3), mask=rows == DROPPED)
        return pa.table([ids, rounded, nulls if novel is None else novel & (rows != DROPPED)], schema=TAGS)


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
        return self.picker.pick(self.uses, self.threads).rows, self.picker.encoder_use()


def picker_of(config: Config, sample: SampleRecord, induction: InductionRecord, inventory: Inventory) -> Picker:
    """Return the picker for a stored inventory, with the very encoder or training that made it."""
    folder = RunFolder(config.output)
    contexts = {lemma: verb.shard for lemma, verb in sample.verbs.items()}
    model = replace(model_named(inventory.model, config), layer=inventory.layer, trainings=induction.trainings)
    if inventory.size == len(inventory.verbs) and not model.rates_picks:
        return Picker(folder, inventory, contexts, None)
    if induction.index and model.needs is Needs.INDEX:
        model = replace(model, index=folder.require_record(induction.index, IndexRecord))
    if induction.encoder and needs_encoder(model):
        model = replace(model, checkpoint=checkpoint_known_as(induction.encoder, config))
    return Picker(folder, inventory, contexts, model)


@lru_cache(maxsize=2048)
def _stored_senses(folder: RunFolder, shard: Shard, columns: tuple[str, ...]) -> pa.Table:
    [table] = read_shards(folder, [shard], list(columns))
    return table
