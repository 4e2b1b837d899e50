"""Classes of senses by their class vectors and by which verbs stand for them. A sense can be in several."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy import sparse
from typing_extensions import override

from polyspark.classes.space import Degrees, SenseSpace, one_hot
from polyspark.clustering.gram import Floats
from polyspark.clustering.kmeans import KMeans, by_size, means, spherical_centres, unit_length
from polyspark.clustering.pca import principal_axes
from polyspark.senses.lexicon import Lexicon
from polyspark.store.shards import to_matrix

_DIMENSIONS = 25
_NEIGHBOURS = 12  # of a verb, in the graph
_SUBSTITUTE_WEIGHT = 0.5  # against the class vectors
_RESTARTS = 10
_ROUNDS = 10  # of spherical k-means
_MARGIN = 0.06  # a sense is in each class whose cosine is within this of its best
_PRIOR = 0.25  # a sense with this share of the uses is placed halfway between itself and its whole verb
_AT_ONCE = 2000


class _Evidence(NamedTuple):
    """What is known of some senses, or of some whole verbs, with a row for each."""

    substitutes: sparse.csr_array  # the probability that each of the verbs stands for it
    vectors: Floats
    verbs: NDArray[np.intp]  # the number of its own verb

    def take(self, rows: slice | NDArray[np.intp]) -> "_Evidence":
        """Return some of the rows."""
        return _Evidence(self.substitutes[rows], self.vectors[rows], self.verbs[rows])


class _Projection:
    """Turns substitutes and vectors into points of a few dimensions. It is fitted on a sample of whole verbs."""

    def __init__(self, verbs: _Evidence, seed: int) -> None:
        self._stands_for = verbs.substitutes.T.tocsr()
        sample = verbs.take(np.sort(np.random.default_rng(seed).permutation(len(verbs.verbs))[:_AT_ONCE]))
        self._mean_profile = self._profiles(sample).mean(axis=0)
        self._mean_vector = verbs.vectors.mean(axis=0)
        features = self._features(sample)
        self._mean_features = features.mean(axis=0)
        self._axes = principal_axes(features - self._mean_features, _DIMENSIONS)

    def place(self, evidence: _Evidence) -> Floats:
        """Return a point of length 1 for each row."""
        points = []
        for start in range(0, len(evidence.verbs), _AT_ONCE):
            features = self._features(evidence.take(slice(start, start + _AT_ONCE)))
            points.append((features - self._mean_features) @ self._axes)
        return unit_length(np.vstack(points))

    def _features(self, evidence: _Evidence) -> Floats:
        by_substitutes = unit_length(self._profiles(evidence) - self._mean_profile)
        by_vectors = unit_length(evidence.vectors - self._mean_vector)
        return np.hstack([_SUBSTITUTE_WEIGHT * by_substitutes, by_vectors])

    def _profiles(self, evidence: _Evidence) -> Floats:
        """Return how strongly each row is tied to each verb. Its own verb counts as much as its best substitute."""
        # Standing for a verb tells as much as being replaced by it.
        weights = (evidence.substitutes + self._stands_for[evidence.verbs]).toarray()
        weights[np.arange(len(weights)), evidence.verbs] = weights.max(axis=1)
        return unit_length(np.sqrt(weights))


class SubstituteSpace(SenseSpace):
    """The senses of some verbs, placed by their substitutes and vectors. A sense can join several classes."""

    def __init__(self, lexicon: Lexicon, verbs: Sequence[str], seed: int) -> None:
        super().__init__(lexicon, verbs, seed)
        senses = _Evidence(*_read_senses(lexicon, verbs), self.verb_of_sense)
        pooling = self.pooling(self.shares)
        whole_verbs = _Evidence(pooling @ senses.substitutes, pooling @ senses.vectors, np.arange(len(verbs)))
        projection = _Projection(whole_verbs, self.seed(0))
        self._verb_points = projection.place(whole_verbs)
        # Little is known of a rare sense, so it is drawn towards its whole verb.
        pull = (_PRIOR / self.shares).astype(np.float32)[:, None]
        self._sense_points = unit_length(projection.place(senses) + pull * self._verb_points[self.verb_of_sense])
        self._spectrum = np.empty((len(verbs), 0), np.float32)  # the graph's eigenvectors, the strongest first

    @override
    def prepare(self, most_classes: int) -> None:
        from scipy.sparse.linalg import eigsh  # slow to import

        size = len(self.verbs)
        wanted = min(most_classes, size)
        if wanted <= self._spectrum.shape[1]:
            return
        scale = sparse.diags_array(np.maximum(self._graph.sum(axis=1), 1e-30) ** -0.5)
        normalised = scale @ self._graph @ scale
        if size <= _AT_ONCE or wanted >= size - 1:
            _, vectors = np.linalg.eigh(normalised.toarray())
        else:
            _, vectors = eigsh(normalised, wanted, which="LA", v0=np.ones(size))
        self._spectrum = vectors[:, ::-1].astype(np.float32)

    @override
    def degrees(self, k: int, repeat: int) -> Degrees:
        cosines = self._sense_points @ self._centres(self._sense_points, k, repeat).T
        best_for_some_sense = np.unique(cosines.argmax(axis=1))
        cosines = cosines[:, best_for_some_sense]
        degrees = np.maximum(cosines - cosines.max(axis=1, keepdims=True) + _MARGIN, 0)
        largest_first = np.argsort(-np.bincount(degrees.argmax(axis=1)), kind="stable")
        return sparse.csr_array(degrees[:, largest_first] / degrees.sum(axis=1, keepdims=True))

    @override
    def verb_closeness(self, k: int, repeat: int) -> Floats:
        return self._verb_points @ self._centres(self._verb_points, k, repeat).T

    @override
    def natural_k(self) -> int:
        """Return the number at which the classes cut the graph of neighbours best, by modularity."""
        most = max(2, round(1.5 * math.sqrt(len(self.verbs))))
        self.prepare(most)
        graph = self._graph / max(self._graph.sum(), 1e-30)

        def modularity(k: int) -> float:
            members = one_hot(self.verb_closeness(k, 0).argmax(axis=1))
            between_classes = (members.T @ graph @ members).toarray()
            return float(np.trace(between_classes) - np.sum(between_classes.sum(axis=0) ** 2))

        candidates = sorted({round(k) for k in np.geomspace(2, most, 20)})
        return max(candidates, key=modularity)

    def _centres(self, points: Floats, k: int, repeat: int) -> Floats:
        """Return the centres that spherical k-means finds among some points, from spectral clusters of the verbs."""
        self.prepare(k)
        labels = KMeans(unit_length(self._spectrum[:, :k])).fit(k, self.seed(repeat), _RESTARTS)
        starts = unit_length(means(self._verb_points, labels))
        return spherical_centres(points, by_size((points @ starts.T).argmax(axis=1)), _ROUNDS)

    @cached_property
    def _graph(self) -> sparse.csr_array:
        """The symmetric graph that joins each verb to its nearest verbs, weighted by their cosines."""
        size = len(self.verbs)
        neighbours = min(_NEIGHBOURS, round(math.sqrt(size)))
        blocks = []
        for start in range(0, size, _AT_ONCE):
            cosines = self._verb_points[start : start + _AT_ONCE] @ self._verb_points.T
            np.fill_diagonal(cosines[:, start:], 0)
            of_last_neighbour = np.partition(cosines, -neighbours, axis=1)[:, [-neighbours]]
            is_joined = cosines >= np.maximum(of_last_neighbour, 0)
            blocks.append(sparse.csr_array(np.where(is_joined, cosines, 0), dtype=np.float64))
        graph = sparse.vstack(blocks)
        return (graph + graph.T) / 2


def _read_senses(lexicon: Lexicon, verbs: Sequence[str]) -> tuple[sparse.csr_array, Floats]:
    """Return each sense's substitutes among the verbs, as probabilities, and each sense's vector."""
    wanted = pa.array(verbs)
    substitutes, vectors = [], []
    for table in lexicon.read(verbs, ["words", "weights", "class_vector"], verbs_at_once=256):
        columns = pc.index_in(pc.list_flatten(table["words"]), wanted)
        is_wanted = columns.is_valid()
        senses = pc.list_parent_indices(table["words"]).filter(is_wanted).to_numpy()
        weights = pc.list_flatten(table["weights"]).filter(is_wanted).to_numpy()
        probabilities = (weights / np.bincount(senses, weights)[senses]).astype(np.float32)
        places = senses, columns.drop_null().to_numpy()
        substitutes.append(sparse.csr_array((probabilities, places), (len(table), len(verbs))))
        vectors.append(to_matrix(table["class_vector"]))
    return sparse.vstack(substitutes, format="csr"), np.vstack(vectors)
