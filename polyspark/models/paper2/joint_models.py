"""Paper 2's two models that open senses while skip-gram trains."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from typing_extensions import override

from polyspark.clustering.kmeans import Labels, unit_length
from polyspark.models.base import Senses, Verb
from polyspark.models.index.uses import Floats
from polyspark.models.paper2.skipgram_model import MultiSenseModel, ranked
from polyspark.models.paper2.training import load_word_vectors
from polyspark.store.records import Shard
from polyspark.store.shards import to_matrix

_CRP_LEAST_SHARE = 0.01
_MOST_BIAS_ROUNDS = 20

Doubles = NDArray[np.float64]


class _JointModel(MultiSenseModel):
    def _only_vector(self, lemma: str, trained: pa.Table) -> Floats:
        """Return the vector of a verb with one sense, or with none because it never stood beside another word."""
        if len(trained):
            return to_matrix(trained["vector"])
        return load_word_vectors(self.folder, self._trained.context_words)[self._vocabulary.id_of(lemma)][None]


class NonParametric(_JointModel):
    """`np-mssg`. A context gets the sense whose contexts in training are nearest to it."""

    @override
    def choose(self, lemma: str, features: pa.Table, senses: pa.Table) -> Labels:
        return self._nearest(features, self._trained_senses_as_stored(lemma, senses))

    @override
    def _senses(self, verb: Verb) -> Senses:
        trained = self._trained_senses(verb.lemma)
        if len(trained) <= 1:
            return Senses(self._only_vector(verb.lemma, trained))
        return ranked(to_matrix(trained["vector"]), self._nearest(verb.contexts, trained), trained["count"].to_numpy())

    def _nearest(self, contexts: Shard | pa.Table, trained: pa.Table) -> Labels:
        return np.argmax(self._window_means(contexts) @ unit_length(to_matrix(trained["centre"])).T, axis=1)


class Restaurant(_JointModel):
    """`crp`. A context gets the sense with the best sum of fit and `bias`.

    Training draws senses at random, so its likeliest draw, whose bias is the logarithm of the sense's count, is nearly
    always the largest sense. The biases are therefore set so that the sample divides as the training's uses did.
    """

    choice_columns = ("vector", "bias")

    @override
    def choose(self, lemma: str, features: pa.Table, senses: pa.Table) -> Labels:
        trained = self._trained_senses_as_stored(lemma, senses)
        has_bias = "bias" in senses.column_names  # the first release took the likeliest draw
        biases = senses["bias"].to_numpy() if has_bias else np.log(trained["count"].to_numpy())
        return np.argmax(self._fits(features, trained) + biases, axis=1)

    @override
    def _senses(self, verb: Verb) -> Senses:
        trained = self._trained_senses(verb.lemma)
        all_counts = trained["count"].to_numpy()
        trained = trained.filter(pa.array(all_counts >= _CRP_LEAST_SHARE * all_counts.sum(), pa.bool_()))
        if len(trained) <= 1:
            return Senses(self._only_vector(verb.lemma, trained), columns={"bias": pa.array([0.0])})
        fits, counts = self._fits(verb.contexts, trained), trained["count"].to_numpy()
        biases = _biases_for(fits, counts / counts.sum())
        labels = np.argmax(fits + biases, axis=1)
        return ranked(to_matrix(trained["vector"]), labels, counts, {"bias": pa.array(biases)})

    def _fits(self, contexts: Shard | pa.Table, trained: pa.Table) -> Doubles:
        """Return, as contexts by senses, the logarithm of the sigmoid that training weighs a sense's count with."""
        products = self._window_means(contexts).astype(np.float64) @ to_matrix(trained["centre"]).T
        return -np.logaddexp(0, -products)


def _biases_for(fits: Doubles, shares: Doubles) -> Doubles:
    """Return a bias for each column of `fits`, with which it is the largest in about its share of the rows."""
    biases = np.zeros(len(shares))
    for _ in range(_MOST_BIAS_ROUNDS):
        sizes = np.bincount(np.argmax(fits + biases, axis=1), minlength=len(shares))
        if np.abs(sizes - shares * len(fits)).max() < 1:
            break
        for sense, share in enumerate(shares):
            best_other = np.delete(fits + biases, sense, axis=1).max(axis=1)
            # A little less, so that no context lies on the border, where rounding would decide.
            biases[sense] = np.quantile(best_other - fits[:, sense], share) - 1e-9
    return biases
