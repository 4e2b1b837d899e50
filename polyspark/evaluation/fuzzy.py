"""Paper 2's baseline for classification: fuzzy c-means on single vectors, at its best threshold."""

import numpy as np
from joblib import cpu_count
from numpy.typing import NDArray

from polyspark.clustering.centres import Vectors
from polyspark.clustering.kmeans import KMeans
from polyspark.compute.threads import map_threads
from polyspark.evaluation.metrics import Membership, bcubed_f1

# With the usual 2, all centres run together in hundreds of dimensions.
FUZZINESS = 1.1
_THRESHOLDS = np.arange(1, 100) / 100
_MOST_ROUNDS, _TOLERANCE = 300, 1e-4


def fuzzy_c_means(points: Vectors, k: int, seed: int) -> NDArray[np.float64]:
    """Points by clusters: degrees of membership that sum to 1. It starts from a k-means clustering."""
    labels = KMeans(points).fit(k, seed, restarts=3)
    centred = points - points.mean(axis=0, dtype=np.float64)
    degrees, norms = np.eye(labels.max() + 1)[labels], np.square(centred).sum(axis=1, keepdims=True)
    for _ in range(_MOST_ROUNDS):
        weights = degrees**FUZZINESS
        centres = weights.T @ centred / weights.sum(axis=0)[:, None]
        distances = np.maximum(norms - 2 * centred @ centres.T + np.square(centres).sum(axis=1), 1e-300)
        closeness = (distances.min(axis=1, keepdims=True) / distances) ** (1 / (FUZZINESS - 1))
        before, degrees = degrees, closeness / closeness.sum(axis=1, keepdims=True)
        if np.abs(degrees - before).max() < _TOLERANCE:
            break
    return degrees


def best_fuzzy_clusters(points: Vectors, k: int, gold: Membership, seeds: list[int]) -> list[Membership]:
    """For each seed, at the threshold with the best mean B-Cubed. A verb is always in its nearest cluster."""
    all_degrees = [fuzzy_c_means(points, k, seed) for seed in seeds]

    def clusters(threshold: float) -> list[Membership]:
        return [(d >= np.minimum(threshold, d.max(axis=1, keepdims=True))).astype(np.float32) for d in all_degrees]

    def score(threshold: float) -> float:
        return sum(bcubed_f1(each, gold) for each in clusters(threshold))

    return clusters(_THRESHOLDS[np.argmax(list(map_threads(score, _THRESHOLDS, cpu_count())))])
