"""A paired bootstrap over verbs, between two ways of putting the same verbs in classes."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from polyspark.evaluation.metrics import Membership, bcubed_by_verb
from polyspark.evaluation.results import RESAMPLES, Comparison

Doubles = NDArray[np.float64]


def compare_clusterings(
    ours: Sequence[Membership], theirs: Sequence[Membership], gold: Membership, seed: int
) -> dict[str, Comparison]:
    """In bounded F1 and B-Cubed, each a mean over seeds. The clusterings themselves stay as they are."""
    verbs = len(gold)
    drawn = np.random.default_rng(seed).multinomial(verbs, np.full(verbs, 1 / verbs), RESAMPLES)
    weights = np.vstack([np.ones(verbs), drawn])  # how often each verb counts: first once, then in each resample
    comparisons = {}
    for metric, score in [("bounded_f1", _bounded_f1), ("bcubed_f1", _bcubed_f1)]:
        a, b = (np.mean([score(clusters, gold, weights) for clusters in each], axis=0) for each in (ours, theirs))
        gain, resampled = float(a[0] - b[0]), (a - b)[1:]
        # Centred on the gain itself, as a verb that is drawn twice flatters the purity of a poor clustering.
        low, high = np.percentile(gain + resampled - resampled.mean(), [2.5, 97.5]).tolist()
        comparisons[metric] = Comparison(float(b[0]), gain, low, high)
    return comparisons


def _bounded_f1(clusters: Membership, gold: Membership, weights: Doubles) -> Doubles:
    pure, accurate, classes = np.zeros(len(weights)), np.zeros((len(weights), gold.shape[1])), sparse.csr_array(gold)
    for members in map(np.flatnonzero, clusters.T):
        overlaps = weights[:, members] @ classes[members]
        prevalent = overlaps.max(axis=1)
        pure += prevalent * (prevalent > 1)
        accurate = np.maximum(accurate, overlaps)
    return _harmonic(pure / (weights @ clusters.sum(axis=1)), accurate.sum(axis=1) / (weights @ gold.sum(axis=1)))


def _bcubed_f1(clusters: Membership, gold: Membership, weights: Doubles) -> Doubles:
    precision, recall = bcubed_by_verb(clusters, gold) @ weights.T / len(gold)
    return _harmonic(precision, recall)


def _harmonic(a: Doubles, b: Doubles) -> Doubles:
    return 2 * a * b / np.maximum(a + b, 1e-300)
