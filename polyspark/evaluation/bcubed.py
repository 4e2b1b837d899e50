"""B-Cubed precision and recall for clusters and classes that overlap."""

import numpy as np
from numpy.typing import NDArray

from polyspark.compute.compiling import compiled_sums


def bcubed_by_verb(clusters: NDArray[np.float32], gold: NDArray[np.float32]) -> NDArray[np.float64]:
    """Return extended B-Cubed (Amigó et al. 2009): a row of precisions and one of recalls, with a column a verb.

    Both matrices are verbs by groups, of 0 and 1. Every verb must be in some cluster and in some class.
    """
    return _bcubed(np.ascontiguousarray(clusters.T), np.ascontiguousarray(gold.T))


@compiled_sums
def _bcubed(clusters: NDArray[np.float32], classes: NDArray[np.float32]) -> NDArray[np.float64]:
    """Return `bcubed_by_verb`, from matrices that are groups by verbs."""
    verbs = clusters.shape[1]
    one = np.float32(1)
    found = np.empty((2, verbs))
    shared = np.empty((2, verbs), np.float32)
    for verb in range(verbs):
        _count_shared(clusters, verb, shared[0])
        _count_shared(classes, verb, shared[1])
        for side in range(2):  # recall is precision with the clusters and the classes swapped
            own, other = shared[side], shared[1 - side]
            total, related = 0.0, 0
            for i in range(verbs):
                total += min(own[i], other[i]) / max(own[i], one)
                related += own[i] > 0
            found[side, verb] = total / related
    return found


@compiled_sums
def _count_shared(groups: NDArray[np.float32], verb: int, shared: NDArray[np.float32]) -> None:
    """Fill `shared` with the number of groups that each verb shares with this one."""
    shared[:] = 0
    for members in groups:
        if members[verb]:
            for i in range(len(shared)):
                shared[i] += members[i]
