"""Paper 2's models, once trained, behind the interface of all sense models."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from polyspark.clustering.kmeans import Labels, unit_length
from polyspark.compute.threads import map_threads
from polyspark.config.settings import ANNOTATING_MODELS, Config
from polyspark.models.index.uses import Floats, context_means
from polyspark.models.index.vocabulary import Vocabulary, load_vocabulary
from polyspark.models.paper1.models import Senses, Verb, ranked
from polyspark.models.paper2.annotation import Annotator, Rule
from polyspark.models.paper2.joint import CRP, NP_MSSG
from polyspark.models.paper2.training import load_word_vectors
from polyspark.models.paper2.whispers import load_directions, neighbour_senses
from polyspark.store.fingerprint import seed_for
from polyspark.store.folder import RunFolder
from polyspark.store.records import TRAINED, Shard
from polyspark.store.shards import Shelf, read_shards, to_matrix
from polyspark.store.skipgram_records import IndexRecord, Reach, Trained

RULES, REACH = "rules", "reach.json"  # in a training's folder
JOINT = {"np-mssg": NP_MSSG, "crp": CRP}
_CRP_LEAST_SHARE = 0.01
_BIAS_ROUNDS = 20

Contexts: TypeAlias = Shard | pa.Table  # a verb's sample, or other uses of it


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
            return self._senses(verb.lemma, verb.contexts, own)

        return map_threads(of, verbs, threads)

    def label(self, lemma: str, contexts: pa.Table, senses: pa.Table) -> Labels:
        """Any uses of a verb, as rows of its several senses."""
        vocabulary = load_vocabulary(self.folder, self.index.vocabulary)
        word = vocabulary.id_of(lemma)
        assert word is not None
        own = self._own_senses(word, vocabulary)
        # The senses are stored in order of their contexts in the sample, and known by their vectors.
        rows = (to_matrix(senses["vector"])[:, None] == to_matrix(own["vector"])).all(axis=2).argmax(axis=1)
        return self._label(lemma, contexts, own.take(rows), senses)

    def _label(self, lemma: str, contexts: Contexts, own: pa.Table, senses: pa.Table | None = None) -> Labels:
        """Return each context's row in `own`. `senses` are the same senses as they were stored, once they are."""
        raise NotImplementedError("a model with one sense has nothing to choose")

    def _own_senses(self, word: int, vocabulary: Vocabulary) -> pa.Table:
        return self._all_senses.filter(pc.equal(self._all_senses["target"], vocabulary.target_of[word]))

    @cached_property
    def _all_senses(self) -> pa.Table:
        return self.folder.read_table(self.trained.senses)

    def _senses(self, lemma: str, contexts: Shard, own: pa.Table) -> Senses:
        vectors = to_matrix(own["vector"])
        return (
            ranked(vectors, self._label(lemma, contexts, own), own["count"].to_numpy())
            if len(own) > 1
            else Senses(vectors)
        )

    def _means(self, contexts: Contexts, window: int) -> Floats:
        vectors = load_word_vectors(self.folder, self.trained.context_words)
        uses = load_vocabulary(self.folder, self.index.vocabulary).uses(contexts, self.index.word_classes)
        return context_means(vectors, uses, np.ones(len(vectors), bool), np.ones(window, np.float32))


@dataclass(frozen=True)
class NearestContexts(WordVectors):
    """`np-mssg`. A context gets the sense whose contexts in training are nearest to it."""

    window: int

    def _label(self, lemma: str, contexts: Contexts, own: pa.Table, senses: pa.Table | None = None) -> Labels:
        return np.argmax(self._means(contexts, self.window) @ unit_length(to_matrix(own["centre"])).T, axis=1)


