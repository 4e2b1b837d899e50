"""Every sense's nearest senses of other verbs, by cosine.

Comparing all pairs of 240,000 senses would take 88 TFLOP. So a large set is cut into cells of like senses, and a sense
is compared only with the cells nearest to it (an inverted file).
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from polyspark.clustering.kmeans import unit_length
from polyspark.compute.compiling import compiled

Floats = NDArray[np.float32]
Rows = NDArray[np.intp]

_KEPT = 8
_MOST_EXACT = 20_000
_CELL, _PROBES = 400, 12  # a cell's mean size, and how many cells a sense is compared with
_DRAWN_PER_CELL, _ROUNDS = 30, 4
_AT_ONCE = 2048


class Neighbours(NamedTuple):
    """Senses by rank, the nearest first. Where other verbs have too few senses, the last rows are -1."""

    rows: NDArray[np.int32]
    cosines: Floats
    exact: bool


def find_neighbours(vectors: Floats, verb_of_sense: Rows, seed: int) -> Neighbours:
    shape, exact = (len(vectors), _KEPT), len(vectors) <= _MOST_EXACT
    found = Neighbours(np.full(shape, -1, np.int32), np.full(shape, -np.inf, np.float32), exact)
    # Scaled block by block, as a second copy of the vectors can be gigabytes.
    scales = 1 / np.maximum(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)), np.float32(1e-15))
    everything = np.arange(len(vectors))
    for members, visitors in [(everything, everything)] if exact else _cells(vectors, seed):
        for theirs in _blocks(members):
            candidates = unit_length(vectors[theirs])
            for ours in _blocks(visitors):
                products = vectors[ours] @ candidates.T
                _keep_nearest(products, scales, ours, theirs, verb_of_sense, found.rows, found.cosines)
    return found


def _blocks(rows: Rows) -> list[Rows]:
    return [rows[start : start + _AT_ONCE] for start in range(0, len(rows), _AT_ONCE)]


def _cells(vectors: Floats, seed: int) -> Iterator[tuple[Rows, Rows]]:
    """Each cell's senses, and the senses for which it is among the nearest cells."""
    cells = len(vectors) // _CELL
    drawn = unit_length(vectors[np.random.default_rng(seed).permutation(len(vectors))[: cells * _DRAWN_PER_CELL]])
    # An encoder's vectors share a large common part; with it left in, a few cells would take most senses.
    middle = drawn.mean(axis=0)
    drawn -= middle
    centres = unit_length(drawn[:cells])
    for _ in range(_ROUNDS):
        labels = (drawn @ centres.T).argmax(axis=1)
        centres = unit_length(np.stack([drawn[labels == cell].sum(axis=0) for cell in range(cells)]))
    probes = np.concatenate(
        [
            np.argsort((middle - unit_length(vectors[rows])) @ centres.T)[:, :_PROBES].astype(np.int32)
            for rows in _blocks(np.arange(len(vectors)))
        ]
    )
    for cell in range(cells):
        visitors, ranks = np.divmod(np.flatnonzero(probes == cell), probes.shape[1])
        yield visitors[ranks == 0], visitors


@compiled
def _keep_nearest(
    products: Floats, scales: Floats, ours: Rows, theirs: Rows, verbs: Rows, rows: NDArray[np.int32], cosines: Floats
) -> None:
    for i in range(len(ours)):
        sense, last = ours[i], rows.shape[1] - 1
        scale, least = scales[sense], cosines[sense, last]
        for j in range(len(theirs)):
            cosine = products[i, j] * scale
            if cosine > least and verbs[theirs[j]] != verbs[sense]:
                rank = last
                while rank and cosines[sense, rank - 1] < cosine:
                    rows[sense, rank], cosines[sense, rank] = rows[sense, rank - 1], cosines[sense, rank - 1]
                    rank -= 1
                rows[sense, rank], cosines[sense, rank] = theirs[j], cosine
                least = cosines[sense, last]
