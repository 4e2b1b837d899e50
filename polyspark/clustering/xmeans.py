"""x-means (Pelleg and Moore 2000): k-means that splits a cluster in two wherever the BIC rises."""

import numpy as np
from numpy.typing import NDArray

from polyspark.clustering.kmeans import KMeans, Labels, means

_RESTARTS = 2


def xmeans(points: NDArray[np.float32], most: int, seed: int) -> Labels:
    kmeans, labels = KMeans(points), np.zeros(len(points), np.int64)
    refused: set[bytes] = set()
    while (k := labels.max() + 1) < most:
        splits = []
        for cluster in range(k):
            rows = np.flatnonzero(labels == cluster)
            if len(rows) < 4 or rows.tobytes() in refused:
                continue
            halves = kmeans.subset(rows).fit(2, seed, _RESTARTS)
            # A half of one point has no variance to estimate.
            gain = bic(points[rows], halves) - bic(points[rows], 0 * halves) if halves.sum() > 1 else 0
            if gain > 0:
                splits.append((gain, rows[halves == 1]))
            else:
                refused.add(rows.tobytes())
        if not splits:
            break
        for new, (_, rows) in enumerate(sorted(splits, key=lambda split: -split[0])[: most - k]):
            labels[rows] = k + new
        labels = kmeans.refine(labels)
    return labels


def bic(points: NDArray[np.float32], labels: Labels) -> float:
    """For spherical Gaussians of one variance. That is per dimension; the paper's formula leaves the dimensions out."""
    (r, m), sizes = points.shape, np.bincount(labels)
    k = len(sizes)
    variance = np.square(points - means(points, labels)[labels]).sum(dtype=np.float64) / (m * (r - k))
    if variance == 0:
        return np.inf
    likelihood = sizes @ np.log(sizes / r) - r * m / 2 * np.log(2 * np.pi * variance) - m / 2 * (r - k)
    return float(likelihood - (k + m * k) / 2 * np.log(r))
