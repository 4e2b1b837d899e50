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
# The weights of a context's words, by their distance from the target.
WHOLE_SENTENCE = np.ones(SENTENCE_REACH, np.float32)
DECAYING = np.geomspace(1, 0.1, 10, dtype=np.float32)


class Uses(NamedTuple):
    """Some uses of one target, as positions in a text."""

    tokens: Ids  # sentences as word ids, each followed by END
    positions: Positions  # of the uses in `tokens`


@compiled_sums
def sentence_around(tokens: Ids, position: int, reach: int) -> tuple[int, int]:
    """Return the start and the end of the sentence around a position, with at most `reach` words to each side."""
    start, stop = position, position + 1
    while start > 0 and position - start < reach and tokens[start - 1] != END:
        start -= 1
    while stop < len(tokens) and stop - position <= reach and tokens[stop] != END:
        stop += 1
    return start, stop


@compiled_sums
def add_to(total: Floats, vector: Floats, weight: float) -> None:
    """Add a weighted vector to `total`."""
    factor = np.float32(weight)
    for dimension in range(len(total)):
        total[dimension] += factor * vector[dimension]


@compiled_sums
def dot(left: Floats, right: Floats) -> float:
    """Return the dot product of two vectors."""
    total = np.float32(0)
    for dimension in range(len(left)):
        total += left[dimension] * right[dimension]
    return float(total)


@compiled_sums
def context_means(vectors: Floats, uses: Uses, counted: NDArray[np.bool_], weights: Floats) -> Floats:
    """Return for each use the mean vector of the `counted` words around it; zero if there is none.

    `weights[d - 1]` is the weight at distance d, and words that are farther away are left out.
    """
    tokens, positions = uses
    means = np.zeros((len(positions), vectors.shape[1]), np.float32)
    for use, position in enumerate(positions):
        start, stop = sentence_around(tokens, position, len(weights))
        total = 0.0
        for i in range(start, stop):
            if i != position and counted[tokens[i]]:
                weight = weights[abs(i - position) - 1]
                add_to(means[use], vectors[tokens[i]], weight)
                total += weight
        means[use] *= np.float32(1 / total if total else 0)
    return means
