"""k-means (greedy k-means++, then Lloyd) on the points' dot products.

With G = XX', a point's squared distance to the mean of a cluster C of n points is
G[i,i] - 2 S[C,i] / n + T[C] / n², where S[C,i] sums G[j,i] over C, and T[C] sums S[C,j] over C.
Moving a point updates S by one row of G. So once G is known, no restart, seed or k touches the
vectors' hundreds of dimensions again.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from polyspark.clustering.gram import exact_gram
from polyspark.compute.compiling import compiled

Labels = NDArray[np.int64]
Doubles = NDArray[np.float64]
AllSums = Callable[[Labels], Doubles]  # from each restart's labels to its S, faster than row by row

MOST_POINTS = 10_000  # G then takes 400 MB
_MOST_ROUNDS = 300
_FEW_MOVES = 100
_MOST_ROUNDS_ON_VECTORS, _SETTLED = 20, 0.005
_ROWS_AT_ONCE = 4096


class KMeans:
    """Prepared once for a set of points, then fitted for any k and seed, from any thread."""

    def __init__(self, points: NDArray[np.float32], gram: NDArray[np.float32] | None = None) -> None:
        self._points = points
        self._gram = exact_gram(points) if gram is None and len(points) <= MOST_POINTS else gram

    def subset(self, rows: NDArray[np.intp]) -> "KMeans":
        if len(rows) == len(self._points):
            return self
        return KMeans(self._points[rows], None if self._gram is None else _submatrix(self._gram, rows))

    def refine(self, labels: Labels) -> Labels:
        """Lloyd's rounds from the given clusters, for up to 10,000 points."""
        assert self._gram is not None
        return by_size(_lloyd(self._gram, labels, _sums(self._gram, labels), _MOST_ROUNDS)[0])

    def fit(self, k: int, seed: int, restarts: int, all_sums: AllSums | None = None) -> Labels:
        """Labels from 0, the largest cluster first. None is empty, so there may be fewer than k."""
        k = min(k, len(self._points))
        random = np.random.default_rng(seed)
        if self._gram is None:
            sample = self._points[np.sort(random.choice(len(self._points), MOST_POINTS, replace=False))]
            labels = _lloyd_on_vectors(self._points, means(sample, KMeans(sample).fit(k, seed, restarts)))
        else:
            starts = _starts(self._gram, random.random((restarts, k, 2 + int(np.log(k)))))
            state = _early_rounds(starts, all_sums) if all_sums else (starts, None, _MOST_ROUNDS)
            labels = _best_of(self._gram, *state)
        return by_size(labels)


def _lloyd_on_vectors(points: NDArray[np.float32], centres: NDArray[np.float32]) -> Labels:
    """For more points than G could hold. It stops when few still move."""
    labels = np.full(len(points), -1)
    for _ in range(_MOST_ROUNDS_ON_VECTORS):
        before, labels = labels, nearest(points, centres)
        if np.mean(before != labels) < _SETTLED:
            break
        sums, sizes = _sums(points, labels), np.bincount(labels)
        centres = (sums[sizes > 0] / sizes[sizes > 0, None]).astype(np.float32)
    return labels


def nearest(points: NDArray[np.float32], centres: NDArray[np.float32]) -> Labels:
    # Centred, because a large common part would cost float32 the differences.
    origin = centres.mean(axis=0)
    centres = centres - origin
    offsets = np.square(centres).sum(axis=1) / 2
    parts = np.split(points, range(_ROWS_AT_ONCE, len(points), _ROWS_AT_ONCE))
    return np.concatenate([np.argmax((part - origin) @ centres.T - offsets, axis=1) for part in parts])


def _early_rounds(labels: Labels, all_sums: AllSums) -> tuple[Labels, Doubles, int]:
    """All restarts in step, for as long as many points move. Returns their labels, S and the rounds left."""
    sums, rounds = all_sums(labels), _MOST_ROUNDS
    # Receiving a row of S takes about as long as moving a point.
    worthwhile = _FEW_MOVES + sums.shape[0] * sums.shape[1]
    while rounds:
        following = np.stack(list(map(_reassign, labels, sums)))
        if np.count_nonzero(following != labels) <= worthwhile:
            break
        labels, sums, rounds = following, all_sums(following), rounds - 1
    return labels, sums, rounds


def by_size(labels: NDArray[np.integer]) -> Labels:
    """The same clusters, numbered from 0 without gaps, the largest first."""
    _, first, inverse, sizes = np.unique(labels, return_index=True, return_inverse=True, return_counts=True)
    return np.take(np.argsort(np.lexsort((first, -sizes))), inverse)


def means(points: NDArray[np.float32], labels: Labels) -> NDArray[np.float32]:
    return (_sums(points, labels) / np.bincount(labels)[:, None]).astype(np.float32)


