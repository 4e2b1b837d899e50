"""k-means (greedy k-means++, then Lloyd) on the points' dot products.

With G = XX', a point's squared distance to the mean of a cluster C of n points is
G[i,i] - 2 S[C,i] / n + T[C] / n², where S[C,i] sums G[j,i] over C, and T[C] sums S[C,j] over C.
Moving a point updates S by one row of G. So once G is known, no restart, seed or k touches the
vectors' hundreds of dimensions again.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from polyspark.clustering.gram import Doubles, Floats, exact_gram
from polyspark.compute.compiling import compiled

Labels = NDArray[np.int64]
AllSums = Callable[[Labels], Doubles]  # from each restart's labels to its S, faster than row by row

MOST_POINTS = 10_000  # G then takes 400 MB
_MOST_ROUNDS = 300
_FEW_MOVES = 100  # so few points are moved sooner one by one than S is made anew
_MOST_ROUNDS_ON_VECTORS = 20
_SETTLED = 0.005  # the share of points that may still move when those rounds end
_ROWS_AT_ONCE = 4096


class KMeans:
    """A set of points that is prepared once, and can then be clustered for any k and seed, from any thread."""

    def __init__(self, points: Floats, gram: Floats | None = None) -> None:
        self._points = points
        if gram is None and len(points) <= MOST_POINTS:
            gram = exact_gram(points)
        self._gram = gram

    def subset(self, rows: NDArray[np.intp]) -> "KMeans":
        """Return the same for some of the points, without computing their dot products again."""
        if len(rows) == len(self._points):
            return self
        return KMeans(self._points[rows], None if self._gram is None else _submatrix(self._gram, rows))

    def refine(self, labels: Labels) -> Labels:
        """Return the labels that Lloyd's rounds reach from the given ones, for up to `MOST_POINTS` points."""
        assert self._gram is not None
        labels, _ = _lloyd(self._gram, labels, _sums(self._gram, labels), _MOST_ROUNDS)
        return by_size(labels)

    def fit(self, k: int, seed: int, restarts: int, all_sums: AllSums | None = None) -> Labels:
        """Return labels from 0, the largest cluster first. No cluster is empty, so there may be fewer than k."""
        k = min(k, len(self._points))
        random = np.random.default_rng(seed)
        if self._gram is None:
            sample = self._points[np.sort(random.choice(len(self._points), MOST_POINTS, replace=False))]
            centres = means(sample, KMeans(sample).fit(k, seed, restarts))
            return by_size(_lloyd_on_vectors(self._points, centres))
        trials = 2 + int(np.log(k))  # for each starting point
        starts = _starts(self._gram, random.random((restarts, k, trials)))
        if all_sums is None:
            return by_size(_best_of(self._gram, starts, None, _MOST_ROUNDS))
        labels, sums, rounds_left = _early_rounds(starts, all_sums)
        return by_size(_best_of(self._gram, labels, sums, rounds_left))


def spherical_centres(points: Floats, labels: Labels, rounds: int) -> Floats:
    """Return the centres, of length 1, after some rounds of k-means by cosine from the given labels.

    A cluster that loses all its points is dropped.
    """
    for _ in range(rounds):
        centres = unit_length(means(points, labels))
        labels = by_size((points @ centres.T).argmax(axis=1))
    return unit_length(means(points, labels))


def _lloyd_on_vectors(points: Floats, centres: Floats) -> Labels:
    """Return the labels after Lloyd's rounds on more points than G could hold. It stops when few still move."""
    labels = np.full(len(points), -1)
    for _ in range(_MOST_ROUNDS_ON_VECTORS):
        before, labels = labels, nearest(points, centres)
        if np.mean(before != labels) < _SETTLED:
            break
        sums, sizes = _sums(points, labels), np.bincount(labels)
        centres = (sums[sizes > 0] / sizes[sizes > 0, None]).astype(np.float32)
    return labels


def nearest(points: Floats, centres: Floats) -> Labels:
    """Return the number of each point's nearest centre."""
    # Centred, because a large common part would cost float32 the differences.
    origin = centres.mean(axis=0)
    centres = centres - origin
    offsets = np.square(centres).sum(axis=1) / 2
    parts = np.split(points, range(_ROWS_AT_ONCE, len(points), _ROWS_AT_ONCE))
    return np.concatenate([np.argmax((part - origin) @ centres.T - offsets, axis=1) for part in parts])


