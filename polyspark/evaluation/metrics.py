"""Scores for overlapping clusters of verbs against overlapping gold classes."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from polyspark.compute.compiling import compiled_sums

Membership = NDArray[np.float32]  # verbs by clusters, 0 or 1; float, so that overlaps are matrix products
Scores = dict[str, float]

_SHUFFLES = 20


def membership(verbs: Sequence[str], groups: Sequence[Iterable[str]]) -> Membership:
    """Members that are not among `verbs` are left out."""
    row_of = {verb: row for row, verb in enumerate(verbs)}
    matrix = np.zeros((len(verbs), len(groups)), np.float32)
    for column, members in enumerate(groups):
        matrix[[row_of[verb] for verb in members if verb in row_of], column] = 1
    return matrix


def paper_scores(clusters: Membership, gold: Membership) -> Scores:
    """Modified purity and weighted class accuracy (Majewska et al. 2021), and their F1 in two forms.

    As printed, both are divided by the number of verbs, so each further cluster that a verb is in
    can only raise them. Bounded F1 divides by the memberships, which keeps it within 0 and 1.
    """
    overlaps = clusters.T @ gold
    prevalent = overlaps.max(axis=1)
    pure, accurate = float(prevalent[prevalent > 1].sum()), float(overlaps.max(axis=0).sum())
    memberships, verbs = float(clusters.sum()), len(clusters)
    return {
        "bounded_f1": harmonic_mean(pure / memberships, accurate / float(gold.sum())),
        "printed_f1": harmonic_mean(pure / verbs, accurate / verbs),
        "mpur": pure / verbs,
        "wacc": accurate / verbs,
        "clusters_per_verb": memberships / verbs,
        "mean_cluster_size": memberships / int(clusters.any(axis=0).sum()),
    }


def bcubed_by_verb(clusters: Membership, gold: Membership) -> NDArray[np.float64]:
    """Extended B-Cubed (Amigó et al. 2009): a row of precisions and one of recalls. Every verb must be in both."""
    return _bcubed(np.ascontiguousarray(clusters.T), np.ascontiguousarray(gold.T))


@compiled_sums
def _bcubed(clusters: Membership, classes: Membership) -> NDArray[np.float64]:
    """Of groups by verbs."""
    verbs, one = clusters.shape[1], np.float32(1)
    found, shared = np.empty((2, verbs)), np.empty((2, verbs), np.float32)
    for verb in range(verbs):
        _count_shared(clusters, verb, shared[0])
        _count_shared(classes, verb, shared[1])
        for side in range(2):
            own, other, total, related = shared[side], shared[1 - side], 0.0, 0
            for i in range(verbs):
                total += min(own[i], other[i]) / max(own[i], one)
                related += own[i] > 0
            found[side, verb] = total / related
    return found


@compiled_sums
def _count_shared(groups: Membership, verb: int, shared: NDArray[np.float32]) -> None:
    shared[:] = 0
    for members in groups:
        if members[verb]:
            for i in range(len(shared)):
                shared[i] += members[i]


def bcubed_f1(clusters: Membership, gold: Membership) -> float:
    return harmonic_mean(*bcubed_by_verb(clusters, gold).mean(axis=1).tolist())


def scores(clusters: Membership, gold: Membership) -> Scores:
    """Return all scores of a clustering, the two bounded ones first."""
    found = paper_scores(clusters, gold)
    return {"bounded_f1": found["bounded_f1"], "bcubed_f1": bcubed_f1(clusters, gold)} | found


def chance(clusters: Membership, gold: Membership, seed: int) -> Scores:
    """The mean scores once the verbs' sets of clusters are shuffled among the verbs."""
    random = np.random.default_rng(seed)
    shuffled = [scores(random.permutation(clusters), gold) for _ in range(_SHUFFLES)]
    return {metric: float(np.mean([each[metric] for each in shuffled])) for metric in shuffled[0]}


def harmonic_mean(a: float, b: float) -> float:
    return 2 * a * b / (a + b) if a + b else 0.0
