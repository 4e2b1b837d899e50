"""Groups a verb's uses by their substitutes: average linkage, cut at one distance for all verbs."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy import sparse
from typing_extensions import override

from polyspark.clustering.kmeans import Labels, by_size, means, unit_length
from polyspark.compute.threads import map_threads
from polyspark.encoding.readers import Flags
from polyspark.models.adaptive.reading import SubstituteReader
from polyspark.models.adaptive.words import Lemmas, check_language, dictionary_version, lemma_of, lemmas_of
from polyspark.models.base import ClassEvidence, Model, Needs, Senses, Verb
from polyspark.store.shards import to_column, to_matrix

Floats = NDArray[np.float32]

_RULE = ("rule_words", "rule_weights")  # the columns of a sense that decide which uses are its
_TEMPERATURE = 2
_MOST_LINKED = 2000  # contexts; the others join the nearest sense
_STORED_WORDS, _SHOWN_WORDS = 400, 8


class Adaptive(Model):
    """`adaptive`: a sense is a group of uses that the same other words could stand for."""

    needs = Needs.TOKEN_VECTORS
    uses_layers = False
    class_evidence = ClassEvidence.SUBSTITUTES
    choice_columns = _RULE

    @property
    @override
    def reader(self) -> SubstituteReader:
        assert self.checkpoint is not None
        return SubstituteReader.of(self.config, self.checkpoint)

    @override
    def settings(self) -> object:
        config = self.config
        check_language(config.language)
        return config.adaptive.model_dump(), config.senses.most, config.language, dictionary_version()

    @override
    def induce(self, verbs: Sequence[Verb], threads: int) -> Iterator[Senses | None]:
        self._lemmas()  # loaded here, and not by every thread
        return map_threads(self._senses, verbs, threads)

    @override
    def read_uses(self, uses: pa.Table, threads: int) -> tuple[Flags, pa.Table]:
        return np.ones(len(uses), bool), self.reader.beside_mask(uses, threads)

    @override
    def choose(self, lemma: str, features: pa.Table, senses: pa.Table) -> Labels:
        lemmas = self._lemmas()
        rules = np.zeros((len(senses), len(lemmas.names) + 1), np.float32)  # the last takes words that are gone
        for rule, words, weights in zip(rules, *(senses[name].to_pylist() for name in _RULE), strict=True):
            rule[lemmas.numbers(words)] = weights
        return np.argmax(self._probabilities(lemma, features, "masked").sqrt() @ rules[:, :-1].T, axis=1)

    def _lemmas(self) -> Lemmas:
        assert self.checkpoint is not None
        return lemmas_of(self.checkpoint, self.config.language)

    def _senses(self, verb: Verb) -> Senses | None:
        features, lemmas = verb.features, self._lemmas()
        if features is None or not len(features):
            return None
        masked, plain = (self._probabilities(verb.lemma, features, reading) for reading in ("masked", "plain"))
        # Roots of probabilities have unit length, and their dot product is Bhattacharyya's coefficient.
        labels, rules = self._cluster(masked.sqrt())
        weights = _mean_rows((masked + plain) / 2, labels)
        # What sets a sense apart counts for more than what all the verb's senses share.
        telling = weights * np.sqrt(weights / np.maximum(np.bincount(labels) @ weights, 1e-30))
        columns = {"substitutes": _heaviest_words(telling, lemmas, _SHOWN_WORDS)[0]}
        columns["words"], columns["weights"] = _heaviest_words(weights, lemmas, _STORED_WORDS)
        columns["rule_words"], columns["rule_weights"] = _heaviest_words(rules, lemmas, _STORED_WORDS)
        columns["class_vector"] = to_column(means(to_matrix(features["class_vector"]).astype(np.float32), labels))
        return Senses(means(to_matrix(features["vector"]), labels), labels, columns=columns)

    def _cluster(self, points: sparse.csr_array) -> tuple[Labels, Floats]:
        """Return each point's sense, the commonest first, and the rules that give exactly those labels."""
        linked = points[:_MOST_LINKED]
        groups = _link(linked, self.config.adaptive.distance)
        large_groups = int(np.sum(np.bincount(groups) >= self._least_size(len(groups))))
        is_kept = groups < min(max(large_groups, 1), self.config.senses.most)
        rules = _mean_rows(linked[is_kept], groups[is_kept])
        for rule in rules:
            words = np.flatnonzero(rule)
            rule[words[np.argsort(-rule[words], kind="stable")[_STORED_WORDS:]]] = 0
        return self._assign(points, unit_length(rules))

    def _assign(self, points: sparse.csr_array, rules: Floats) -> tuple[Labels, Floats]:
        """Give each point the rule that fits it best, and drop the smallest sense until all are large enough."""
        fit = points @ rules.T
        while True:
            labels = fit.argmax(axis=1)
            sizes = np.bincount(labels, minlength=len(rules))
            if len(rules) == 1 or sizes.min() >= self._least_size(len(labels)):
                order = np.argsort(-sizes, kind="stable")
                return np.argsort(order)[labels], rules[order]
            rules, fit = np.delete(rules, sizes.argmin(), axis=0), np.delete(fit, sizes.argmin(), axis=1)

    def _least_size(self, contexts: int) -> int:
        """Return how many of so many contexts a sense must have."""
        settings = self.config.adaptive
        return max(settings.least_contexts, math.ceil(settings.least_share * contexts))

    def _probabilities(self, lemma: str, features: pa.Table, reading: str) -> sparse.csr_array:
        """Return, as contexts by lemmas, how likely each lemma but the verb's own is as a substitute.

        `reading` is `masked` or `plain`.
        """
        lemmas, forms = self._lemmas(), features["form"].combine_chunks().dictionary_encode()
        substitutes = lemmas.of_piece[to_matrix(features[f"{reading}_pieces"]).astype(np.intp)]
        # The dictionary may give a form another lemma than the corpus did, so both count as the verb's own.
        of_forms = lemmas.numbers([lemma_of(form, self.config.language) for form in forms.dictionary.to_pylist()])
        is_own = (substitutes == of_forms[forms.indices.to_numpy()][:, None]) | (
            substitutes == lemmas.numbers([lemma])[0]
        )
        weights = np.exp(to_matrix(features[f"{reading}_logits"]).astype(np.float32) / _TEMPERATURE) * ~is_own
        weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1e-30)
        rows = np.repeat(np.arange(len(substitutes)), substitutes.shape[1])
        return sparse.csr_array((weights.ravel(), (rows, substitutes.ravel())), (len(substitutes), len(lemmas.names)))


