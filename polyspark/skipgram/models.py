"""Paper 2's models, once trained, behind the interface of all sense models."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyspark.parallel import map_threads
from polyspark.senses.kmeans import unit_length
from polyspark.senses.models import Senses, Verb, ranked
from polyspark.skipgram.joint import CRP, weigh_senses
from polyspark.skipgram.training import Trained, load_word_vectors
from polyspark.skipgram.uses import Floats, context_means
from polyspark.skipgram.vocabulary import IndexRecord, Vocabulary, load_vocabulary
from polyspark.skipgram.whispers import load_directions, neighbour_senses
from polyspark.store.fingerprint import seed_for
from polyspark.store.folder import RunFolder
from polyspark.store.shards import Shard, read_shards, to_matrix

_CRP_LEAST_SHARE = 0.01


@dataclass(frozen=True)
class WordVectors:
    """`sgns`: one sense, the word's own vector."""

    uses_token_vectors: ClassVar[bool] = False
    folder: RunFolder
    index: IndexRecord
    trained: Trained

    def induce(self, verbs: Sequence[Verb], threads: int) -> Iterator[Senses | None]:
        vocabulary = load_vocabulary(self.folder, self.index.vocabulary)
        senses = self.folder.read_table(self.trained.senses)

        def of(verb: Verb) -> Senses | None:
            word = vocabulary.id_of(verb.lemma)
            if word is None:
                return None
            own = senses.filter(pc.equal(senses["target"], vocabulary.target_of[word]))
            if not len(own):  # a joint model never saw the verb beside another word
                return Senses(load_word_vectors(self.folder, self.trained.context_words)[word][None])
            return self._senses(verb, own, vocabulary)

        return map_threads(of, verbs, threads)

    def _senses(self, verb: Verb, own: pa.Table, vocabulary: Vocabulary) -> Senses:
        return Senses(to_matrix(own["vector"]))

    def _contexts(self, verb: Verb, vocabulary: Vocabulary, window: int) -> Floats:
        vectors = load_word_vectors(self.folder, self.trained.context_words)
        uses = vocabulary.uses(verb.contexts, self.index.word_classes)
        return context_means(vectors, uses, np.ones(len(vectors), bool), np.ones(window, np.float32))


@dataclass(frozen=True)
class Joint(WordVectors):
    """`np-mssg` and `crp`. A context gets the sense that training would most likely have given it."""

    method: int
    window: int

    def _senses(self, verb: Verb, own: pa.Table, vocabulary: Vocabulary) -> Senses:
        if self.method == CRP:
            own = own.filter(own["count"].to_numpy() >= _CRP_LEAST_SHARE * pc.sum(own["count"]).as_py())
        counts, centres = own["count"].to_numpy().copy(), to_matrix(own["centre"]).copy()
        if len(own) == 1:
            return Senses(to_matrix(own["vector"]))
        contexts = self._contexts(verb, vocabulary, self.window)
        labels = np.array([weigh_senses(self.method, context, centres, counts).argmax() for context in contexts])
        return ranked(to_matrix(own["vector"]), labels, counts)


@dataclass(frozen=True)
class Retrained(WordVectors):
    """`hdp`, x-means and BIRCH: the vectors of the labels that the verb's rule gave in the corpus."""

    rules: dict[str, Shard]

    def _senses(self, verb: Verb, own: pa.Table, vocabulary: Vocabulary) -> Senses:
        [rule] = read_shards(self.folder, [self.rules[verb.lemma]], ["labels"])
        labels = pc.index_in(rule["labels"][0].values, own["sense"].combine_chunks()).fill_null(0).to_numpy()
        return ranked(to_matrix(own["vector"]), labels, own["count"].to_numpy())


@dataclass(frozen=True)
class Whispers(WordVectors):
    """A context gets the sense whose vector is nearest to the mean of its words."""

    reach: str
    window: int
    most: int
    seed: int

    def induce(self, verbs: Sequence[Verb], threads: int) -> Iterator[Senses | None]:
        vocabulary = load_vocabulary(self.folder, self.index.vocabulary)
        vectors = load_word_vectors(self.folder, self.trained.words)
        directions = load_directions(self.folder, self.trained.words)
        reach = self.folder.read_table(self.reach)["cosine"].to_numpy()

        def of(verb: Verb) -> Senses | None:
            word = vocabulary.id_of(verb.lemma)
            if word is None:
                return None
            seed = seed_for(self.seed, verb.lemma)
            senses, sizes = neighbour_senses(word, vectors, directions, reach, self.most, seed)
            if len(senses) == 1:
                return Senses(senses)
            fit = self._contexts(verb, vocabulary, self.window) @ unit_length(senses).T
            return ranked(senses, fit.argmax(axis=1), sizes)

        return map_threads(of, verbs, threads)
