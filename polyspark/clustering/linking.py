"""Cuts a few hundred points of length 1 into a given number of groups, by average linkage.

It is in plain NumPy, because importing scipy's would take a third of the time that an edit has.
"""

import numpy as np

from polyspark.clustering.gram import Floats
from polyspark.clustering.kmeans import Labels, by_size, means

_MOST_LINKED = 500  # the first points, which are a sample; the others join the nearest group
_SAME = 1 - 1e-5  # the cosine of points that are never parted


def link_into(points: Floats, wanted: int, least: int) -> Labels:
    """Return the coarsest cut with `wanted` groups of `least` points, or else that with the most such groups.

    The points of smaller groups join the nearest other. Labels are from 0, the largest group first.
    """
    linked = points[:_MOST_LINKED]
    cosines = (linked @ linked.T).astype(np.float64)
    np.fill_diagonal(cosines, -np.inf)
    groups, sizes = np.arange(len(linked)), np.ones(len(linked), np.int64)
    best, most = np.zeros(len(linked), np.int64), 1
    for _ in range(len(linked) - 1):
        one, other = divmod(int(cosines.argmax()), len(linked))
        large = int(np.sum(sizes >= least))
        if most <= large <= wanted and cosines[one, other] < _SAME:
            best, most = groups.copy(), large
        joined = (sizes[one] * cosines[one] + sizes[other] * cosines[other]) / (sizes[one] + sizes[other])
        cosines[one] = cosines[:, one] = joined
        cosines[other] = cosines[:, other] = -np.inf
        groups[groups == other] = one
        sizes[one], sizes[other] = sizes[one] + sizes[other], 0
    best = by_size(best)
    labels = np.argmax(points @ means(linked, best)[:most].T, axis=1)
    labels[: len(best)] = np.where(best < most, best, labels[: len(best)])
    return by_size(labels)


def distance_between(one: Floats, other: Floats) -> float:
    """Return the mean cosine distance from the points of one group to those of another."""
    return float(1 - one.mean(axis=0) @ other.mean(axis=0))
