"""Compares two ways of putting the same verbs in classes, by a bootstrap over the verbs."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from scipy import sparse

from polyspark.evaluation.bcubed import bcubed_by_verb
from polyspark.evaluation.bootstrap import Comparison, weighted_bootstrap
from polyspark.evaluation.metrics import Doubles, Membership, bounded_f1, harmonic_mean

_WeightedScore = Callable[[Membership, Membership, Doubles], Doubles]


def compare_clusterings(
    ours: Sequence[Membership], theirs: Sequence[Membership], gold: Membership, seed: int
) -> dict[str, Comparison]:
    """Return the gains in bounded F1 and B-Cubed, each a mean over the clusterings of several seeds.

    Only the scoring is resampled: the clusterings themselves stay as they are.
    """

    def mean_over_seeds(score: _WeightedScore, by_seed: Sequence[Membership], weights: Doubles) -> Doubles:
        return np.mean([score(clusters, gold, weights) for clusters in by_seed], axis=0)

    comparisons = {}
    for metric, score in [("bounded_f1", _weighted_bounded_f1), ("bcubed_f1", _weighted_bcubed_f1)]:
        model, baseline = partial(mean_over_seeds, score, ours), partial(mean_over_seeds, score, theirs)
        comparisons[metric] = weighted_bootstrap(len(gold), model, baseline, seed)
    return comparisons


def _weighted_bounded_f1(clusters: Membership, gold: Membership, weights: Doubles) -> Doubles:
    """Return the bounded F1 for each row of weights, which says how often each verb counts."""
    classes = sparse.csr_array(gold)
    of_clusters = np.zeros((len(weights), clusters.shape[1]))
    of_classes = np.zeros((len(weights), gold.shape[1]))
    # A cluster at a time, as all overlaps in all resamples can be gigabytes.
    for cluster, members in enumerate(map(np.flatnonzero, clusters.T)):
        overlaps = weights[:, members] @ classes[members]
        of_clusters[:, cluster] = overlaps.max(axis=1)
        of_classes = np.maximum(of_classes, overlaps)
    return bounded_f1(of_clusters, of_classes, weights @ clusters.sum(axis=1), weights @ gold.sum(axis=1))


def _weighted_bcubed_f1(clusters: Membership, gold: Membership, weights: Doubles) -> Doubles:
    precision, recall = bcubed_by_verb(clusters, gold) @ weights.T / len(gold)
    return harmonic_mean(precision, recall)
