"""Lays senses out in a plane, so that neighbours lie close together.

From the first two principal components, stochastic gradient steps pull each sense to its neighbours and push it from
senses drawn at random. That is the objective of LargeVis and UMAP, with the likeness 1 / (1 + d²) at a distance d.
"""

import numpy as np
from numpy.typing import NDArray

from polyspark.classes.neighbours import Floats
from polyspark.clustering.kmeans import unit_length
from polyspark.compute.compiling import compiled

_DRAWN, _POWER_ROUNDS, _AT_ONCE = 2000, 8, 8192
_PULLS, _LEAST_PASSES, _MOST_PASSES = 10_000_000, 20, 200
_PUSHES = 4  # for each pull
_SPREAD, _LONGEST_STEP = 4.0, 4.0


def lay_out(vectors: Floats, neighbours: NDArray[np.int32], seed: int) -> Floats:
    """An x and a y for each sense."""
    random = np.random.default_rng(seed)
    places = _principal_components(vectors, random)
    places *= _SPREAD / max(float(places.std()), 1e-9)
    passes = min(max(_PULLS // neighbours.size, _LEAST_PASSES), _MOST_PASSES)
    for done in range(passes):
        _move(places, neighbours, random.integers(len(places), size=len(places), dtype=np.int32), 1 - done / passes)
    return places


def _principal_components(vectors: Floats, random: np.random.Generator) -> Floats:
    drawn = unit_length(vectors[random.permutation(len(vectors))[:_DRAWN]])
    drawn -= drawn.mean(axis=0)
    axes = random.standard_normal((vectors.shape[1], 2), np.float32)
    for _ in range(_POWER_ROUNDS):
        found = np.linalg.qr(drawn.T @ (drawn @ axes))[0]
        axes[:, : found.shape[1]] = found  # vectors of one dimension have one axis
    places = np.concatenate([unit_length(vectors[n : n + _AT_ONCE]) @ axes for n in range(0, len(vectors), _AT_ONCE)])
    return places - places.mean(axis=0)


@compiled
def _move(places: Floats, neighbours: NDArray[np.int32], strangers: NDArray[np.int32], rate: float) -> None:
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
