"""Cuts points of length 1 in two, with no chance in it and in plain NumPy, which starts quickly."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from polyspark.clustering.gram import Floats
from polyspark.clustering.kmeans import means, unit_length

Rows = NDArray[np.intp]

_POWER_STEPS = 20
_ROUNDS = 10


class Halves(NamedTuple):
    """Some points in two groups."""

    larger: Rows
    smaller: Rows
    gain: float  # what joining them would cost


def halve(points: Floats, rows: Rows) -> Halves | None:
    """Cut some of the points across their main axis, and refine that by 2-means. Return None if they are all one."""
    own = points[rows]
    centred = own - own.mean(axis=0)
    axis = centred[np.square(centred).sum(axis=1).argmax()]
    for _ in range(_POWER_STEPS):
        axis = unit_length(centred.T @ (centred @ axis))
    is_second = centred @ axis > 0
    for _ in range(_ROUNDS):
        if is_second.all() or not is_second.any():
            return None
        first, second = rows[~is_second], rows[is_second]
        is_second = (own @ unit_length(means(own, is_second.astype(np.int64))).T).argmax(axis=1) == 1
    larger, smaller = sorted([first, second], key=len, reverse=True)
    return Halves(larger, smaller, cost_of_joining(points[larger], points[smaller]))


def cost_of_joining(one: Floats, other: Floats) -> float:
    """Return by how much the squared distances from the mean grow when two groups become one (Ward's measure)."""
    gap = np.square(one.mean(axis=0) - other.mean(axis=0)).sum()
    return float(gap * len(one) * len(other) / (len(one) + len(other)))


def halve_repeatedly(points: Floats, groups: list[Rows], wanted: int) -> list[Rows]:
    """Return up to `wanted` groups, by halving whichever gains most. A larger half takes its group's place."""
    groups = list(groups)
    halves = [halve(points, rows) for rows in groups]
    while len(groups) < wanted and any(halves):
        best = max(range(len(groups)), key=lambda group: each.gain if (each := halves[group]) else -1)
        chosen = halves[best]
        assert chosen is not None
        groups[best], halves[best] = chosen.larger, halve(points, chosen.larger)
        groups.append(chosen.smaller)
        halves.append(halve(points, chosen.smaller))
    return groups
