"""Groups a verb's uses by their substitutes: average linkage, cut at one distance for all verbs."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy import sparse

from polyspark.clustering.kmeans import Labels, by_size, means, unit_length
from polyspark.compute.threads import map_threads
from polyspark.config.settings import AdaptiveSettings, Config
from polyspark.encoding.checkpoint import Checkpoint
from polyspark.models.adaptive.words import Lemmas, lemma_of, lemmas_of
from polyspark.models.paper1.models import Senses, Verb
from polyspark.store.shards import to_column, to_matrix

Floats = NDArray[np.float32]

RULE = ["rule_words", "rule_weights"]  # the columns of a sense that decide which uses are its
_TEMPERATURE = 2
_MOST_LINKED = 2000  # contexts; the others join the nearest sense
_STORED_WORDS, _SHOWN_WORDS = 400, 8


@dataclass(frozen=True)
class Adaptive:
    checkpoint: Checkpoint
    language: str
    settings: AdaptiveSettings
    most: int

    @classmethod
    def of(cls, config: Config, checkpoint: Checkpoint) -> "Adaptive":
        return cls(checkpoint, config.language, config.adaptive, config.senses.most)

    def induce(self, verbs: Sequence[Verb], threads: int) -> Iterator[Senses | None]:
        lemmas_of(self.checkpoint, self.language)  # once, not in every thread
        return map_threads(self._senses, verbs, threads)

    def label(self, lemma: str, features: pa.Table, senses: pa.Table) -> Labels:
        lemmas = lemmas_of(self.checkpoint, self.language)
        rules = np.zeros((len(senses), len(lemmas.names) + 1), np.float32)  # the last takes words that are gone
        for rule, words, weights in zip(rules, *(senses[name].to_pylist() for name in RULE), strict=True):
            rule[lemmas.numbers(words)] = weights
        return np.argmax(self._probabilities(lemma, features, "masked").sqrt() @ rules[:, :-1].T, axis=1)

    def _senses(self, verb: Verb) -> Senses | None:
        features, lemmas = verb.features, lemmas_of(self.checkpoint, self.language)
        if features is None or not len(features):
            return None
        masked, plain = (self._probabilities(verb.lemma, features, reading) for reading in ("masked", "plain"))
        # Roots of probabilities have unit length, and their dot product is Bhattacharyya's coefficient.
        labels, rules = self._cluster(masked.sqrt())
        weights = _mean_rows((masked + plain) / 2, labels)
        # What sets a sense apart counts for more than what all the verb's senses share.
        telling = weights * np.sqrt(weights / np.maximum(np.bincount(labels) @ weights, 1e-30))
        columns = {
            "substitutes": _best(telling, lemmas, _SHOWN_WORDS)[0],
            **dict(zip(["words", "weights"], _best(weights, lemmas, _STORED_WORDS), strict=True)),
            **dict(zip(RULE, _best(rules, lemmas, _STORED_WORDS), strict=True)),
            "class_vector": to_column(means(to_matrix(features["class_vector"]).astype(np.float32), labels)),
        }
        return Senses(means(to_matrix(features["vector"]), labels), labels, columns=columns)

    def _cluster(self, points: sparse.csr_array) -> tuple[Labels, Floats]:
        """The labels, the commonest first, and the rules that give exactly those."""
        from scipy.cluster.hierarchy import fcluster, linkage  # slow to import

        linked, settings = points[:_MOST_LINKED], self.settings
        size, groups = linked.shape[0], np.zeros(1, np.int64)
        if size > 1:
            # In whole numbers the products are exact, so the senses are the same on every machine.
            grid = np.rint(linked[:, np.unique(linked.indices)].toarray().astype(np.float64) * 2**20)
            distances = np.maximum(1 - (grid @ grid.T)[np.triu_indices(size, 1)] / 2**40, 0)
            groups = by_size(fcluster(linkage(distances, "average"), settings.distance, "distance"))

        def least(contexts: int) -> int:
            return max(settings.least_contexts, math.ceil(settings.least_share * contexts))

        large = min(max(int(np.sum(np.bincount(groups) >= least(size))), 1), self.most)
        rules = _mean_rows(linked[groups < large], groups[groups < large])
        for rule in rules:
            words = np.flatnonzero(rule)
            rule[words[np.argsort(-rule[words], kind="stable")[_STORED_WORDS:]]] = 0
        rules = unit_length(rules)
        fit = points @ rules.T
        while True:
            labels = fit.argmax(axis=1)
            sizes = np.bincount(labels, minlength=len(rules))
            if len(rules) == 1 or sizes.min() >= least(len(labels)):
                order = np.argsort(-sizes, kind="stable")
                return np.argsort(order)[labels], rules[order]
            rules, fit = np.delete(rules, sizes.argmin(), axis=0), np.delete(fit, sizes.argmin(), axis=1)

    def _probabilities(self, lemma: str, features: pa.Table, reading: str) -> sparse.csr_array:
        """Contexts by lemmas, without the verb itself."""
        lemmas, forms = lemmas_of(self.checkpoint, self.language), features["form"].combine_chunks().dictionary_encode()
        words = lemmas.of_piece[to_matrix(features[f"{reading}_pieces"]).astype(np.intp)]
        own = lemmas.numbers([lemma_of(form, self.language) for form in forms.dictionary.to_pylist()])
        others = (words != own[forms.indices.to_numpy()][:, None]) & (words != lemmas.numbers([lemma])[0])
        weights = np.exp(to_matrix(features[f"{reading}_logits"]).astype(np.float32) / _TEMPERATURE) * others
        weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1e-30)
        rows = np.repeat(np.arange(len(words)), words.shape[1])
        return sparse.csr_array((weights.ravel(), (rows, words.ravel())), (len(words), len(lemmas.names)))


def _mean_rows(rows: sparse.csr_array, labels: Labels) -> Floats:
    shares = sparse.csr_array((1 / np.bincount(labels)[labels], (labels, np.arange(len(labels)))))
    return (shares @ rows).toarray().astype(np.float32)


def _best(weights: Floats, lemmas: Lemmas, most: int) -> tuple[pa.ListArray, pa.ListArray]:
    """Each row's heaviest words, and their weights."""
    present = [np.flatnonzero(row) for row in weights]
    best = [words[np.argsort(-row[words], kind="stable")[:most]] for row, words in zip(weights, present, strict=True)]
    return (
        pa.array([lemmas.names[words].tolist() for words in best], pa.list_(pa.string())),
        pa.array([row[words] for row, words in zip(weights, best, strict=True)], pa.list_(pa.float32())),
    )
