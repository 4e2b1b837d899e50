"""Fuzzy c-means (Bezdek 1981), in which every point belongs to every cluster to some degree."""

import numpy as np

from polyspark.clustering.gram import Doubles, Floats
from polyspark.clustering.kmeans import KMeans

FUZZINESS = 1.1  # with the usual 2, all centres run together in hundreds of dimensions
_MOST_ROUNDS = 300
_TOLERANCE = 1e-4


def fuzzy_c_means(points: Floats, k: int, seed: int) -> Doubles:
    """Return degrees of membership, points by clusters, that sum to 1 for each point. It starts from k-means."""
    labels = KMeans(points).fit(k, seed, restarts=3)
    degrees = np.eye(labels.max() + 1)[labels]
    centred = points - points.mean(axis=0, dtype=np.float64)
    norms = np.square(centred).sum(axis=1, keepdims=True)
    for _ in range(_MOST_ROUNDS):
        weights = degrees**FUZZINESS
        centres = weights.T @ centred / weights.sum(axis=0)[:, None]
        distances = np.maximum(norms - 2 * centred @ centres.T + np.square(centres).sum(axis=1), 1e-300)
        closeness = (distances.min(axis=1, keepdims=True) / distances) ** (1 / (FUZZINESS - 1))
        before = degrees
        degrees = closeness / closeness.sum(axis=1, keepdims=True)
        if np.abs(degrees - before).max() < _TOLERANCE:
            break
    return degrees