@dataclass(frozen=True)
class Restaurant(WordVectors):
    """`crp`. A context gets the sense with the best sum of fit and `bias`.

    Training draws senses at random, so its likeliest draw, whose bias is the logarithm of the sense's count, is nearly
    always the largest sense. The biases are therefore set so that the sample divides as the training's uses did.
    """

    window: int

    def induce(self, verbs: Sequence[Verb], threads: int) -> Iterator[Senses | None]:
        for senses in super().induce(verbs, threads):
            yield senses._replace(columns={"bias": pa.array([0.0])}) if senses and not senses.columns else senses

    def _senses(self, lemma: str, contexts: Shard, own: pa.Table) -> Senses:
        own = own.filter(own["count"].to_numpy() >= _CRP_LEAST_SHARE * pc.sum(own["count"]).as_py())
        vectors, counts = to_matrix(own["vector"]), own["count"].to_numpy()
        if len(own) == 1:
            return Senses(vectors)
        fits = self._fits(contexts, own)
        biases = _biases_for(fits, counts / counts.sum())
        return ranked(vectors, np.argmax(fits + biases, axis=1), counts, {"bias": pa.array(biases)})

    def _label(self, lemma: str, contexts: Contexts, own: pa.Table, senses: pa.Table | None = None) -> Labels:
        has_bias = senses is not None and "bias" in senses.column_names  # the first release took the likeliest draw
        biases = senses["bias"].to_numpy() if senses and has_bias else np.log(own["count"].to_numpy())
        return np.argmax(self._fits(contexts, own) + biases, axis=1)

    def _fits(self, contexts: Contexts, own: pa.Table) -> NDArray[np.float64]:
        """Contexts by senses: the logarithm of the sigmoid that training weighs a sense's count with."""
        products = self._means(contexts, self.window).astype(np.float64) @ to_matrix(own["centre"]).T
        return -np.logaddexp(0, -products)


def _biases_for(fits: NDArray[np.float64], shares: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return a bias for each column of `fits`, with which it is the largest in about its share of the rows."""
    biases = np.zeros(len(shares))
    for _ in range(_BIAS_ROUNDS):
        for sense, share in enumerate(shares):
            best_other = np.delete(fits + biases, sense, axis=1).max(axis=1)
            # A little less, so that no context lies on the border, where rounding would decide.
            biases[sense] = np.quantile(best_other - fits[:, sense], share) - 1e-9
    return biases


@dataclass(frozen=True)
class Retrained(WordVectors):
    """`hdp`, x-means and BIRCH: the vectors of the labels that the verb's rule gave in the corpus."""

    name: str
    rules: dict[str, Shard]
    annotator: Annotator

    def _label(self, lemma: str, contexts: Contexts, own: pa.Table, senses: pa.Table | None = None) -> Labels:
        [rule] = read_shards(self.folder, [self.rules[lemma]])
        given = rule["labels"][0].values  # to the sample
        if not isinstance(contexts, Shard):
            uses = load_vocabulary(self.folder, self.index.vocabulary).uses(contexts, self.index.word_classes)
            given = pa.array(self.annotator.label({self.name: Rule.from_table(rule)}, uses)[self.name])
        return pc.index_in(given, own["sense"].combine_chunks()).fill_null(0).to_numpy()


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
            return ranked(senses, self._nearest(verb.contexts, senses), sizes)

        return map_threads(of, verbs, threads)

    def label(self, lemma: str, contexts: pa.Table, senses: pa.Table) -> Labels:
        return self._nearest(contexts, to_matrix(senses["vector"]))

    def _nearest(self, contexts: Contexts, senses: Floats) -> Labels:
        return np.argmax(self._means(contexts, self.window) @ unit_length(senses).T, axis=1)


def load_model(name: str, config: Config, index: IndexRecord, trainings: Mapping[str, str]) -> WordVectors:
    """`trainings` holds the folder of each."""
    folder, window = RunFolder(config.output), config.skipgram.window

    def trained(model: str) -> Trained:
        return folder.require_record(f"{trainings[model]}/{TRAINED}", Trained)

    if name in JOINT:
        return (Restaurant if name == "crp" else NearestContexts)(folder, index, trained(name), window)
    if name in ANNOTATING_MODELS:
        annotator = Annotator(folder, index, None if name == "hdp" else trained("sgns").words)
        return Retrained(
            folder, index, trained(name), name, Shelf(folder, f"{trainings[name]}/{RULES}").stock(), annotator
        )
    if name == "whispers":
        reach = folder.require_record(f"{trainings['sgns']}/{REACH}", Reach).file
        return Whispers(folder, index, trained("sgns"), reach, window, config.senses.most, config.seed)
    return WordVectors(folder, index, trained(name))
