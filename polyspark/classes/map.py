"""Lays senses out in a plane, so that neighbours lie close together.

From the first two principal components, stochastic gradient steps pull each sense to its neighbours and push it from
senses drawn at random. That is the objective of LargeVis and UMAP, with the likeness 1 / (1 + d²) at a distance d.
"""

import numpy as np
from numpy.typing import NDArray

from polyspark.clustering.gram import Floats
from polyspark.clustering.kmeans import unit_length
from polyspark.clustering.pca import principal_axes
from polyspark.compute.compiling import compiled

_DRAWN = 256  # senses, to find the axes that the steps start from
_AT_ONCE = 8192
_PULLS = 10_000_000  # in all passes together, as far as the bounds on passes allow
_LEAST_PASSES, _MOST_PASSES = 20, 200
_PUSHES = 4  # for each pull
_SPREAD = 4.0  # the deviation of the places at the start
_LONGEST_STEP = 4.0


def lay_out(vectors: Floats, neighbours: NDArray[np.int32], seed: int) -> Floats:
    """Return an x and a y for each sense."""
    random = np.random.default_rng(seed)
    places = _starting_places(vectors, random)
    passes = min(max(_PULLS // neighbours.size, _LEAST_PASSES), _MOST_PASSES)
    for done in range(passes):
        strangers = random.integers(len(places), size=len(places), dtype=np.int32)
        _move(places, neighbours, strangers, 1 - done / passes)
    return places


def _starting_places(vectors: Floats, random: np.random.Generator) -> Floats:
    """Return each sense's first two principal components."""
    drawn = unit_length(vectors[random.permutation(len(vectors))[:_DRAWN]])
    axes = principal_axes(drawn - drawn.mean(axis=0), 2)[:, ::-1]
    places = np.zeros((len(vectors), 2), np.float32)
    for start in range(0, len(vectors), _AT_ONCE):
        rows = slice(start, start + _AT_ONCE)
        places[rows, : axes.shape[1]] = unit_length(vectors[rows]) @ axes  # senses on a line have one axis
    places -= places.mean(axis=0)
    places *= _SPREAD / max(float(places.std()), 1e-9)
    return places


@compiled
def _move(places: Floats, neighbours: NDArray[np.int32], strangers: NDArray[np.int32], rate: float) -> None:
    """Make one pass, in which each sense is pulled to its neighbours and pushed from the next few `strangers`."""
    draw = 0
    for sense in range(len(places)):
        x, y = float(places[sense, 0]), float(places[sense, 1])
        for other in neighbours[sense]:
            if other < 0:
                break
            dx, dy = x - places[other, 0], y - places[other, 1]
            pull = rate / (1 + dx * dx + dy * dy)
            x, y = x - pull * dx, y - pull * dy
            places[other, 0] += pull * dx
            places[other, 1] += pull * dy
            for _ in range(_PUSHES):
                draw = draw + 1 if draw + 1 < len(strangers) else 0
                dx, dy = x - places[strangers[draw], 0], y - places[strangers[draw], 1]
                squared = dx * dx + dy * dy
                push = 1 / ((0.01 + squared) * (1 + squared))
                x += rate * min(max(push * dx, -_LONGEST_STEP), _LONGEST_STEP)
                y += rate * min(max(push * dy, -_LONGEST_STEP), _LONGEST_STEP)
        places[sense, 0], places[sense, 1] = x, y
