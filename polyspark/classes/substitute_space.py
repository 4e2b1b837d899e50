"""Classes for `adaptive`: verbs are clustered by who can stand for whom, and each sense joins the classes near it."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy import sparse

from polyspark.clustering.kmeans import KMeans, Labels, by_size, means, unit_length
from polyspark.evaluation.tasks.classes import Degrees, SenseSpace
from polyspark.senses.lexicon import Lexicon
from polyspark.store.shards import to_matrix

Floats = NDArray[np.float32]

_DIMENSIONS, _NEIGHBOURS = 60, 20
_SUBSTITUTE_WEIGHT = 1.3  # against the token vectors
_RESTARTS, _ROUNDS = 10, 10
_MARGIN = 0.03  # a sense is in each class whose cosine is within this of its best
_PRIOR = 0.1  # a sense with this share of the uses is placed halfway between itself and its whole verb
_AT_ONCE = 2000


class SubstituteSpace(SenseSpace):
    def __init__(self, lexicon: Lexicon, verbs: Sequence[str], seed: int) -> None:
        super().__init__(lexicon, verbs, seed)
        substitutes, vectors = _read(lexicon, verbs)
        pool, of_sense = self._pooling(), self.verb_of_sense
        of_verbs, verb_vectors = pool @ substitutes, pool @ vectors
        stood_for = of_verbs.T.tocsr()  # standing for a verb tells as much as being replaced by it

        def rooted(rows: sparse.csr_array, own: NDArray[np.intp]) -> Floats:
            weights = (rows + stood_for[own]).toarray()
            weights[np.arange(len(own)), own] = weights.max(axis=1)
            return unit_length(np.sqrt(weights))

        drawn = np.sort(np.random.default_rng(self.seed(0)).permutation(len(verbs))[:_AT_ONCE])
        middles = rooted(of_verbs[drawn], drawn).mean(axis=0), verb_vectors.mean(axis=0)

        def features(rows: sparse.csr_array, vectors: Floats, own: NDArray[np.intp]) -> Floats:
            by_words, by_vectors = unit_length(rooted(rows, own) - middles[0]), unit_length(vectors - middles[1])
            return np.hstack([_SUBSTITUTE_WEIGHT * by_words, by_vectors])

        sample = features(of_verbs[drawn], verb_vectors[drawn], drawn)
        middle = sample.mean(axis=0)
        axes = _principal_axes(sample - middle)

        def placed(rows: sparse.csr_array, vectors: Floats, own: NDArray[np.intp]) -> Floats:
            parts = (slice(start, start + _AT_ONCE) for start in range(0, len(own), _AT_ONCE))
            return unit_length(np.vstack([(features(rows[p], vectors[p], own[p]) - middle) @ axes for p in parts]))

        self._verbs = placed(of_verbs, verb_vectors, np.arange(len(verbs)))
        prior = (_PRIOR / self.shares).astype(np.float32)[:, None]
        self._senses = unit_length(placed(substitutes, vectors, of_sense) + prior * self._verbs[of_sense])
        self._spectrum = np.empty((len(verbs), 0), np.float32)

    def prepare(self, most_classes: int) -> None:
        from scipy.sparse.linalg import eigsh  # slow to import

        size, count = len(self.verbs), min(most_classes, len(self.verbs))
        if count <= self._spectrum.shape[1]:
            return
        scale = sparse.diags_array(np.maximum(self._graph.sum(axis=1), 1e-30) ** -0.5)
        normalised = scale @ self._graph @ scale
        if size <= _AT_ONCE or count >= size - 1:
            vectors = np.linalg.eigh(normalised.toarray())[1]
        else:
            vectors = eigsh(normalised, count, which="LA", v0=np.ones(size))[1]
        self._spectrum = vectors[:, ::-1].astype(np.float32)

    def degrees(self, k: int, repeat: int) -> Degrees:
        cosines = self._senses @ self._centres(k, repeat).T
        cosines = cosines[:, np.unique(cosines.argmax(axis=1))]
        degrees = np.maximum(cosines - cosines.max(axis=1, keepdims=True) + _MARGIN, 0)
        order = np.argsort(-np.bincount(degrees.argmax(axis=1)), kind="stable")
        return sparse.csr_array(degrees[:, order] / degrees.sum(axis=1, keepdims=True))

    def verb_closeness(self, k: int, repeat: int) -> Floats:
        return self._verbs @ self._centres(k, repeat).T

    def natural_k(self) -> int:
        """The number at which the classes cut the graph of neighbours best, by modularity."""
        most = max(2, round(1.5 * math.sqrt(len(self.verbs))))
        self.prepare(most)
        graph = self._graph / max(self._graph.sum(), 1e-30)

        def modularity(k: int) -> float:
            labels = self.verb_closeness(k, 0).argmax(axis=1)
            member = sparse.csr_array((np.ones(len(labels)), (np.arange(len(labels)), labels)))
            between = (member.T @ graph @ member).toarray()
            return float(np.trace(between) - np.sum(between.sum(axis=0) ** 2))

        return max(sorted({round(k) for k in np.geomspace(2, most, 20)}), key=modularity)

    def _centres(self, k: int, repeat: int) -> Floats:
        """Spectral clusters of the verbs, settled by spherical k-means."""
        self.prepare(k)
        labels: Labels = KMeans(unit_length(self._spectrum[:, :k])).fit(k, self.seed(repeat), _RESTARTS)
        for _ in range(_ROUNDS):
            labels = by_size((self._verbs @ unit_length(means(self._verbs, labels)).T).argmax(axis=1))
        return unit_length(means(self._verbs, labels))

    @cached_property
    def _graph(self) -> sparse.csr_array:
        size = len(self.verbs)
        count, blocks = min(_NEIGHBOURS, round(math.sqrt(size))), []
        for start in range(0, size, _AT_ONCE):
            cosines = self._verbs[start : start + _AT_ONCE] @ self._verbs.T
            np.fill_diagonal(cosines[:, start:], 0)
            least = np.partition(cosines, -count, axis=1)[:, [-count]]
            blocks.append(sparse.csr_array(np.where(cosines >= np.maximum(least, 0), cosines, 0), dtype=np.float64))
        graph = sparse.vstack(blocks)
        return (graph + graph.T) / 2


def _read(lexicon: Lexicon, verbs: Sequence[str]) -> tuple[sparse.csr_array, Floats]:
    """Each sense's substitutes among the verbs, as probabilities, and its vector."""
    rows, vectors, wanted = [], [], pa.array(verbs)
    for table in lexicon.read(verbs, ["words", "weights", "class_vector"], verbs_at_once=256):
        columns = pc.index_in(pc.list_flatten(table["words"]), wanted)
        senses, weights = (
            each.filter(columns.is_valid()).to_numpy()
            for each in (pc.list_parent_indices(table["words"]), pc.list_flatten(table["weights"]))
        )
        weights = (weights / np.bincount(senses, weights)[senses]).astype(np.float32)
        rows.append(sparse.csr_array((weights, (senses, columns.drop_null().to_numpy())), (len(table), len(verbs))))
        vectors.append(to_matrix(table["class_vector"]))
    return sparse.vstack(rows, format="csr"), np.vstack(vectors)


def _principal_axes(centred: Floats) -> Floats:
    """From the rows' dot products, as there are far fewer rows than columns."""
    values, vectors = np.linalg.eigh((centred @ centred.T).astype(np.float64))
    kept = np.flatnonzero(values >= 1e-6 * values[-1])[-_DIMENSIONS:]
    return unit_length(vectors[:, kept].T.astype(np.float32) @ centred).T
