"""Gives any use of a target one of its stored senses, by the rule that the model's own assignments follow."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from polyspark.config import SKIPGRAM_MODELS, Config
from polyspark.corpus.formats import WordClasses
from polyspark.encoding.checkpoint import find_checkpoint
from polyspark.encoding.worker import EncoderSpec
from polyspark.errors import PolysparkError
from polyspark.senses.inducers import Vectors
from polyspark.senses.kmeans import Labels, nearest
from polyspark.skipgram.models import WordVectors, load_model
from polyspark.skipgram.vocabulary import IndexRecord
from polyspark.store.folder import RunFolder
from polyspark.store.records import Inventory
from polyspark.store.senses import sense_id
from polyspark.store.shards import Shard, read_shards, to_matrix

if TYPE_CHECKING:
    from polyspark.run import Run


@dataclass(frozen=True)
class Picker:
    """It travels to workers. A model with one sense a verb needs neither an encoder nor word vectors."""

    folder: RunFolder
    inventory: Inventory
    encoder: EncoderSpec | None = None
    word_vectors: WordVectors | None = None

    def reading(self, classes: dict[str, WordClasses]) -> Picker:
        """Also for uses from these corpora."""
        if self.word_vectors is None:
            return self
        index = self.word_vectors.index
        index = index.model_copy(update={"word_classes": index.word_classes | classes})
        return replace(self, word_vectors=replace(self.word_vectors, index=index))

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
        if self.encoder and len(undecided):
            assert self.inventory.layer is not None
            texts, starts, ends = (uses[name].take(undecided).to_pylist() for name in ("text", "start", "end"))
            spans, layer = list(zip(starts, ends, strict=True)), self.inventory.layer
            found = self.encoder.load().encode(texts, spans, [layer], threads=threads)
            undecided, vectors = undecided[found.encoded], found.layers[layer]  # the others get the commonest sense
        by_verb: dict[str, list[int]] = {}
        for position, use in enumerate(undecided.tolist()):
            by_verb.setdefault(lemmas[use], []).append(position)
        for lemma, positions in by_verb.items():
            senses, own = _sense_vectors(self.folder, shards[lemma]), undecided[positions]
            if self.word_vectors:
                rows[own] = self.word_vectors.label(lemma, uses.take(own), senses)
            else:
                rows[own] = nearest(vectors[positions], senses)
        return rows


def picker_of(run: Run, inventory: Inventory, config: Config) -> Picker:
    induction = run.induction
    if all(shard.rows == 1 for shard in inventory.verbs.values()):
        return Picker(run.folder, inventory)
    if inventory.model in SKIPGRAM_MODELS:
        assert induction.index is not None
        index = run.folder.require_record(induction.index, IndexRecord)
        return Picker(
            run.folder, inventory, word_vectors=load_model(inventory.model, config, index, induction.trainings)
        )
    settings = config.encoder
    assert induction.encoder is not None
    checkpoint = find_checkpoint(settings.model_copy(update={"revision": induction.encoder.partition("@")[2] or None}))
    if checkpoint.identity != induction.encoder:
        raise PolysparkError(f"encoder.model: {settings.model} is no longer the encoder that made this run's senses")
    return Picker(
        run.folder, inventory, EncoderSpec(checkpoint, max(settings.layers), settings.device, settings.precision)
    )


@lru_cache(maxsize=2048)
def _sense_vectors(folder: RunFolder, shard: Shard) -> Vectors:
    [table] = read_shards(folder, [shard], ["vector"])
    return to_matrix(table["vector"])
