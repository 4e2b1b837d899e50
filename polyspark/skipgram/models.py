"""Paper 2's models, once trained, behind the interface of all sense models."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel

from polyspark.config import ANNOTATING_MODELS, Config
from polyspark.parallel import map_threads
from polyspark.senses.kmeans import Labels, unit_length
from polyspark.senses.models import Senses, Verb, ranked
from polyspark.skipgram.annotation import Annotator, Rule
from polyspark.skipgram.joint import CRP, NP_MSSG, weigh_senses
from polyspark.skipgram.training import Trained, load_word_vectors
from polyspark.skipgram.uses import Floats, context_means
from polyspark.skipgram.vocabulary import IndexRecord, Vocabulary, load_vocabulary
from polyspark.skipgram.whispers import load_directions, neighbour_senses
from polyspark.store.fingerprint import seed_for
from polyspark.store.folder import RunFolder
from polyspark.store.shards import Shard, Shelf, read_shards, to_matrix

TRAINED, RULES, REACH = "trained.json", "rules", "reach.json"  # in a training's folder
JOINT = {"np-mssg": NP_MSSG, "crp": CRP}
_CRP_LEAST_SHARE = 0.01

Contexts: TypeAlias = Shard | pa.Table  # a verb's sample, or other uses of it


class Reach(BaseModel):
    file: str


@dataclass(frozen=True)
class WordVectors:
    """`sgns`: one sense, the word's own vector."""

    folder: RunFolder
    index: IndexRecord
    trained: Trained

    def induce(self, verbs: Sequence[Verb], threads: int) -> Iterator[Senses | None]:
        vocabulary = load_vocabulary(self.folder, self.index.vocabulary)

        def of(verb: Verb) -> Senses | None:
            word = vocabulary.id_of(verb.lemma)
            if word is None:
                return None
            own = self._own_senses(word, vocabulary)
            if not len(own):  # a joint model never saw the verb beside another word
                return Senses(load_word_vectors(self.folder, self.trained.context_words)[word][None])
            return self._senses(verb.lemma, verb.contexts, own, vocabulary)

        return map_threads(of, verbs, threads)

    def label(self, lemma: str, contexts: pa.Table, senses: Floats) -> Labels:
        """Any uses of a verb, as rows of its several senses."""
        vocabulary = load_vocabulary(self.folder, self.index.vocabulary)
        word = vocabulary.id_of(lemma)
        assert word is not None
        labels = self._senses(lemma, contexts, self._own_senses(word, vocabulary), vocabulary).labels
        assert labels is not None
        return labels

    def _own_senses(self, word: int, vocabulary: Vocabulary) -> pa.Table:
        return self._all_senses.filter(pc.equal(self._all_senses["target"], vocabulary.target_of[word]))

    @cached_property
    def _all_senses(self) -> pa.Table:
        return self.folder.read_table(self.trained.senses)

    def _senses(self, lemma: str, contexts: Contexts, own: pa.Table, vocabulary: Vocabulary) -> Senses:
        return Senses(to_matrix(own["vector"]))

    def _means(self, contexts: Contexts, vocabulary: Vocabulary, window: int) -> Floats:
        vectors = load_word_vectors(self.folder, self.trained.context_words)
        uses = vocabulary.uses(contexts, self.index.word_classes)
        return context_means(vectors, uses, np.ones(len(vectors), bool), np.ones(window, np.float32))


@dataclass(frozen=True)
class Joint(WordVectors):
    """`np-mssg` and `crp`. A context gets the sense that training would most likely have given it."""

    method: int
    window: int

    def _senses(self, lemma: str, contexts: Contexts, own: pa.Table, vocabulary: Vocabulary) -> Senses:
        if self.method == CRP:
            own = own.filter(own["count"].to_numpy() >= _CRP_LEAST_SHARE * pc.sum(own["count"]).as_py())
        counts, centres = own["count"].to_numpy().copy(), to_matrix(own["centre"]).copy()
        if len(own) == 1:
            return Senses(to_matrix(own["vector"]))
        means = self._means(contexts, vocabulary, self.window)
        labels = np.array([weigh_senses(self.method, mean, centres, counts).argmax() for mean in means])
        return ranked(to_matrix(own["vector"]), labels, counts)


@dataclass(frozen=True)
class Retrained(WordVectors):
    """`hdp`, x-means and BIRCH: the vectors of the labels that the verb's rule gave in the corpus."""

    name: str
    rules: dict[str, Shard]
    annotator: Annotator

    def _senses(self, lemma: str, contexts: Contexts, own: pa.Table, vocabulary: Vocabulary) -> Senses:
        [rule] = read_shards(self.folder, [self.rules[lemma]])
        given = rule["labels"][0].values  # to the sample
        if not isinstance(contexts, Shard):
            uses = vocabulary.uses(contexts, self.index.word_classes)
            given = pa.array(self.annotator.label({self.name: Rule.from_table(rule)}, uses)[self.name])
        labels = pc.index_in(given, own["sense"].combine_chunks()).fill_null(0).to_numpy()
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
            return ranked(senses, self.label(verb.lemma, verb.contexts, senses), sizes)

        return map_threads(of, verbs, threads)

    def label(self, lemma: str, contexts: Contexts, senses: Floats) -> Labels:
        vocabulary = load_vocabulary(self.folder, self.index.vocabulary)
        return np.argmax(self._means(contexts, vocabulary, self.window) @ unit_length(senses).T, axis=1)


def load_model(name: str, config: Config, index: IndexRecord, trainings: Mapping[str, str]) -> WordVectors:
    """`trainings` holds the folder of each."""
    folder, window = RunFolder(config.output), config.skipgram.window

    def trained(model: str) -> Trained:
        return folder.require_record(f"{trainings[model]}/{TRAINED}", Trained)

    if name in JOINT:
        return Joint(folder, index, trained(name), JOINT[name], window)
    if name in ANNOTATING_MODELS:
        annotator = Annotator(folder, index, None if name == "hdp" else trained("sgns").words)
        return Retrained(
            folder, index, trained(name), name, Shelf(folder, f"{trainings[name]}/{RULES}").stock(), annotator
        )
    if name == "whispers":
        reach = folder.require_record(f"{trainings['sgns']}/{REACH}", Reach).file
        return Whispers(folder, index, trained("sgns"), reach, window, config.senses.most, config.seed)
    return WordVectors(folder, index, trained(name))
