"""Every sense's nearest senses of other verbs, by cosine.

Comparing all pairs of 240,000 senses would take 88 TFLOP. So a large set is cut into cells of like senses, and a sense
is compared only with the cells nearest to it (an inverted file).
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from polyspark.clustering.gram import Floats
from polyspark.clustering.kmeans import by_size, spherical_centres, unit_length
from polyspark.compute.compiling import compiled

Rows = NDArray[np.intp]

_KEPT = 8  # neighbours for each sense
_MOST_EXACT = 20_000  # senses, for all pairs to be compared
_CELL = 400  # a cell's mean size
_PROBES = 12  # how many cells a sense is compared with
_DRAWN_PER_CELL = 30  # senses, to find the cells from
_ROUNDS = 3  # of spherical k-means
_AT_ONCE = 2048


class Neighbours(NamedTuple):
    """Each sense's neighbours, the nearest first. Where other verbs have too few senses, the last rows are -1."""

    rows: NDArray[np.int32]
    cosines: Floats
    exact: bool  # whether all pairs were compared


def find_neighbours(vectors: Floats, verb_of_sense: Rows, seed: int) -> Neighbours:
    """Return every sense's nearest senses of other verbs."""
    shape = len(vectors), _KEPT
    exact = len(vectors) <= _MOST_EXACT
    found = Neighbours(np.full(shape, -1, np.int32), np.full(shape, -np.inf, np.float32), exact)
    # Scaled block by block, as a second copy of the vectors can be gigabytes.
    scales = 1 / np.maximum(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)), np.float32(1e-15))
    everything = np.arange(len(vectors))
    cells = [(everything, everything)] if exact else _cells(vectors, seed)
    for members, visitors in cells:
        for theirs in _blocks(members):
            candidates = unit_length(vectors[theirs])
            for ours in _blocks(visitors):
                products = vectors[ours] @ candidates.T
                _keep_nearest(products, scales, ours, theirs, verb_of_sense, found.rows, found.cosines)
    return found


def _blocks(rows: Rows) -> list[Rows]:
    return [rows[start : start + _AT_ONCE] for start in range(0, len(rows), _AT_ONCE)]


def _cells(vectors: Floats, seed: int) -> Iterator[tuple[Rows, Rows]]:
    """Yield each cell's senses, and the senses for which it is among the nearest cells."""
    cells = len(vectors) // _CELL
    drawn = unit_length(vectors[np.random.default_rng(seed).permutation(len(vectors))[: cells * _DRAWN_PER_CELL]])
    # An encoder's vectors share a large common part; with it left in, a few cells would take most senses.
    middle = drawn.mean(axis=0)
    drawn -= middle
    first_labels = by_size((drawn @ unit_length(drawn[:cells]).T).argmax(axis=1))
    centres = spherical_centres(drawn, first_labels, _ROUNDS)

    def nearest_cells(rows: Rows) -> NDArray[np.int32]:
        return np.argsort((middle - unit_length(vectors[rows])) @ centres.T)[:, :_PROBES].astype(np.int32)

    probes = np.concatenate([nearest_cells(rows) for rows in _blocks(np.arange(len(vectors)))])
    for cell in range(len(centres)):
        visitors, ranks = np.divmod(np.flatnonzero(probes == cell), probes.shape[1])
        yield visitors[ranks == 0], visitors


@compiled
def _keep_nearest(
    products: Floats, scales: Floats, ours: Rows, theirs: Rows, verbs: Rows, rows: NDArray[np.int32], cosines: Floats
) -> None:
    """Update the sorted neighbours of the senses `ours`, from their dot products with the senses `theirs`."""
    last = rows.shape[1] - 1
    for i in range(len(ours)):
        sense = ours[i]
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
