"""Senses as clusters of a word's nearest neighbours (Pelevina et al. 2016), by Chinese Whispers (Biemann 2006)."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from polyspark.clustering.kmeans import Labels, unit_length
from polyspark.compute.compiling import compiled
from polyspark.compute.threads import map_threads
from polyspark.models.index.uses import Floats
from polyspark.models.paper2.training import load_word_vectors
from polyspark.store.folder import RunFolder

NEIGHBOURS = 200
_ROUNDS = 20
_LEAST_CLUSTER = 5
_WORDS_IN_A_SENSE = 20
_ROWS_AT_ONCE = 256


@lru_cache(maxsize=1)
def load_directions(folder: RunFolder, file: str) -> Floats:
    return unit_length(load_word_vectors(folder, file))


def neighbour_count(vocabulary_size: int) -> int:
    """Fewer in a tiny vocabulary, where 200 neighbours would link unrelated words."""
    return min(NEIGHBOURS, vocabulary_size // 5)


@dataclass(frozen=True)
class ReachTask:
    """The cosine of each word's farthest neighbour, which is all that the graphs need of its neighbours."""

    folder: RunFolder
    word_vectors: str
    words: range
    threads: int

    def __str__(self) -> str:
        return "finding neighbours"

    def run(self) -> Floats:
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
    """The senses' vectors and their clusters' sizes."""
    cosines = directions @ directions[word]
    cosines[word] = -np.inf
    count = neighbour_count(len(vectors))
    nodes = np.argpartition(-cosines, count)[:count]
    nodes = nodes[np.argsort(-cosines[nodes], kind="stable")]
    weights = directions[nodes] @ directions[nodes].T
    linked = weights >= reach[nodes, None] - 1e-6  # the two products round differently
    np.fill_diagonal(linked, False)
    labels = chinese_whispers(np.where(linked | linked.T, np.maximum(weights, 0), np.float32(0)), seed % 2**32)

    sizes = np.bincount(labels)
    clusters = [cluster for cluster in np.argsort(-sizes, kind="stable")[:most] if sizes[cluster] >= _LEAST_CLUSTER]
    if not clusters:
        return vectors[word][None], np.ones(1, np.int64)
    tops = [nodes[labels == cluster][:_WORDS_IN_A_SENSE] for cluster in clusters]
    senses = [np.average(vectors[top], axis=0, weights=np.maximum(cosines[top], 1e-6)) for top in tops]
    return np.array(senses, np.float32), sizes[clusters]


@compiled
def chinese_whispers(weights: Floats, seed: int) -> Labels:
    """In shuffled order each node takes the label that weighs most among its neighbours, until none changes."""
    np.random.seed(seed)
    labels, votes = np.arange(len(weights)), np.zeros(len(weights))
    for _ in range(_ROUNDS):
        changed = False
        for node in np.random.permutation(len(weights)):
            votes[:] = 0
            for other in range(len(weights)):
                votes[labels[other]] += weights[node, other]
            if votes.max() > votes[labels[node]]:
                labels[node], changed = votes.argmax(), True
        if not changed:
            break
    return labels