def unit_length(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    """Rows of zeros stay so."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), np.float32(1e-30))


@compiled
def _submatrix(gram: NDArray[np.float32], rows: NDArray[np.intp]) -> NDArray[np.float32]:
    part = np.empty((len(rows), len(rows)), np.float32)
    for i in range(len(rows)):
        for j in range(len(rows)):
            part[i, j] = gram[rows[i], rows[j]]
    return part


@compiled
def _starts(gram: NDArray[np.float32], draws: Doubles) -> Labels:
    """All restarts in one call: with few points, threads would otherwise spend their time queueing for the GIL."""
    starts = np.zeros((len(draws), len(gram)), np.int64)
    for restart in range(len(draws)):
        _plus_plus(gram, draws[restart], starts[restart])
    return starts


@compiled
def _plus_plus(gram: NDArray[np.float32], draws: Doubles, labels: Labels) -> None:
    """Label each point by its nearest starting point. `draws` holds the random trials for each of those."""
    n = len(gram)
    norms = np.diag(gram).astype(np.float64)
    first = int(draws[0, 0] * n)
    nearest = np.maximum(norms + norms[first] - 2.0 * gram[first], 0.0)
    for cluster in range(1, len(draws)):
        cumulative = np.cumsum(nearest)
        if cumulative[-1] == 0:  # every point is a copy of a chosen one
            break
        best, least = 0, np.inf
        for draw in draws[cluster]:
            candidate = min(np.searchsorted(cumulative, draw * cumulative[-1], side="right"), n - 1)
            potential = 0.0
            for i in range(n):
                potential += min(nearest[i], norms[i] + norms[candidate] - 2.0 * gram[candidate, i])
            if potential < least:
                best, least = candidate, potential
        for i in range(n):
            distance = max(norms[i] + norms[best] - 2.0 * gram[best, i], 0.0)
            if distance < nearest[i]:
                nearest[i], labels[i] = distance, cluster


@compiled
def _best_of(gram: NDArray[np.float32], starts: Labels, sums: Doubles | None, rounds: int) -> Labels:
    best, least = starts[0], np.inf
    for restart in range(len(starts)):
        own = _sums(gram, starts[restart]) if sums is None else sums[restart]
        labels, inertia = _lloyd(gram, starts[restart], own, rounds)
        if inertia < least:
            best, least = labels, inertia
    return best


@compiled
def _lloyd(gram: NDArray[np.float32], labels: Labels, sums: Doubles, rounds: int) -> tuple[Labels, float]:
    """The labels at convergence, and their inertia less a constant. Updates `sums`."""
    for _ in range(rounds):
        following, moved = _reassign(labels, sums), False
        for i in range(len(labels)):
            if following[i] != labels[i]:
                _move(gram[i], sums[labels[i]], sums[following[i]])
                moved = True
        if not moved:
            break
        labels = following
    sizes, totals = _sizes_and_totals(labels, sums)
    return labels, -np.sum(totals / np.maximum(sizes, 1))


@compiled
def _reassign(labels: Labels, sums: Doubles) -> Labels:
    """Each point's nearest cluster, except that a cluster's last point stays."""
    sizes, totals = _sizes_and_totals(labels, sums)
    least, nearest = np.full(len(labels), np.inf), labels.copy()
    for cluster in range(len(sums)):
        if sizes[cluster]:
            offset, slope, row = totals[cluster] / sizes[cluster] ** 2, 2 / sizes[cluster], sums[cluster]
            for i in range(len(labels)):
                distance = offset - slope * row[i]
                nearest[i] = cluster if distance < least[i] else nearest[i]
                least[i] = distance if distance < least[i] else least[i]
    for i in range(len(labels)):
        if nearest[i] != labels[i]:
            if sizes[labels[i]] == 1:
                nearest[i] = labels[i]
            sizes[labels[i]] -= 1
            sizes[nearest[i]] += 1
    return nearest


@compiled
def _sizes_and_totals(labels: Labels, sums: Doubles) -> tuple[Doubles, Doubles]:
    sizes, totals = np.zeros(len(sums)), np.zeros(len(sums))
    for i in range(len(labels)):
        sizes[labels[i]] += 1
        totals[labels[i]] += sums[labels[i], i]
    return sizes, totals


@compiled
def _sums(rows: NDArray[np.float32], labels: Labels) -> Doubles:
    """Of each cluster's rows."""
    sums = np.zeros((labels.max() + 1, rows.shape[1]))
    for r in range(len(rows)):
        total, row = sums[labels[r]], rows[r]
        for i in range(len(row)):
            total[i] += row[i]
    return sums


@compiled
def _move(row: NDArray[np.float32], source: Doubles, target: Doubles) -> None:
    for i in range(len(row)):
        source[i] -= row[i]
        target[i] += row[i]
