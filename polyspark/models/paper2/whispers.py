"""Senses as clusters of a word's nearest neighbours (Pelevina et al. 2016), by Chinese Whispers (Biemann 2006)."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from polyspark.clustering.kmeans import Labels, unit_length
from polyspark.compute.compiling import compiled
from polyspark.compute.threads import map_threads
from polyspark.models.index.uses import Floats
from polyspark.models.paper2.training import load_word_vectors
from polyspark.store.folder import RunFolder

NEIGHBOURS = 200
_ROUNDS = 20
_LEAST_CLUSTER = 5  # a smaller one is no sense
_WORDS_IN_A_SENSE = 20  # the nearest of a cluster, whose weighted mean is the sense's vector
_ROWS_AT_ONCE = 256


@lru_cache(maxsize=1)
def load_directions(folder: RunFolder, file: str) -> Floats:
    """Return the word vectors in a file, scaled to unit length."""
    return unit_length(load_word_vectors(folder, file))


def neighbour_count(vocabulary_size: int) -> int:
    """Return how many neighbours each word has: fewer in a tiny vocabulary, where 200 would link unrelated words."""
    return min(NEIGHBOURS, vocabulary_size // 5)


@dataclass(frozen=True)
class ReachTask:
    """A task that finds some words' reach: the cosine of each with its farthest neighbour.

    That is all that the graphs need to know of a word's neighbours.
    """

    folder: RunFolder
    word_vectors: str
    words: range
    threads: int

    def __str__(self) -> str:
        return "finding neighbours"

    def run(self) -> Floats:
        """Return the reach of each of the words."""
        directions = load_directions(self.folder, self.word_vectors)
        rank = len(directions) - 1 - neighbour_count(len(directions))  # the nearest is the word itself

        def reach(start: int) -> Floats:
            cosines = directions[start : min(start + _ROWS_AT_ONCE, self.words.stop)] @ directions.T
            cosines.partition(rank, axis=1)
            return cosines[:, rank].copy()

        return np.concatenate(list(map_threads(reach, self.words[::_ROWS_AT_ONCE], self.threads)))


def neighbour_senses(
    word: int, vectors: Floats, directions: Floats, reach: Floats, most: int, seed: int
) -> tuple[Floats, Labels]:
    """Return the vectors of up to `most` senses of a word, and the sizes of their clusters, the largest first."""
    cosines = directions @ directions[word]
    cosines[word] = -np.inf
    count = neighbour_count(len(vectors))
    nodes = np.argpartition(-cosines, count)[:count]
    nodes = nodes[np.argsort(-cosines[nodes], kind="stable")]  # the nearest first
    labels = chinese_whispers(_graph(nodes, directions, reach), seed % 2**32)

    sizes = np.bincount(labels)
    clusters = [cluster for cluster in np.argsort(-sizes, kind="stable")[:most] if sizes[cluster] >= _LEAST_CLUSTER]
    if not clusters:
        return vectors[word][None], np.ones(1, np.int64)
    tops = [nodes[labels == cluster][:_WORDS_IN_A_SENSE] for cluster in clusters]
    senses = [np.average(vectors[top], axis=0, weights=np.maximum(cosines[top], 1e-6)) for top in tops]
    return np.array(senses, np.float32), sizes[clusters]


def _graph(nodes: NDArray[np.intp], directions: Floats, reach: Floats) -> Floats:
    """Return the weights of the edges between some words: their cosine, where either is a neighbour of the other."""
    cosines = directions[nodes] @ directions[nodes].T
    is_neighbour = cosines >= reach[nodes, None] - 1e-6  # this product and that of `reach` round differently
    np.fill_diagonal(is_neighbour, False)
    return np.where(is_neighbour | is_neighbour.T, np.maximum(cosines, 0), np.float32(0))


@compiled
def chinese_whispers(weights: Floats, seed: int) -> Labels:
    """Return a cluster's label for each node of a graph.

    In shuffled order each node takes the label that weighs most among its neighbours, until none changes.
    """
    np.random.seed(seed)
    labels = np.arange(len(weights))
    votes = np.zeros(len(weights))
    for _ in range(_ROUNDS):
        changed = False
        for node in np.random.permutation(len(weights)):
            votes[:] = 0
            for other in range(len(weights)):
                votes[labels[other]] += weights[node, other]
            if votes.max() > votes[labels[node]]:
                labels[node] = votes.argmax()
                changed = True
        if not changed:
            break
    return labels