def _link(points: sparse.csr_array, distance: float) -> Labels:
    """Return each point's group by average linkage on cosines, cut at a distance. The largest group is 0."""
    from scipy.cluster.hierarchy import fcluster, linkage  # slow to import

    size = points.shape[0]
    if size == 1:
        return np.zeros(1, np.int64)
    # In whole numbers the products are exact, so the senses are the same on every machine.
    grid = np.rint(points[:, np.unique(points.indices)].toarray().astype(np.float64) * 2**20)
    distances = np.maximum(1 - (grid @ grid.T)[np.triu_indices(size, 1)] / 2**40, 0)
    return by_size(fcluster(linkage(distances, "average"), distance, "distance"))


def _mean_rows(rows: sparse.csr_array, labels: Labels) -> Floats:
    """Return the mean of the rows that have each label."""
    shares = sparse.csr_array((1 / np.bincount(labels)[labels], (labels, np.arange(len(labels)))))
    return (shares @ rows).toarray().astype(np.float32)


def _heaviest_words(weights: Floats, lemmas: Lemmas, most: int) -> tuple[pa.ListArray, pa.ListArray]:
    """Return each row's heaviest words, and their weights."""
    present = [np.flatnonzero(row) for row in weights]
    best = [words[np.argsort(-row[words], kind="stable")[:most]] for row, words in zip(weights, present, strict=True)]
    return (
        pa.array([lemmas.names[words].tolist() for words in best], pa.list_(pa.string())),
        pa.array([row[words] for row, words in zip(weights, best, strict=True)], pa.list_(pa.float32())),
    )
