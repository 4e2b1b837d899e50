"""Gives any use of a target one of its stored senses, by the rule that the model's own assignments follow."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import pyarrow as pa

from polyspark.clustering.kmeans import Labels, nearest
from polyspark.config.settings import SKIPGRAM_MODELS, Config
from polyspark.encoding.checkpoint import find_checkpoint
from polyspark.encoding.worker import EncoderSpec
from polyspark.errors import PolysparkError
from polyspark.languages.tagsets import WordClasses
from polyspark.models.adaptive.model import RULE, Adaptive
from polyspark.models.adaptive.reading import SubstituteReader
from polyspark.models.paper2.models import WordVectors, load_model
from polyspark.store.folder import RunFolder
from polyspark.store.records import EncoderUse, InductionRecord, Inventory, Shard
from polyspark.store.senses import sense_id
from polyspark.store.shards import read_shards, to_matrix
from polyspark.store.skipgram_records import IndexRecord


@dataclass(frozen=True)
class Picker:
    """It travels to workers. A model with one sense a verb needs neither an encoder nor word vectors."""

    folder: RunFolder
    inventory: Inventory
    encoder: EncoderSpec | None = None
    word_vectors: WordVectors | None = None
    adaptive: tuple[SubstituteReader, Adaptive] | None = None

    def reading(self, classes: dict[str, WordClasses]) -> Picker:
        """Also for uses from these corpora."""
        if self.word_vectors is None:
            return self
        index = self.word_vectors.index
        index = index.model_copy(update={"word_classes": index.word_classes | classes})
        return replace(self, word_vectors=replace(self.word_vectors, index=index))

    def encoder_use(self) -> EncoderUse | None:
        """Return how the encoder runs in this process; None for a model that picks without one."""
        reader = self.adaptive[0] if self.adaptive else self.encoder
        return reader.use() if reader else None

    def sense_ids(self, uses: pa.Table, rows: Labels) -> list[str]:
        numbers = self.inventory.numbers
        return [
            sense_id(lemma, numbers[lemma][row]) for lemma, row in zip(uses["lemma"].to_pylist(), rows, strict=True)
        ]

    def pick(self, uses: pa.Table, threads: int) -> Labels:
        """The row of each use's sense among its verb's. `uses` has the columns of contexts that the model reads."""
        rows, shards = np.zeros(len(uses), np.int64), self.inventory.verbs
        lemmas = uses["lemma"].to_pylist()
        undecided = np.flatnonzero([shards[lemma].rows > 1 for lemma in lemmas])
        features = None
        if self.adaptive and len(undecided):
            features = self.adaptive[0].beside_mask(uses.take(undecided), threads)
        elif self.encoder and len(undecided):
            assert self.inventory.layer is not None
            encoded, tables = self.encoder.read(uses.take(undecided), [self.inventory.layer], threads)
            undecided, features = undecided[encoded], tables[self.inventory.layer]  # the others get the commonest sense
        by_verb: dict[str, list[int]] = {}
        for position, use in enumerate(undecided.tolist()):
            by_verb.setdefault(lemmas[use], []).append(position)
        for lemma, positions in by_verb.items():
            own = undecided[positions]
            rows[own] = self._label(lemma, uses.take(own) if features is None else features.take(positions))
        return rows

    def _label(self, lemma: str, features: pa.Table) -> Labels:
        shard = self.inventory.verbs[lemma]
        if self.adaptive:
            return self.adaptive[1].label(lemma, features, _senses(self.folder, shard, *RULE))
        if self.word_vectors:
            return self.word_vectors.label(lemma, features, _senses(self.folder, shard, "vector", "bias"))
        return nearest(to_matrix(features["vector"]), to_matrix(_senses(self.folder, shard, "vector")["vector"]))


@dataclass(frozen=True)
class PickTask:
    picker: Picker
    uses: pa.Table
    start: int  # among all the uses
    threads: int

    def __str__(self) -> str:
        return f"choosing senses of {', '.join(self.uses['lemma'].unique().to_pylist())}"

    def run(self) -> tuple[Labels, EncoderUse | None]:
        return self.picker.pick(self.uses, self.threads), self.picker.encoder_use()


def picker_of(config: Config, induction: InductionRecord, inventory: Inventory) -> Picker:
    folder, settings = RunFolder(config.output), config.encoder
    if all(shard.rows == 1 for shard in inventory.verbs.values()):
        return Picker(folder, inventory)
    if inventory.model in SKIPGRAM_MODELS:
        assert induction.index is not None
        index = folder.require_record(induction.index, IndexRecord)
        return Picker(folder, inventory, word_vectors=load_model(inventory.model, config, index, induction.trainings))
    assert induction.encoder is not None
    checkpoint = find_checkpoint(config, revision=induction.encoder.partition("@")[2])
    if checkpoint.identity != induction.encoder:
        raise PolysparkError(f"encoder.model: {checkpoint.model} is no longer the encoder that made this run's senses")
    if inventory.model == "adaptive":
        return Picker(
            folder, inventory, adaptive=(SubstituteReader.of(config, checkpoint), Adaptive.of(config, checkpoint))
        )
    return Picker(folder, inventory, EncoderSpec.of(settings, checkpoint))


@lru_cache(maxsize=2048)
def _senses(folder: RunFolder, shard: Shard, *columns: str) -> pa.Table:
    [table] = read_shards(folder, [shard], list(columns))
    return table
