"""Sentences as word ids, and the features of a target's uses in them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from polyspark.compute.compiling import compiled_sums

Floats = NDArray[np.float32]
Ids = NDArray[np.int32]
Positions = NDArray[np.intp]

END = -1  # follows each sentence
SENTENCE_REACH = 200  # words to each side that count as "the sentence", so that an endless one costs linear time
# Weights by distance.
WHOLE_SENTENCE = np.ones(SENTENCE_REACH, np.float32)
DECAYING = np.geomspace(1, 0.1, 10, dtype=np.float32)


class Uses(NamedTuple):
    tokens: Ids
    positions: Positions  # of the uses in `tokens`


@compiled_sums
def sentence_around(tokens: Ids, position: int, reach: int) -> tuple[int, int]:
    start, stop = position, position + 1
    while start > 0 and position - start < reach and tokens[start - 1] != END:
        start -= 1
    while stop < len(tokens) and stop - position <= reach and tokens[stop] != END:
        stop += 1
    return start, stop


@compiled_sums
def add_to(total: Floats, vector: Floats, weight: float) -> None:
    factor = np.float32(weight)
    for d in range(len(total)):
        total[d] += factor * vector[d]


@compiled_sums
def dot(a: Floats, b: Floats) -> float:
    total = np.float32(0)
    for d in range(len(a)):
        total += a[d] * b[d]
    return float(total)


@compiled_sums
def context_means(vectors: Floats, uses: Uses, counted: NDArray[np.bool_], weights: Floats) -> Floats:
    """For each use, the mean vector of the `counted` words around it; zero if there is none.

    `weights[d - 1]` is the weight at distance d, and words that are farther away are left out.
    """
    tokens, positions = uses
    means = np.zeros((len(positions), vectors.shape[1]), np.float32)
    for use, position in enumerate(positions):
        start, stop = sentence_around(tokens, position, len(weights))
        total = 0.0
        for i in range(start, stop):
            if i != position and counted[tokens[i]]:
                add_to(means[use], vectors[tokens[i]], weights[abs(i - position) - 1])
                total += weights[abs(i - position) - 1]
        means[use] *= np.float32(1 / total if total else 0)
    return means