def _early_rounds(labels: Labels, all_sums: AllSums) -> tuple[Labels, Doubles, int]:
    """Run all restarts in step for as long as many points move, and return their labels, S and the rounds left."""
    sums = all_sums(labels)
    rounds = _MOST_ROUNDS
    # Receiving a row of S takes about as long as moving a point.
    worthwhile = _FEW_MOVES + sums.shape[0] * sums.shape[1]
    while rounds:
        following = np.stack(list(map(_reassign, labels, sums)))
        if np.count_nonzero(following != labels) <= worthwhile:
            break
        labels = following
        sums = all_sums(labels)
        rounds -= 1
    return labels, sums, rounds


def by_size(labels: NDArray[np.integer]) -> Labels:
    """Return the same clusters, numbered from 0 without gaps, the largest first."""
    _, first, inverse, sizes = np.unique(labels, return_index=True, return_inverse=True, return_counts=True)
    largest_first = np.lexsort((first, -sizes))  # of equally large ones, that with the earliest point
    return np.take(np.argsort(largest_first), inverse)


def means(points: Floats, labels: Labels) -> Floats:
    """Return the mean of each cluster's points."""
    return (_sums(points, labels) / np.bincount(labels)[:, None]).astype(np.float32)


def unit_length(vectors: Floats) -> Floats:
    """Return the vectors scaled to length 1. Rows of zeros stay so."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), np.float32(1e-30))


@compiled
def _submatrix(gram: Floats, rows: NDArray[np.intp]) -> Floats:
    part = np.empty((len(rows), len(rows)), np.float32)
    for i in range(len(rows)):
        for j in range(len(rows)):
            part[i, j] = gram[rows[i], rows[j]]
    return part


@compiled
def _starts(gram: Floats, draws: Doubles) -> Labels:
    """Return each restart's first labels.

    They are made in one call, as with few points threads would otherwise spend their time queueing for the GIL.
    """
    starts = np.zeros((len(draws), len(gram)), np.int64)
    for restart in range(len(draws)):
        _plus_plus(gram, draws[restart], starts[restart])
    return starts


@compiled
def _plus_plus(gram: Floats, draws: Doubles, labels: Labels) -> None:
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
            potential = 0.0  # the sum of squared distances, were the candidate chosen
            for i in range(n):
                potential += min(nearest[i], norms[i] + norms[candidate] - 2.0 * gram[candidate, i])
            if potential < least:
                best, least = candidate, potential
        for i in range(n):
            distance = max(norms[i] + norms[best] - 2.0 * gram[best, i], 0.0)
            if distance < nearest[i]:
                nearest[i], labels[i] = distance, cluster


@compiled
def _best_of(gram: Floats, starts: Labels, sums: Doubles | None, rounds: int) -> Labels:
    """Run Lloyd's rounds from each start, and return the labels with the least inertia."""
    best, least = starts[0], np.inf
    for restart in range(len(starts)):
        own_sums = _sums(gram, starts[restart]) if sums is None else sums[restart]
        labels, inertia = _lloyd(gram, starts[restart], own_sums, rounds)
        if inertia < least:
            best, least = labels, inertia
    return best


@compiled
def _lloyd(gram: Floats, labels: Labels, sums: Doubles, rounds: int) -> tuple[Labels, float]:
    """Return the labels at convergence, and their inertia less a constant. `sums`, which is S, is kept up to date."""
    for _ in range(rounds):
        following = _reassign(labels, sums)
        moved = False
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
    """Return each point's nearest cluster, except that a cluster's last point stays."""
    sizes, totals = _sizes_and_totals(labels, sums)
    least = np.full(len(labels), np.inf)
    nearest = labels.copy()
    for cluster in range(len(sums)):
        if sizes[cluster]:
            # The squared distance, less G[i,i], which is the same for every cluster.
            offset = totals[cluster] / sizes[cluster] ** 2
            slope = 2 / sizes[cluster]
            row = sums[cluster]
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
    """Return each cluster's n and T."""
    sizes, totals = np.zeros(len(sums)), np.zeros(len(sums))
    for i in range(len(labels)):
        sizes[labels[i]] += 1
        totals[labels[i]] += sums[labels[i], i]
    return sizes, totals


@compiled
def _sums(rows: Floats, labels: Labels) -> Doubles:
    """Return the sum of each cluster's rows, which for the rows of G is S."""
    sums = np.zeros((labels.max() + 1, rows.shape[1]))
    for point in range(len(rows)):
        total, row = sums[labels[point]], rows[point]
        for i in range(len(row)):
            total[i] += row[i]
    return sums


@compiled
def _move(row: Floats, source: Doubles, target: Doubles) -> None:
    """Move a point's row of G from one cluster's row of S to another's."""
    for i in range(len(row)):
        source[i] -= row[i]
        target[i] += row[i]
