"""k-means (greedy k-means++, then Lloyd) on the points' dot products.

With G = XX', a point's squared distance to the mean of a cluster C of n points is
G[i,i] - 2 S[C,i] / n + T[C] / n², where S[C,i] sums G[j,i] over C, and T[C] sums S[C,j] over C.
Moving a point updates S by one row of G. So once G is known, no restart, seed or k touches the
vectors' hundreds of dimensions again.
"""

import numpy as np
from numpy.typing import NDArray

from polyspark.compiled import compiled

Labels = NDArray[np.int64]
Doubles = NDArray[np.float64]

_MOST_POINTS = 10_000  # G then takes 400 MB
_MOST_ROUNDS = 300


class KMeans:
    """Prepared once for a set of points, then fitted for any k and seed, from any thread."""

    def __init__(self, points: NDArray[np.float32], gram: NDArray[np.float32] | None = None) -> None:
        self._points = points
        self._gram = _exact_gram(points) if gram is None and len(points) <= _MOST_POINTS else gram

    def subset(self, rows: NDArray[np.intp]) -> "KMeans":
        if len(rows) == len(self._points):
            return self
        return KMeans(self._points[rows], None if self._gram is None else _submatrix(self._gram, rows))

    def refine(self, labels: Labels) -> Labels:
        """Lloyd's rounds from the given clusters, for up to 10,000 points."""
        assert self._gram is not None
        return by_size(_lloyd(self._gram, labels.copy())[0])

    def fit(self, k: int, seed: int, restarts: int) -> Labels:
        """Labels from 0, the largest cluster first. None is empty, so there may be fewer than k."""
        k = min(k, len(self._points))
        random = np.random.default_rng(seed)
        if self._gram is None:
            from sklearn.cluster import MiniBatchKMeans  # slow to import, and seldom needed

            model = MiniBatchKMeans(k, batch_size=4096, n_init=restarts, random_state=random.integers(2**32))
            labels = model.fit_predict(self._points)
        else:
            draws = random.random((restarts, k, 2 + int(np.log(k))))
            labels, _ = min((_lloyd(self._gram, _plus_plus(self._gram, d)) for d in draws), key=lambda fit: fit[1])
        return by_size(labels)


def by_size(labels: NDArray[np.integer]) -> Labels:
    """The same clusters, numbered from 0 without gaps, the largest first."""
    _, first, inverse, sizes = np.unique(labels, return_index=True, return_inverse=True, return_counts=True)
    return np.take(np.argsort(np.lexsort((first, -sizes))), inverse)


def means(points: NDArray[np.float32], labels: Labels) -> NDArray[np.float32]:
    return np.array([points[labels == c].mean(axis=0, dtype=np.float64) for c in range(labels.max() + 1)], np.float32)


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


def _exact_gram(points: NDArray[np.float32]) -> NDArray[np.float32]:
    """Of the points centred and scaled to 20-bit integers.

    Their dot products are exact in float64, so the result is the same in whatever order a
    machine's BLAS adds, and equal points are at a distance of exactly 0.
    """
    grid = points - points.mean(axis=0, dtype=np.float64)
    grid = np.rint(grid * (2**20 / (np.abs(grid).max() or 1)))
    gram = np.empty((len(grid), len(grid)), np.float32)
    for start in range(0, len(grid), 1024):
        gram[start : start + 1024] = grid[start : start + 1024] @ grid.T
    return gram


@compiled
def _plus_plus(gram: NDArray[np.float32], draws: Doubles) -> Labels:
    """Label each point by its nearest starting point. `draws` holds the random trials for each of those."""
    n = len(gram)
    norms = np.diag(gram).astype(np.float64)
    first = int(draws[0, 0] * n)
    nearest = np.maximum(norms + norms[first] - 2.0 * gram[first], 0.0)
    labels = np.zeros(n, np.int64)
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
    return labels


@compiled
def _lloyd(gram: NDArray[np.float32], labels: Labels) -> tuple[Labels, float]:
    """The labels at convergence, and their inertia less a constant."""
    n, k = len(gram), labels.max() + 1
    sums, sizes, totals = np.zeros((k, n)), np.zeros(k), np.zeros(k)
    for i in range(n):
        sizes[labels[i]] += 1
        _add(sums[labels[i]], gram[i], 1.0)
    least, nearest = np.empty(n), labels.copy()
    for turn in range(_MOST_ROUNDS + 1):
        totals[:] = 0
        for i in range(n):
            totals[labels[i]] += sums[labels[i], i]
        least[:] = np.inf
        for cluster in range(k):
            if sizes[cluster]:
                offset, slope, row = totals[cluster] / sizes[cluster] ** 2, 2 / sizes[cluster], sums[cluster]
                for i in range(n):
                    distance = offset - slope * row[i]
                    nearest[i] = cluster if distance < least[i] else nearest[i]
                    least[i] = distance if distance < least[i] else least[i]
        moved = False
        for i in range(n if turn < _MOST_ROUNDS else 0):
            if nearest[i] != labels[i] and sizes[labels[i]] > 1:
                _add(sums[labels[i]], gram[i], -1.0)
                _add(sums[nearest[i]], gram[i], 1.0)
                sizes[labels[i]] -= 1
                sizes[nearest[i]] += 1
                labels[i], moved = nearest[i], True
        if not moved:
            break
    return labels, -np.sum(totals / np.maximum(sizes, 1))


@compiled
def _add(total: Doubles, row: NDArray[np.float32], sign: float) -> None:
    for i in range(len(total)):
        total[i] += sign * row[i]
