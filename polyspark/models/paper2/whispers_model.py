"""Paper 2's model whose senses are clusters of a verb's nearest words."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
from typing_extensions import override

from polyspark.clustering.kmeans import Labels, unit_length
from polyspark.models.base import Senses, Verb
from polyspark.models.index.uses import Floats
from polyspark.models.paper2.skipgram_model import MultiSenseModel, ranked
from polyspark.models.paper2.trainer import REACH
from polyspark.models.paper2.training import load_word_vectors
from polyspark.models.paper2.whispers import load_directions, neighbour_senses
from polyspark.store.fingerprint import seed_for
from polyspark.store.records import Shard
from polyspark.store.shards import to_matrix
from polyspark.store.skipgram_records import Reach, Trained


class Whispers(MultiSenseModel):
    """`whispers`. A context gets the sense whose vector is nearest to the mean of its words."""

    @override
    def induce(self, verbs: Sequence[Verb], threads: int) -> Iterator[Senses | None]:
        load_directions(self.folder, self._trained.words)  # here, and not by every thread
        return super().induce(verbs, threads)

    @override
    def choose(self, lemma: str, features: pa.Table, senses: pa.Table) -> Labels:
        return self._nearest(features, to_matrix(senses["vector"]))

    @override
    def _senses(self, verb: Verb) -> Senses:
        word, seed = self._vocabulary.id_of(verb.lemma), seed_for(self.config.seed, verb.lemma)
        assert word is not None
        vectors = load_word_vectors(self.folder, self._trained.words)
        directions = load_directions(self.folder, self._trained.words)
        senses, sizes = neighbour_senses(word, vectors, directions, self._reach, self.config.senses.most, seed)
        return Senses(senses) if len(senses) == 1 else ranked(senses, self._nearest(verb.contexts, senses), sizes)

    def _nearest(self, contexts: Shard | pa.Table, senses: Floats) -> Labels:
        return np.argmax(self._window_means(contexts) @ unit_length(senses).T, axis=1)

    @cached_property
    def _trained(self) -> Trained:
        """Plain skip-gram's training, as this model has none of its own."""
        return self._training("sgns")

    @cached_property
    def _reach(self) -> Floats:
        """Each word's cosine with its farthest neighbour."""
        record = self.folder.require_record(f"{self.trainings['sgns']}/{REACH}", Reach)
        return self.folder.read_table(record.file)["cosine"].to_numpy()
